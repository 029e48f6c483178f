"""Choosing the parts of images that a network trains on."""

from collections.abc import Sequence

import cv2
import numpy as np

from pickglass.data.examples import Example, Examples
from pickglass.models.blocks.shape import UShape
from pickglass.runtime.geometry import Mask
from pickglass.sampling import evenly

MOST_SURVEYED = 24
# Labels are seldom exact, so cloth this close to one does not count as good.
CLEARANCE_PX = 4


def labelled(examples: Examples) -> Examples:
    return examples.where(lambda sample: bool(sample.masks or sample.regions))


def surveyed(examples: Examples) -> Examples:
    """A few from across the examples, where all would take too long."""
    return evenly(examples, MOST_SURVEYED)


def grey_levels(examples: Examples) -> tuple[float, float]:
    """The cloth's mean and standard deviation. A network works in these units, whatever the cloth's contrast."""
    mean, spread = np.median([(each.pixels.mean(), each.pixels.std()) for each in surveyed(examples)], axis=0)
    return float(mean), max(float(spread), 4)


def crop_size(examples: Examples, shape: UShape) -> tuple[int, int]:
    """No larger than the usual image, as mirrored cloth is not good cloth. Batch norm needs two cells a side."""
    usual = np.median([each.pixels.shape[:2] for each in surveyed(examples)], axis=0)
    height, width = (max(int(min(side, shape.crop_px)) // shape.align, 2) * shape.align for side in usual)
    return height, width


def any_of(examples: Sequence[Example], rng: np.random.Generator) -> Example:
    return examples[int(rng.integers(len(examples)))]


def good_cloth(example: Example) -> Mask:
    assert example.mask is not None
    return cv2.dilate(example.mask.astype(np.uint8), np.ones((2 * CLEARANCE_PX + 1,) * 2, np.uint8)) == 0
