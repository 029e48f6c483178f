"""A heat map and its place in the frame."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from pickglass.runtime.geometry import Box, Floats


@dataclass(frozen=True)
class HeatMap:
    """Scores in units of the model's threshold, one for each `stride` px of `area`."""

    values: Floats
    stride: int
    area: Box
    # The level at which a defect's outline is drawn.
    outline: float

    @cached_property
    def peak(self) -> float:
        return float(self.values.max())

    def over(self, region: Box, width: int | None = None, height: int | None = None) -> Floats:
        """The map over a region of the frame, resampled to any size. It is 0 outside the cloth."""
        width, height = width or region.width, height or region.height
        step_x, step_y = region.width / width, region.height / height
        to_cells = [
            [step_x / self.stride, 0, (region.x - self.area.x + step_x / 2) / self.stride - 0.5],
            [0, step_y / self.stride, (region.y - self.area.y + step_y / 2) / self.stride - 0.5],
        ]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self.values, np.array(to_cells), (width, height), flags=flags)
