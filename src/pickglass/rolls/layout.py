"""Where each frame lies along the roll, and which lengths no frame inspected."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median_high
from typing import NamedTuple

from pickglass.rolls.roll import Frame, Roll

# An encoder's positions are rounded, so frames that meet may seem to leave this many rows between them.
SLACK_ROWS = 2


class Stretch(NamedTuple):
    start_mm: float
    end_mm: float
    cause: str = ""


@dataclass(frozen=True)
class Layout:
    frames: dict[int, Frame]
    places: dict[int, Stretch]
    length_mm: float
    uninspected: list[Stretch]

    @classmethod
    def of(cls, roll: Roll) -> "Layout":
        camera = roll.header.camera
        row_mm, overlap = camera.along, camera.overlap_px
        # A frame that is missing or unreadable is taken to be as long as the others.
        usual_rows = median_high([frame.rows for frame in roll.frames if frame.rows] or [overlap])
        places, next_number, next_mm = {}, 0, 0.0
        for frame in roll.frames:
            start = frame.along_mm
            if start is None:
                start = next_mm + (frame.number - next_number) * (usual_rows - overlap) * row_mm
            end = start + (frame.rows or usual_rows) * row_mm
            places[frame.number] = Stretch(start, end, frame.problem or "")
            next_number, next_mm = frame.number + 1, end - overlap * row_mm
        counted = (roll.closing.length_m or 0) * 1000 if roll.closing else 0
        length = max(counted, max((place.end_mm for place in places.values()), default=0))
        gaps = _gaps(places.values(), length, SLACK_ROWS * row_mm)
        return cls({frame.number: frame for frame in roll.frames}, places, length, gaps)

    def frame_at(self, along_mm: float) -> Frame | None:
        """The last frame with cloth that starts at or before this place."""
        before = [(place.start_mm, number) for number, place in self.places.items() if not place.cause]
        found = max((entry for entry in before if entry[0] <= along_mm), default=None)
        return self.frames[found[1]] if found else None


def merged(stretches: Iterable[Stretch], slack_mm: float) -> list[Stretch]:
    joined: list[Stretch] = []
    for stretch in sorted(stretches):
        if joined and stretch.start_mm <= joined[-1].end_mm + slack_mm:
            joined[-1] = Stretch(joined[-1].start_mm, max(joined[-1].end_mm, stretch.end_mm))
        else:
            joined.append(stretch)
    return joined


def _gaps(places: Iterable[Stretch], length_mm: float, slack_mm: float) -> list[Stretch]:
    ordered = sorted(places)
    spoilt = iter(place for place in ordered if place.cause)
    bad, gaps, reached = next(spoilt, None), [], 0.0
    for seen in [*merged((place for place in ordered if not place.cause), slack_mm), Stretch(length_mm, length_mm)]:
        if seen.start_mm > reached + slack_mm:
            while bad and bad.end_mm <= reached + slack_mm:
                bad = next(spoilt, None)
            cause = bad.cause if bad and bad.start_mm < seen.start_mm else "no frame came"
            gaps.append(Stretch(reached, seen.start_mm, cause))
        reached = seen.end_mm
    return gaps
