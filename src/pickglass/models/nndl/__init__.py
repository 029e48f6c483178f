"""The non-negative dictionary of Mao, Wang, Zhou, Bu, Chen and Li. It learns from good cloth in seconds."""

from typing import Annotated, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from pickglass.config.line import Dimension
from pickglass.config.strict import Strict
from pickglass.models.family import Family

# The exported network's output after the heat.
RESIDUAL = 1
DICTIONARY_FILE = "dictionary.json"

Deviation = Annotated[float, Field(ge=0, le=64)]
# Each has a deviation down and one across, in pixels.
Gaussians = Annotated[tuple[tuple[Deviation, Deviation], ...], Field(min_length=1)]


class Settings(Strict):
    window_px: Annotated[int, Field(ge=4, le=128)] = 32
    atoms: Annotated[int, Field(ge=1, le=64)] = 32
    # How many windows lie over a pixel, along each side. The heat has one cell for each step of the window.
    overlap: PositiveInt = 4
    # The cues are the errors after each of these blurs of the residual. The most unusual cue is the heat.
    blurs_px: Gaussians = ((0, 0), (1.5, 1.5), (4, 4), (12, 1), (1, 12))
    # Each cell's own contrast and brightness are cues too.
    tone_cues: bool = True
    # Every cue is averaged in each of these ways: over a spot, along the weft, and along the warp.
    poolings_px: Gaussians = ((8, 8), (4, 32), (32, 4))
    # Each cue is divided by its mean over about this distance, so that focus and contrast may drift. 0 is off.
    surround_px: Annotated[float, Field(ge=0, le=256)] = 128
    # Scales how far a cue may stray from its usual value however even the training cloth was. 0 allows nothing.
    tolerance: NonNegativeFloat = 1
    training_windows: Annotated[int, Field(ge=64)] = 4000
    iterations: PositiveInt = 15
    # The share of held-out good windows above the threshold of the report's window rates.
    flagged_share: Annotated[float, Field(gt=0, lt=1)] = 0.05

    @model_validator(mode="after")
    def _steps_are_whole(self) -> Self:
        if self.window_px % self.overlap:
            raise ValueError(f"`overlap` ({self.overlap}) must divide `window_px` ({self.window_px})")
        return self

    @property
    def step(self) -> int:
        return self.window_px // self.overlap


class Dictionary(Strict):
    """What the report needs beside the exported network."""

    # Each is a window's pixels, row by row.
    atoms: list[list[float]]
    window_threshold: float


FAMILY = Family(
    package=__name__,
    role="finder",
    needs="good",
    head="heat_network",
    settings=Settings,
    space={
        "window_px": Dimension(choices=[16, 24, 32]),
        "atoms": Dimension(low=8, high=48, log=True),
        "tolerance": Dimension(low=0.6, high=1.5),
    },
    presets={
        "paper": {
            "window_px": 32,
            "atoms": 8,
            "overlap": 1,
            "blurs_px": ((0, 0),),
            "tone_cues": False,
            "poolings_px": ((0, 0),),
            "surround_px": 0,
            "tolerance": 0,
        }
    },
    explains=True,
)
