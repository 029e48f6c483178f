"""The separate peaks of a heat map on good cloth. Each would be one false alarm at a lower threshold."""

from math import ceil

import cv2
import numpy as np

from pickglass.data.examples import Example
from pickglass.runtime.geometry import Floats
from pickglass.runtime.heat import HeatMap
from pickglass.runtime.tiling import padded_to_multiple

CELL_PX = 16
# Labels are seldom exact, and a defect's heat spreads.
CLEARANCE_PX = 32


def _cell_maxima(values: Floats, cell: int) -> Floats:
    spread = cv2.dilate(padded_to_multiple(values, cell), np.ones((cell, cell), np.uint8), anchor=(0, 0))
    return spread[::cell, ::cell].copy()


def good_cells(heat: HeatMap, frame: Example) -> Floats:
    """The highest score in each cell of the cloth. Cells near a labelled defect are NaN."""
    assert frame.mask is not None
    cell = max(CELL_PX // heat.stride, 1)
    cells = _cell_maxima(heat.values, cell)
    if frame.regions:
        marked = _cell_maxima(frame.mask[heat.area.slices].astype(np.float32), cell * heat.stride)
        reach = 2 * ceil(CLEARANCE_PX / (cell * heat.stride)) + 1
        cells[cv2.dilate(marked, np.ones((reach, reach), np.uint8)) > 0] = np.nan
    return cells


def good_pixels(heat: HeatMap, cells: Floats) -> float:
    """How much cloth the cells from `good_cells` stand for."""
    return heat.area.area * float(np.isfinite(cells).mean())


def peaks_of(cells: Floats, one_mark_above: float = np.inf) -> Floats:
    """The cells that are highest within about 50 px, highest first.

    A plateau counts once. So does a mark, however long, that stays above the given level.
    """
    known = np.nan_to_num(cells)
    is_peak = (known == cv2.dilate(known, np.ones((7, 7), np.uint8))) & (known > 0)
    marks = cv2.dilate((known > one_mark_above).view(np.uint8), np.ones((3, 3), np.uint8))
    _, groups = cv2.connectedComponents(is_peak.view(np.uint8) | marks)
    highest_first = np.argsort(-known[is_peak])
    firsts = np.unique(groups[is_peak][highest_first], return_index=True)[1]
    return known[is_peak][highest_first[np.sort(firsts)]]
