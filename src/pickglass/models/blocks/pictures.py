"""Close views of examples, and pictures of heat, for a family's part of the report."""

from collections.abc import Iterable, Iterator
from itertools import islice

import cv2
import numpy as np

from pickglass.data.examples import Example, Examples
from pickglass.runtime.geometry import Box, Floats, Image, Mask, bounds
from pickglass.runtime.heads.heat_network import HeatNetwork
from pickglass.runtime.model import Model
from pickglass.runtime.result import GOOD

VIEW_PX = 256
MOST_SHOWN = 6


def network_of(model: Model) -> HeatNetwork:
    assert isinstance(model.head, HeatNetwork)
    return model.head


def close_ups(examples: Iterable[Example]) -> Iterator[Example]:
    """A view of each example around its largest defect, or else its middle."""
    for example in examples:
        whole = bounds(example.pixels)
        focus = max((region.box for region in example.regions), key=lambda box: box.area, default=whole)
        width, height = min(VIEW_PX, whole.width), min(VIEW_PX, whole.height)
        x = min(max(focus.x + (focus.width - width) // 2, 0), whole.width - width)
        y = min(max(focus.y + (focus.height - height) // 2, 0), whole.height - height)
        yield example.cropped(Box(x, y, width, height))


def shown(examples: Examples) -> list[Example]:
    """A few close views from across the examples: of defects, where there are any."""
    chosen = examples.where(lambda sample: sample.label != GOOD) or examples
    return list(islice(close_ups(chosen[:: max(len(chosen) // MOST_SHOWN, 1)]), MOST_SHOWN))


def heat_picture(heat: Floats, top: float) -> Image:
    levels = cv2.convertScaleAbs(heat, alpha=255 / max(top, 1e-6))
    return cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)


def mask_picture(mask: Mask) -> Image:
    return mask.astype(np.uint8) * np.uint8(255)
