"""From a heat map to separate defects."""

from math import ceil

import cv2
import numpy as np
from numpy.typing import NDArray

from pickglass.runtime.geometry import Box, Mask
from pickglass.runtime.heads import Detection
from pickglass.runtime.heat import HeatMap

# Pieces of one broken thread lie this close together.
JOIN_PX = 24
# A strong defect glows far beyond itself, so its box is drawn at a share of its peak.
OUTLINE_OF_PEAK = 0.25


def joined_regions(mask: Mask, gap: int) -> tuple[NDArray[np.int32], list[Box]]:
    """Number the mask's regions from 1, bridging gaps up to `gap`. Each box includes that reach."""
    joined = cv2.dilate(mask.view(np.uint8), np.ones((gap | 1, gap | 1), np.uint8))
    _, regions, stats, _ = cv2.connectedComponentsWithStats(joined)
    return regions, [Box(*box) for box in stats[1:, :4].tolist()]


def detections_in(heat: HeatMap) -> list[Detection]:
    """Each warm region that reaches the threshold somewhere, in the frame's pixels."""
    values = heat.values
    if heat.peak < 1:
        return []
    outline = min(heat.outline, 1)
    regions, boxes = joined_regions(values >= outline, ceil(JOIN_PX / heat.stride))
    detections = []
    for region in np.unique(regions[values >= 1]):
        cells = boxes[region - 1]
        inside = np.where(regions[cells.slices] == region, values[cells.slices], 0)
        peak = float(inside.max())
        tight = Box.around(inside >= max(outline, min(OUTLINE_OF_PEAK * peak, 2))).moved(cells.x, cells.y)
        box = tight.scaled(heat.stride).moved(heat.area.x, heat.area.y).within(heat.area)
        detections.append(Detection(box, peak, _shape_of(box)))
    return detections


def _shape_of(box: Box) -> str:
    """The class of a defect when no model has learned to name it."""
    if box.height >= 3 * box.width:
        return "warp_line"
    if box.width >= 3 * box.height:
        return "weft_line"
    return "spot" if max(box.width, box.height) <= 48 else "patch"
