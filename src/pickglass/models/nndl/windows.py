"""The paper's unit of judgement: the windows of a grid, each good or defective."""

from collections.abc import Iterable

import numpy as np

from pickglass.data.examples import Example
from pickglass.runtime.geometry import Floats
from pickglass.runtime.heads.heat_network import HeatNetwork


def window_maxima(values: Floats, side: int) -> Floats:
    """The last row and column of windows may be narrower."""
    for axis, length in enumerate(values.shape):
        values = np.maximum.reduceat(values, np.arange(0, length, side), axis)
    return values


def window_scores(network: HeatNetwork, examples: Iterable[Example], window_px: int) -> tuple[Floats, Floats]:
    """The peak heat of the windows that hold a labelled pixel, and of the others."""
    defective, good = [np.empty(0, np.float32)], [np.empty(0, np.float32)]
    for example in examples:
        if example.mask is not None:
            evidence = network.locate(example.pixels)
            scores = window_maxima(evidence.heat, window_px // evidence.stride)
            marked = window_maxima(example.mask.astype(np.float32), window_px) > 0
            defective.append(scores[marked])
            good.append(scores[~marked])
    return np.concatenate(defective), np.concatenate(good)
