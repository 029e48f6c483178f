"""From one frame's inspection to what a roll keeps of it."""

from typing import NamedTuple

from pickglass.config.factory import Camera
from pickglass.errors import PickglassError
from pickglass.rolls.roll import WHOLE_FRAME, Frame, Mark
from pickglass.rolls.scale import Look
from pickglass.runtime.geometry import Box, Image, bounds
from pickglass.runtime.images import encode_image
from pickglass.runtime.tiling import shrunk_to

# Past either, a failed frame is kept as one full-width defect, so that a wrong model cannot fill the disk.
MOST_MARKS_A_FRAME, MOST_MARKS_A_ROLL = 50, 20_000
CROP_MARGIN_PX, LEAST_CROP_PX, LARGEST_CROP_PX = 24, 128, 512


class Sighting(NamedTuple):
    """The frame is not numbered yet, and neither are its marks."""

    frame: Frame
    marks: tuple[tuple[Mark, bytes | None], ...] = ()

    def within_limit(self, marks_so_far: int) -> "Sighting":
        if not self.marks or marks_so_far + len(self.marks) <= MOST_MARKS_A_ROLL:
            return self
        mark = _whole(self.frame, f"The roll is past {MOST_MARKS_A_ROLL:,} marks, so no more are kept one by one.")
        return Sighting(self.frame, ((mark, None),))


def uninspected(problem: str) -> Sighting:
    return Sighting(Frame(problem=problem))


def sighting_of(look: Look, camera: Camera) -> Sighting:
    result, (rows, columns) = look.in_frame, look.frame.shape[:2]
    if rows < camera.overlap_px:
        raise PickglassError(f"a frame has {rows} rows, fewer than the overlap of {camera.overlap_px}")
    if result.cloth is None:
        return Sighting(Frame(rows=rows, columns=columns, problem="no cloth in view"))
    frame = Frame(rows=rows, columns=columns, left=result.cloth.x, right=result.cloth.right)
    marks = [Mark(0, 0, defect.box, defect.label, defect.score) for defect in result.defects]
    details = [finding.detail for finding in result.findings]
    if len(marks) > MOST_MARKS_A_FRAME:
        details.append(f"The frame has {len(marks)} defects.")
        marks = []
    if details:
        marks.append(_whole(frame, " ".join(details)))
    return Sighting(frame, tuple((mark, crop_of(look.frame, mark.box)) for mark in marks))


def _whole(frame: Frame, detail: str) -> Mark:
    return Mark(0, 0, Box.between(frame.left, 0, frame.right, frame.rows), WHOLE_FRAME, 1, detail)


def window_around(box: Box, least_px: int, area: Box) -> Box:
    """A window on the box of at least this size, slid to lie inside the area."""
    width, height = min(max(box.width, least_px), area.width), min(max(box.height, least_px), area.height)
    x = min(max(box.x + (box.width - width) // 2, area.x), area.right - width)
    y = min(max(box.y + (box.height - height) // 2, area.y), area.bottom - height)
    return Box(x, y, width, height)


def crop_of(pixels: Image, box: Box) -> bytes:
    """A JPEG with nothing drawn on it, as it is evidence."""
    window = window_around(box.grown(CROP_MARGIN_PX), LEAST_CROP_PX, bounds(pixels))
    return encode_image(shrunk_to(pixels[window.slices], LARGEST_CROP_PX), ".jpg")
