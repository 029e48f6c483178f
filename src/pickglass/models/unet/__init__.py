"""The improved U-Net of Yang, Musha and Zhang. It learns from masks, which may be rough."""

from math import log
from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from pickglass.config.line import Dimension
from pickglass.config.strict import Share
from pickglass.models.blocks.shape import UShape
from pickglass.models.family import Family

# Heat is the softplus of the logit, which has no ceiling. This is where the probability is a half.
EVEN_ODDS = log(2)


class Settings(UShape):
    steps: PositiveInt = 4000
    learning_rate: PositiveFloat = 3e-3
    weight_decay: NonNegativeFloat = 0.05
    # A few validation images give a noisy score, and many looks would pick a lucky, unsettled network.
    validations: PositiveInt = 4
    # The paper's three changes to U-Net.
    input_links: bool = True
    output_links: bool = True
    dilated: bool = True
    # The chances that a crop is taken around a labelled defect, gains one from elsewhere, or gains a foreign patch.
    around_defects: Share = 0.4
    pasted: Share = 0.6
    patches: Share = 0.6
    # Also train and measure this many networks, each without one part of the training split.
    folds: Annotated[int, Field(ge=2)] | None = None

    @property
    def bottom_dilations(self) -> tuple[int, int]:
        return self.dilations if self.dilated else (1, 1)


FAMILY = Family(
    package=__name__,
    role="finder",
    needs="regions",
    head="heat_network",
    settings=Settings,
    space={
        "learning_rate": Dimension(low=1e-3, high=6e-3, log=True),
        "width": Dimension(choices=[16, 24]),
        "pasted": Dimension(low=0.2, high=0.8),
        "patches": Dimension(low=0.2, high=0.8),
    },
    presets={
        "paper": {
            "width": 64,
            "poolings": 4,
            "cell_px": 1,
            "dilations": (1, 4),
            "crop_px": 512,
            "batch": 2,
            "steps": 20_000,
            "learning_rate": 1e-4,
            "weight_decay": 0,
            "anneal": False,
            "pasted": 0,
            "patches": 0,
            "folds": 5,
        }
    },
    explains=True,
)
