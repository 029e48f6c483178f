"""Bringing a camera's frames to the scale that a model was trained at."""

from dataclasses import dataclass
from math import ceil, floor

import cv2

from pickglass.config.factory import Camera
from pickglass.errors import PickglassError
from pickglass.runtime.geometry import Box, Image, bounds
from pickglass.runtime.inspector import Inspector
from pickglass.runtime.result import Inspection

SAME_SCALE = 0.02
# Enlarging cannot bring back detail that the camera did not see.
MOST_ENLARGEMENT, MOST_REDUCTION = 1.25, 4


def zoom_for(camera: Camera | None, trained: float | None) -> tuple[float, float]:
    """The factors across and along. Frames are left as they are when either scale is unknown."""
    if camera is None or trained is None:
        return 1, 1
    for scale in (camera.mm_per_pixel, camera.along):
        if not 1 / MOST_REDUCTION <= scale / trained <= MOST_ENLARGEMENT:
            raise PickglassError(
                f"the camera's scale is {scale:g} mm a pixel, and the model was trained at {trained:g}. It can be used "
                f"from {trained / MOST_REDUCTION:g} to {trained * MOST_ENLARGEMENT:g}; train at the camera's scale"
            )
    zoom = camera.mm_per_pixel / trained, camera.along / trained
    return (1, 1) if all(abs(factor - 1) <= SAME_SCALE for factor in zoom) else zoom


def resampled(pixels: Image, zoom: tuple[float, float]) -> Image:
    if zoom == (1, 1):
        return pixels
    size = max(round(pixels.shape[1] * zoom[0]), 1), max(round(pixels.shape[0] * zoom[1]), 1)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if max(zoom) <= 1 else cv2.INTER_CUBIC)


def carried(box: Box, source: Image, target: Image) -> Box:
    """The same place in another size of the same picture."""
    across, along = target.shape[1] / source.shape[1], target.shape[0] / source.shape[0]
    left, top = floor(box.x * across), floor(box.y * along)
    return Box.between(left, top, ceil(box.right * across), ceil(box.bottom * along)).within(bounds(target))


@dataclass(frozen=True)
class Look:
    """A camera's frame, what the model saw of it, and the result in the model's pixels."""

    frame: Image
    seen: Image
    result: Inspection

    @classmethod
    def at(cls, frame: Image, inspector: Inspector, camera: Camera | None) -> "Look":
        seen = resampled(frame, zoom_for(camera, inspector.card.mm_per_pixel))
        return cls(frame, seen, inspector.inspect(seen))

    @property
    def in_frame(self) -> Inspection:
        """The result in the camera's pixels."""
        if self.seen is self.frame:
            return self.result
        defects = [
            defect.model_copy(update={"box": carried(defect.box, self.seen, self.frame)})
            for defect in self.result.defects
        ]
        cloth = self.result.cloth and carried(self.result.cloth, self.seen, self.frame)
        return self.result.model_copy(update={"defects": defects, "cloth": cloth, "heat": None})
