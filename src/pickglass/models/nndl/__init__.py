"""The non-negative dictionary of Mao, Wang, Zhou, Bu, Chen and Li. It learns from good cloth in seconds."""

from typing import Annotated, Self

from pydantic import Field, PositiveInt, model_validator

from pickglass.config.line import Dimension
from pickglass.config.strict import Strict
from pickglass.models.family import Family

# The exported network's output after the heat.
RESIDUAL = 1
DICTIONARY_FILE = "dictionary.json"

Deviation = Annotated[float, Field(ge=0, le=64)]


class Cue(Strict):
    """One way to sum up the residual in each cell. Both sizes are Gaussian deviations."""

    # A blur cancels what is left of the weave, and keeps marks of about its own size.
    blur_px: Deviation = 0
    # Takes the cell's largest error, not its root mean square, which would dilute a speck.
    peak: bool = False
    # Averages the cells' errors, down and across.
    pooling_px: tuple[Deviation, Deviation] = (0, 0)


BROKEN_WEAVE = Cue(pooling_px=(12, 12))
SPECKS = Cue(blur_px=1.5, peak=True)
WEFT_LINES = Cue(blur_px=1.5, pooling_px=(4, 32))
BLOTCHES = Cue(blur_px=4, pooling_px=(8, 8))


class Settings(Strict):
    window_px: Annotated[int, Field(ge=4, le=128)] = 32
    atoms: Annotated[int, Field(ge=1, le=64)] = 32
    # How many windows lie over a pixel, along each side. The heat has one cell for each step of the window.
    overlap: PositiveInt = 4
    # The most unusual cue is the heat. None pools along the warp, where good cloth often has faint streaks.
    cues: Annotated[tuple[Cue, ...], Field(min_length=1)] = (BROKEN_WEAVE, SPECKS, WEFT_LINES, BLOTCHES)
    # Each cue is divided by its mean over about this distance, so that focus and contrast may drift. 0 is off.
    surround_px: Annotated[float, Field(ge=0, le=256)] = 128
    training_windows: Annotated[int, Field(ge=64)] = 4000
    iterations: PositiveInt = 15
    # The share of held-out good windows above the threshold of the report's window rates.
    flagged_share: Annotated[float, Field(gt=0, lt=1)] = 0.06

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
        "atoms": Dimension(low=16, high=56, log=True),
    },
    presets={"paper": {"window_px": 32, "atoms": 8, "overlap": 1, "cues": ({},), "surround_px": 0}},
    explains=True,
)
