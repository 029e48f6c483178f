"""The pieces of cloth that operators reviewed, as labelled pictures at a line's scale."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pickglass.data.manifest import DEFECT, Region
from pickglass.rolls.joining import Judgement, judgements
from pickglass.rolls.layout import Layout
from pickglass.rolls.records import Records
from pickglass.rolls.roll import SHAPES, WHOLE_FRAME, Mark, Roll
from pickglass.rolls.scale import carried, resampled, zoom_for
from pickglass.rolls.sighting import window_around
from pickglass.runtime.geometry import Box, Image
from pickglass.runtime.images import decode_image
from pickglass.sampling import evenly

WINDOW_PX, MARGIN_PX = 256, 48
# One defect that ran for a whole roll must not swamp a line's data.
MOST_OF_ONE_REVIEW = 8


class Lesson(NamedTuple):
    mark: int
    pixels: Image
    # Empty for good cloth.
    regions: list[Region]


class Lessons:
    def __init__(self, records: Records, roll: Roll, mm_per_pixel: float | None) -> None:
        self._records, self._roll = records, roll
        self._zoom = zoom_for(roll.header.camera, mm_per_pixel or roll.header.trained_mm_per_pixel)
        self._judged = judgements(roll.reviews)
        self._frames = Layout.of(roll).frames
        self.left_out = 0

    def __iter__(self) -> Iterator[Lesson]:
        chosen = {mark for review in self._roll.reviews for mark in evenly(review.marks, MOST_OF_ONE_REVIEW)}
        header, by_frame = self._roll.header, defaultdict(list)
        for mark in self._roll.marks:
            by_frame[mark.frame].append(mark)
        for number, marks in by_frame.items():
            wanted = [mark for mark in marks if mark.id in chosen]
            lessons: list[Lesson] = []
            if wanted and (content := self._records.picture(header.id, number)):
                lessons += self._of_frame(decode_image(content, f"frame {number}", header.depth), wanted, marks)
            self.left_out += len(wanted) - len(lessons)
            # Neighbours can share one window, and a copy would count twice.
            yield from {lesson.pixels.tobytes(): lesson for lesson in lessons}.values()

    def _of_frame(self, original: Image, wanted: list[Mark], marks: list[Mark]) -> Iterator[Lesson]:
        pixels, frame = resampled(original, self._zoom), self._frames[marks[0].frame]
        cloth = carried(Box.between(frame.left, 0, frame.right, frame.rows), original, pixels)
        boxes = {mark: carried(mark.box, original, pixels).within(cloth) for mark in marks}
        for mark in wanted:
            window = window_around(boxes[mark].grown(MARGIN_PX), WINDOW_PX, cloth)
            inside = [(other, self._judged[other.id]) for other in marks if boxes[other].within(window).area]
            if boxes[mark].area and all(_teaches(*entry) for entry in inside):
                regions = [
                    Region(boxes[other].within(window).moved(-window.x, -window.y), _class_of(other, judgement))
                    for other, judgement in inside
                    if judgement.status == "confirmed"
                ]
                yield Lesson(mark.id, pixels[window.slices], regions)


def _teaches(mark: Mark, judgement: Judgement) -> bool:
    """An alarm that nobody reviewed is neither good cloth nor a label. A frame that is bad as a whole has no box."""
    return judgement.status == "rejected" or (judgement.status == "confirmed" and mark.label != WHOLE_FRAME)


def _class_of(mark: Mark, judgement: Judgement) -> str:
    return judgement.label or (DEFECT if mark.label in SHAPES else mark.label)
