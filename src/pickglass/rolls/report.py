"""A roll's report: its defects, its points and its verdict."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from pickglass.rolls.joining import RollDefect, defects_of
from pickglass.rolls.layout import Layout, Stretch
from pickglass.rolls.points import UNITS, counts, limit_of, points_by_unit, total_points
from pickglass.rolls.roll import Header, Review, Roll
from pickglass.rolls.scale import zoom_for
from pickglass.rolls.width import Width

# Classes that say nothing of what a defect is, so it may be a hole.
UNNAMED = ("spot", "patch", "defect")
LEAST_VIEW_OF_WIDTH = 0.95


class Length(BaseModel):
    along_m: float
    length_m: float
    cause: str

    @classmethod
    def of(cls, stretch: Stretch, cause: str) -> "Length":
        metres = round((stretch.end_mm - stretch.start_mm) / 1000, 4)
        return cls(along_m=round(stretch.start_mm / 1000, 4), length_m=metres, cause=cause)


class Report(Header):
    format: Literal[1] = 1
    closed_at: datetime | None
    revision: int = Field(description="0 as closed, and one more for each later change")
    verdict: Literal["pass", "fail", "hold"] = Field(description="`hold` needs a person, and is not a pass")
    reasons: list[str]
    provisional: bool
    doubts: list[str] = Field(description="Why the grade is provisional")
    notes: list[str]
    frames: int
    length_m: float
    uninspected_m: float
    width_mm: float = Field(description="As stated, or else as measured")
    measured_width_mm: float
    points: int
    points_at_most: int = Field(description="If every defect that nobody has named is a hole")
    points_per_100: float | None = Field(description="Per 100 of `area_unit`, over the length that was inspected")
    limit_per_100: float
    area_unit: str
    defects: list[RollDefect]
    uninspected: list[Length]
    narrow: list[Length]
    reviews: list[Review]


def report_of(roll: Roll) -> Report:
    header, layout = roll.header, Layout.of(roll)
    grading, defects, width = header.grading, defects_of(roll, layout), Width.of(header, layout)
    units, limit = UNITS[grading.units], limit_of(grading)
    scores = [points_by_unit(defect, grading) for defect in defects]
    for defect, score in zip(defects, scores, strict=True):
        defect.points = sum(score.values())
    points = total_points(scores, width.narrow, grading)
    worst = [points_by_unit(d, grading, as_hole=d.label in UNNAMED and d.status == "unreviewed") for d in defects]
    at_most = total_points(worst, width.narrow, grading)
    unseen_mm = sum(gap.end_mm - gap.start_mm for gap in layout.uninspected)
    width_mm = header.stated_width_mm or width.usual_mm

    def rate(total: int) -> float:
        return round(units.per_100(total, layout.length_mm - unseen_mm, width_mm), 2) if width.usual_mm else 0

    failures, holds = _running(defects, header), _unseen(header, width, unseen_mm)
    if rate(points) > limit:
        failures.insert(0, f"{rate(points):g} points per 100 {units.area_name} is over the limit of {limit:g}.")
    elif rate(at_most) > limit:
        holds.append("It is over the limit if its unnamed defects are holes. Review them.")
    doubts = [width.doubt] if width.doubt else []
    if at_most > points:
        doubts.append(f"Unnamed defects are scored by size. If they are holes, the total is {at_most} points.")
    return Report(
        **dict(header),
        closed_at=roll.closing.at if roll.closing else None,
        revision=max((review.revision or 0 for review in roll.reviews), default=0),
        verdict="fail" if failures else "hold" if holds else "pass",
        reasons=failures + holds,
        provisional=bool(doubts),
        doubts=doubts,
        notes=_notes(header),
        frames=len(roll.frames),
        length_m=round(layout.length_mm / 1000, 4),
        uninspected_m=round(unseen_mm / 1000, 4),
        width_mm=round(width_mm, 1),
        measured_width_mm=round(width.usual_mm, 1),
        points=points,
        points_at_most=at_most,
        points_per_100=rate(points) if width.usual_mm else None,
        limit_per_100=limit,
        area_unit=units.area_name,
        defects=defects,
        uninspected=[Length.of(gap, gap.cause) for gap in layout.uninspected],
        narrow=[Length.of(stretch, "below the minimum width") for stretch in width.narrow],
        reviews=roll.reviews,
    )


def _running(defects: list[RollDefect], header: Header) -> list[str]:
    most = header.grading.max_running_m
    return [
        f"The defect at {defect.along_m:g} m runs for {defect.length_mm / 1000:g} m, past the limit of {most:g} m."
        for defect in defects
        if most and defect.length_mm > most * 1000 and counts(defect, header.grading)
    ]


def _unseen(header: Header, width: Width, unseen_mm: float) -> list[str]:
    if not width.usual_mm:
        return ["No cloth was inspected."]
    holds = []
    if round(unseen_mm / 1000, 4) > header.grading.max_uninspected_m:
        holds.append(f"{unseen_mm / 1000:.4g} m was not inspected.")
    if width.view_mm < LEAST_VIEW_OF_WIDTH * (whole_mm := header.stated_width_mm or width.usual_mm):
        holds.append(f"A frame shows only {width.view_mm:.0f} mm of a roll {whole_mm:.0f} mm wide.")
    return holds


def _notes(header: Header) -> list[str]:
    if header.trained_mm_per_pixel is None:
        return ["The model's training scale is not recorded, so the frames were taken to be at that scale."]
    if zoom_for(header.camera, header.trained_mm_per_pixel) != (1, 1):
        return [f"Frames were resampled to the model's scale of {header.trained_mm_per_pixel:g} mm a pixel."]
    return []
