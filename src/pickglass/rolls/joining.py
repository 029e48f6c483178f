"""From the marks in separate frames to the defects of a roll."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from pickglass.rolls.layout import Layout
from pickglass.rolls.roll import WHOLE_FRAME, Mark, Review, Roll
from pickglass.runtime.defects import JOIN_PX

Status = Literal["unreviewed", "confirmed", "rejected"]
FULL_WIDTH_SHARE = 0.9


class RollDefect(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    id: int
    along_m: float = Field(description="Where it starts")
    across_mm: float = Field(description="From the left edge of the cloth inside its selvedge")
    length_mm: float = Field(description="Along the roll")
    width_mm: float = Field(description="Across the roll")
    label: str = Field(alias="class")
    status: Status = "unreviewed"
    points: int = Field(0, description="By itself. A metre or yard scores 4 at most, whatever lies in it")
    found_as: str | None = Field(None, description="The model's own class. Null if an operator added it")
    score: float | None = None
    full_width: bool = False
    to_edge_mm: float | None = Field(None, description="From the nearer selvedge to the defect's far side")
    detail: str = ""
    crop: int = Field(0, description="The mark whose picture stands for it")
    marks: list[int] = Field(default_factory=list)


class Judgement(NamedTuple):
    status: Status = "unreviewed"
    label: str | None = None


class Piece(NamedTuple):
    """A mark on the roll, in mm. Left and right are from the frame's side."""

    top: float
    bottom: float
    left: float
    right: float
    mark: Mark


def judgements(reviews: Iterable[Review]) -> defaultdict[int, Judgement]:
    """The operators' last word on each mark."""
    judged: defaultdict[int, Judgement] = defaultdict(Judgement)
    for review in reviews:
        for mark in review.marks:
            status: Status = "rejected" if review.action == "reject" else "confirmed"
            judged[mark] = Judgement(status, review.label or judged[mark].label)
    return judged


def grouped(pieces: Iterable[Piece], gap_mm: float) -> list[list[Piece]]:
    """Pieces of different frames that touch, directly or through others. The model parted those of one frame."""
    ordered = sorted(pieces)
    leaders = list(range(len(ordered)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    near: list[int] = []
    for index, piece in enumerate(ordered):
        near = [other for other in near if ordered[other].bottom + gap_mm >= piece.top]
        for other in near:
            apart = max(piece.left - ordered[other].right, ordered[other].left - piece.right)
            if apart <= gap_mm and ordered[other].mark.frame != piece.mark.frame:
                leaders[leader(index)] = leader(other)
        near.append(index)
    groups = defaultdict(list)
    for index, piece in enumerate(ordered):
        groups[leader(index)].append(piece)
    return list(groups.values())


def defects_of(roll: Roll, layout: Layout) -> list[RollDefect]:
    camera, judged = roll.header.camera, judgements(roll.reviews)
    # A rejection covers only what the operator saw, so what comes after it stands apart.
    kinds = defaultdict(list)
    for mark in roll.marks:
        start, box = layout.places[mark.frame].start_mm, mark.box
        along = start + box.y * camera.along, start + box.bottom * camera.along
        piece = Piece(*along, box.x * camera.mm_per_pixel, box.right * camera.mm_per_pixel, mark)
        kinds[mark.label == WHOLE_FRAME, judged[mark.id].status == "rejected"].append(piece)
    gap_mm = JOIN_PX * (roll.header.trained_mm_per_pixel or camera.mm_per_pixel)
    groups = [group for pieces in kinds.values() for group in grouped(pieces, gap_mm)]
    defects = [_defect(group, roll, layout, [judged[piece.mark.id] for piece in group]) for group in groups]
    return sorted(defects, key=lambda defect: (defect.along_m, defect.across_mm))


def _defect(pieces: Sequence[Piece], roll: Roll, layout: Layout, judged: Sequence[Judgement]) -> RollDefect:
    scale, holes = roll.header.camera.mm_per_pixel, roll.header.grading.hole_classes
    marks = [piece.mark for piece in pieces]
    main = max(marks, key=lambda mark: (mark.label in holes, mark.box.area))
    frame, top = layout.frames[main.frame], pieces[0].top
    # Against each frame's own edge, since the cloth wanders from side to side.
    left = min(mark.box.x - layout.frames[mark.frame].left for mark in marks)
    right = max(mark.box.right - layout.frames[mark.frame].left for mark in marks)
    cloth = frame.right - frame.left
    reaches = [right] * (frame.left > 0) + [cloth - left] * (frame.right < frame.columns)
    scores = [mark.score for mark in marks if mark.score is not None]
    return RollDefect(
        id=min(mark.id for mark in marks),
        along_m=round(top / 1000, 4),
        across_mm=round(max(left, 0) * scale, 1),
        length_mm=round(max(piece.bottom for piece in pieces) - top, 1),
        width_mm=round((right - left) * scale, 1),
        label=next((judgement.label for judgement in judged if judgement.label), main.label),
        status=min(judgement.status for judgement in judged),
        found_as=main.label if scores else None,
        score=max(scores, default=None),
        full_width=main.label == WHOLE_FRAME or (len(reaches) == 2 and right - left >= FULL_WIDTH_SHARE * cloth),
        to_edge_mm=round(min(reaches) * scale, 1) if reaches else None,
        detail=main.detail,
        crop=main.id,
        marks=[mark.id for mark in marks],
    )
