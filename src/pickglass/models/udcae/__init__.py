"""The U-shaped denoising autoencoder of Zhang, Tan, Lu, Ge and Xu. It learns from good cloth."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from pickglass.config.line import Dimension
from pickglass.config.strict import Share
from pickglass.models.blocks.shape import UShape
from pickglass.models.family import Family

# The exported network's outputs, after the heat.
RECONSTRUCTION, RESIDUAL = 1, 2


class Settings(UShape):
    steps: PositiveInt = 4000
    learning_rate: PositiveFloat = 3e-3
    # What the network learns to undo: Gaussian noise in grey levels, and the chances of a defect and of each patch.
    noise: NonNegativeFloat = 2
    planted: Share = 0.5
    patches: Share = 0.75
    # The network also learns where to repaint, and leaves the rest of the cloth as it is.
    gate: bool = True
    # Compare in grey, which misses a change of hue alone.
    grey_residual: bool = False
    squared_residual: bool = False
    # An opening of this radius clears specks from the residual. A Gaussian of this deviation then fills its gaps.
    opening_px: Annotated[int, Field(ge=0, le=8)] = 0
    smoothing_px: Annotated[float, Field(ge=0, le=16)] = 3


FAMILY = Family(
    package=__name__,
    role="finder",
    needs="good",
    head="heat_network",
    settings=Settings,
    space={
        "noise": Dimension(low=1.0, high=40.0, log=True),
        "planted": Dimension(low=0.1, high=0.9),
        "patches": Dimension(low=0.1, high=0.9),
        "smoothing_px": Dimension(low=1.0, high=5.0),
        "learning_rate": Dimension(low=1e-3, high=6e-3, log=True),
    },
    presets={
        "paper": {
            "width": 32,
            "poolings": 4,
            "cell_px": 1,
            "dilations": (1, 1),
            "crop_px": 512,
            "batch": 2,
            "steps": 10_000,
            "learning_rate": 1e-3,
            "anneal": False,
            "noise": 25,
            "planted": 0,
            "patches": 0,
            "gate": False,
            "grey_residual": True,
            "opening_px": 1,
            "smoothing_px": 0,
        }
    },
    explains=True,
)
