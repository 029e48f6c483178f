"""From a heat map to separate defects."""

from collections.abc import Iterator
from math import ceil

import cv2
import numpy as np
from numpy.typing import NDArray

from pickglass.runtime.geometry import Box, Floats, Mask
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
    if heat.peak < 1:
        return []
    outline, gap = min(heat.outline, 1), ceil(JOIN_PX / heat.stride)
    detections = []
    for part in _hot_parts(heat.values, outline, gap):
        values = heat.values[part.slices]
        regions, boxes = joined_regions(values >= outline, gap)
        for region in np.unique(regions[values >= 1]):
            cells = boxes[region - 1]
            inside = np.where(regions[cells.slices] == region, values[cells.slices], 0)
            peak = float(inside.max())
            tight = Box.around(inside >= max(outline, min(OUTLINE_OF_PEAK * peak, 2)))
            box = tight.moved(part.x + cells.x, part.y + cells.y).scaled(heat.stride)
            box = box.moved(heat.area.x, heat.area.y).within(heat.area)
            detections.append(Detection(box, peak, _shape_of(box)))
    return detections


def _hot_parts(values: Floats, outline: float, gap: int) -> Iterator[Box]:
    """Boxes that no defect leaves. Labelling only these is many times quicker than labelling the whole map."""
    for left, right in _hot_runs(values.max(axis=0), outline, gap):
        for top, bottom in _hot_runs(values[:, left:right].max(axis=1), outline, gap):
            yield Box.between(left, top, right, bottom)


def _hot_runs(highest: Floats, outline: float, gap: int) -> Iterator[tuple[int, int]]:
    warm = np.flatnonzero(highest >= outline)
    breaks = (warm[1:] - warm[:-1] > (gap | 1)).nonzero()[0].tolist()
    for first, last in zip([-1, *breaks], [*breaks, -1], strict=True):
        start, stop = int(warm[first + 1]), int(warm[last]) + 1
        if highest[start:stop].max() >= 1:
            yield start, stop


def _shape_of(box: Box) -> str:
    """The class of a defect when no model has learned to name it."""
    if box.height >= 3 * box.width:
        return "warp_line"
    if box.width >= 3 * box.height:
        return "weft_line"
    return "spot" if max(box.width, box.height) <= 48 else "patch"
