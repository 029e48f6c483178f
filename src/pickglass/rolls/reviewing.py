"""An operator's word on a roll. The model's findings stay as they were, and a closed roll gains a revision."""

from collections.abc import Callable
from sqlite3 import Connection
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from pickglass.config.strict import Strict
from pickglass.errors import PickglassError
from pickglass.rolls.errors import NotFoundError
from pickglass.rolls.joining import defects_of
from pickglass.rolls.layout import Layout
from pickglass.rolls.pictures import Worth, note_reviewed
from pickglass.rolls.records import Records, freeze, insert_mark, load_roll
from pickglass.rolls.report import Report, report_of
from pickglass.rolls.roll import Action, ClassName, Frame, Mark, Metres, Review, Roll, WidthMm, Words
from pickglass.rolls.sighting import crop_of
from pickglass.runtime.geometry import Box
from pickglass.runtime.images import decode_image
from pickglass.runtime.result import GOOD


class Signed(Strict):
    by: Words = Field("", description="Needed once the roll is closed")
    note: Words = ""
    label: ClassName | None = None


class Decision(Signed):
    action: Literal["confirm", "reject", "rename"]

    @model_validator(mode="after")
    def _only_renaming_names(self) -> Self:
        if (self.action == "rename") != (self.label is not None):
            raise ValueError("`label` goes with the action `rename`, which needs it")
        return self


class Missed(Signed):
    along_m: Metres
    across_mm: Annotated[float, Field(ge=0, le=20_000)]
    length_mm: Annotated[float, Field(gt=0, le=1e8)]
    width_mm: WidthMm


def decide(records: Records, roll_id: str, defect_id: int, decision: Decision) -> Report:
    with records.database.writing() as sql:
        roll = load_roll(sql, roll_id)
        defect = next((found for found in defects_of(roll, Layout.of(roll)) if defect_id in found.marks), None)
        if defect is None:
            raise NotFoundError(f"roll {roll_id} has no defect {defect_id}")
        return _record(sql, roll, decision.action, defect.marks, decision)


def add_missed(records: Records, roll_id: str, missed: Missed, picture: Callable[[int], bytes | None]) -> Report:
    """`picture` gives a frame's pixels if they are still at hand. Without them the defect counts, with no crop."""
    roll = records.roll(roll_id)
    frame, box = _placed(roll, missed)
    # In a length that was not inspected, the frame before it does not show the defect.
    content = picture(frame.number) if box.y < frame.rows else None
    crop = crop_of(decode_image(content, f"frame {frame.number}", roll.header.depth), box) if content else None
    with records.database.writing() as sql:
        roll = load_roll(sql, roll_id)
        mark = Mark(len(roll.marks) + 1, frame.number, box, missed.label or "defect", None)
        insert_mark(sql, roll_id, mark, crop)
        if content:
            records.keep(sql, roll_id, frame.number, content, Worth.REVIEWED)
        roll.marks.append(mark)
        return _record(sql, roll, "add", [mark.id], missed)


def _placed(roll: Roll, missed: Missed) -> tuple[Frame, Box]:
    """The frame that it starts in, and its box there. The box may run on past the frame's end."""
    layout, camera, along_mm = Layout.of(roll), roll.header.camera, missed.along_m * 1000
    frame = layout.frame_at(along_mm)
    if frame is None or along_mm + missed.length_mm > layout.length_mm + 1:
        raise PickglassError(f"the defect must lie on the {layout.length_mm / 1000:g} m of the roll that have passed")
    x = frame.left + round(missed.across_mm / camera.mm_per_pixel)
    if x >= frame.columns:
        raise PickglassError(f"{missed.across_mm:g} mm across is beyond the cloth")
    y = round((along_mm - layout.places[frame.number].start_mm) / camera.along)
    # Rounded down, since a pixel more could tip a defect of just 75 mm into the next score.
    sides = missed.width_mm / camera.mm_per_pixel, missed.length_mm / camera.along
    return frame, Box(x, y, *(max(int(side + 1e-6), 1) for side in sides))


def _record(sql: Connection, roll: Roll, action: Action, marks: list[int], signed: Signed) -> Report:
    if roll.closing and not signed.by:
        raise PickglassError(f"roll {roll.header.id} is closed, so a change needs the name of who makes it (`by`)")
    if (signed.label or "").casefold() == GOOD:
        raise PickglassError(f"a defect cannot be named '{GOOD}'; reject it instead")
    revision = 1 + sum(review.revision is not None for review in roll.reviews) if roll.closing else None
    review = Review(
        action=action, marks=marks, label=signed.label, by=signed.by or "operator", note=signed.note, revision=revision
    )
    sql.execute("INSERT INTO reviews VALUES (?, ?)", (roll.header.id, review.model_dump_json()))
    reviewed = set(marks)
    note_reviewed(sql, roll.header.id, {mark.frame for mark in roll.marks if mark.id in reviewed})
    roll.reviews.append(review)
    report = report_of(roll)
    if roll.closing:
        freeze(sql, report)
    return report
