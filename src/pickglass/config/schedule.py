"""The settings that every network's training shares. A family's settings extend them."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from pickglass.config.strict import Share, Strict


class Schedule(Strict):
    steps: PositiveInt = 1000
    batch: PositiveInt = 8
    optimizer: Literal["adam", "sgd"] = "adam"
    learning_rate: PositiveFloat = 1e-3
    momentum: Share = 0.9
    weight_decay: NonNegativeFloat = 0
    # Warm up, then fall along a cosine. Otherwise the rate is constant.
    anneal: bool = True
    # How often the network is validated and checkpointed, and how many of those may bring no gain.
    validations: PositiveInt = 8
    patience: PositiveInt = 4
    # On CUDA, and on processors with bf16 instructions.
    mixed_precision: bool = True
