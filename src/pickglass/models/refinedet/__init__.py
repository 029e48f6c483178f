"""RefineDet with channel attention and squeeze-and-excitation blocks: boxes with classes."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from pickglass.config.line import Dimension
from pickglass.models.family import Family
from pickglass.models.transfer import ACCURATE, Transfer


class Settings(Transfer):
    steps: PositiveInt = 3600
    validations: PositiveInt = 5
    learning_rate: PositiveFloat = 6e-4
    weight_decay: NonNegativeFloat = 0.05
    frozen_stages: NonNegativeInt = 2
    # The paper's two changes to RefineDet.
    channel_attention: bool = True
    squeeze_excite: bool = True
    # Name a box also by what the backbone sees all over it, not only from the cell at its centre.
    pool_classes: bool = True
    # Levels coarser than this are new layers, not the backbone's.
    deepest_stride: Literal[16, 32] = 32
    channels: Annotated[int, Field(ge=8)] = 64
    # The side of a square anchor, in cells of its level.
    anchor_cells: PositiveFloat = 3
    # The network's pixels for each pixel of the frame. `boxes` suits it to the size of the labelled defects,
    # and `crop` fits the training frames' shorter side to the crop.
    scale: Annotated[float, Field(gt=0, le=4)] | Literal["boxes", "crop"] = "boxes"
    # The side of a training crop, in the network's pixels.
    crop: Annotated[int, Field(ge=64, multiple_of=32)] = 224
    # Training sees the cloth up to this many times larger or smaller, on top of the line's own zoom.
    scale_jitter: Annotated[float, Field(ge=1, le=2)] = 1.3
    # Swap warp and weft in half of the batches, unless some class keeps to one direction.
    transpose: bool = True
    # `quality` scores a box by how well it fits. `multibox` is RefineDet's own loss.
    loss: Literal["quality", "multibox"] = "quality"


FAMILY = Family(
    package=__name__,
    role="finder",
    needs="regions",
    head="box_network",
    settings=Settings,
    space={
        "learning_rate": Dimension(low=3e-4, high=2e-3, log=True),
        "frozen_stages": Dimension(choices=[1, 2]),
        "anchor_cells": Dimension(choices=[2, 3, 4]),
        "channel_attention": Dimension(choices=[True, False]),
        "squeeze_excite": Dimension(choices=[True, False]),
    },
    presets={
        "accurate": ACCURATE | {"steps": 3000},
        "paper": {
            "backbone": "vgg16.tv_in1k",
            "frozen_stages": 0,
            "stretch_contrast": False,
            "channel_attention": True,
            "squeeze_excite": True,
            "pool_classes": False,
            "deepest_stride": 16,
            "channels": 256,
            "anchor_cells": 4,
            "scale": "crop",
            "crop": 320,
            "scale_jitter": 1,
            "transpose": False,
            "loss": "multibox",
            "looks": 1,
            "optimizer": "sgd",
            "learning_rate": 1e-4,
            "momentum": 0.9,
            "weight_decay": 5e-4,
            "anneal": False,
            "steps": 100_000,
        },
    },
)
