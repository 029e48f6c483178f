"""Filters and a very small network, chosen for each line. It needs only good cloth."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from pickglass.config.line import Dimension
from pickglass.config.schedule import Schedule
from pickglass.config.strict import Share
from pickglass.models.family import Family


class Settings(Schedule):
    # The cues to choose from. `tints` is tried only on colour cloth.
    cues: list[Literal["specks", "shades", "tints", "network"]] = Field(
        default=["specks", "shades", "tints", "network"], min_length=1
    )
    # A cheaper set of cues is kept if it scores within this much of the best.
    tolerance: Share = 0.01
    # The strength of the faintest synthetic defect that the network is taught. At 1 a person sees it at once.
    faintest: float = Field(default=0.2, gt=0, le=1)
    # The share of crops from other weaves, which keep the network from taking the next roll for a defect, and the
    # network's width. Left out, they suit the cloth: a pattern needs a wider network that learns less besides.
    other_weaves: Share | None = None
    channels: PositiveInt | None = None
    # Off, the network is exported in fp32, and is slower.
    int8: bool = True
    steps: PositiveInt = 2600
    batch: PositiveInt = 16
    learning_rate: PositiveFloat = 0.015
    weight_decay: float = Field(default=0.02, ge=0)
    validations: PositiveInt = 4
    # Layers this narrow gain nothing from bf16.
    mixed_precision: bool = False


FAMILY = Family(
    package=__name__,
    role="finder",
    needs="good",
    head="texture",
    settings=Settings,
    space={
        "faintest": Dimension(low=0.15, high=0.5, log=True),
        "learning_rate": Dimension(low=0.005, high=0.03, log=True),
    },
)
