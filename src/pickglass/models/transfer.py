"""The settings of a network that starts from a pretrained backbone. Reading them needs no torch."""

from pathlib import PurePath

from pydantic import Field, NonNegativeInt, field_serializer

from pickglass.config.schedule import Schedule

# What the families' `accurate` presets share. It takes several times as long, to train and to inspect.
ACCURATE = {"backbone": "convnext_pico.d1_in1k", "validations": 1, "looks": 8}


class Transfer(Schedule):
    # Batch normalisation needs more than one image.
    batch: int = Field(8, ge=2)
    # `alexnet`, or the name of a convolutional network in timm.
    backbone: str = "convnext_atto.d2_in1k"
    # `pretrained` downloads ImageNet weights, `random` starts from nothing, and anything else is a file.
    weights: str = "pretrained"
    # How many of the backbone's first stages keep their weights.
    frozen_stages: NonNegativeInt = 0
    # Depthwise filters hold few of the weights, but their gradients take a processor a fifth of each step.
    freeze_depthwise: bool = True
    # Stretch the training cloth's own grain to a photograph's contrast, and compress what lies far beyond it.
    stretch_contrast: bool = True
    # In how many flips and transpositions the cloth is inspected, of those that training saw. Each takes its time.
    looks: int = Field(2, ge=1, le=8)

    @field_serializer("weights", when_used="json")
    def _without_folder(self, weights: str) -> str:
        """A model's card records its settings, and its identity must not depend on where a file lay."""
        return PurePath(weights).name
