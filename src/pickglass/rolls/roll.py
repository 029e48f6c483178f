"""What is known of a roll. Its report is worked out from this alone."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field, StringConstraints

from pickglass.config.factory import Camera, Grading
from pickglass.runtime.depth import Depth
from pickglass.runtime.geometry import Box
from pickglass.runtime.result import ModelStamp

MOST_FRAMES = 200_000
LONGEST_ROLL_M = 100_000
# The class of a frame that failed with no place to point at.
WHOLE_FRAME = "whole_frame"
# The classes of a model that had no labels to learn from.
SHAPES = ("spot", "patch", "warp_line", "weft_line")

RollId = Annotated[str, Field(pattern=r"^\w[\w .+-]{0,63}$")]
Words = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
ClassName = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^\w[\w -]{0,39}$")]
Metres = Annotated[float, Field(ge=0, le=LONGEST_ROLL_M, allow_inf_nan=False)]
WidthMm = Annotated[float, Field(gt=0, le=20_000)]
Action = Literal["confirm", "reject", "rename", "add"]


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


class Header(BaseModel):
    """What is fixed when a roll is opened."""

    id: str
    style: str
    # The factory and machine, as factory/machine.
    station: str | None = None
    camera: Camera
    stated_width_mm: WidthMm | None = None
    grading: Grading = Grading()
    models: list[ModelStamp]
    bento: str | None = None
    trained_mm_per_pixel: float | None
    # So that a kept frame is read again as the model saw it.
    depth: Depth = Depth()
    opened_at: datetime = Field(default_factory=now)


class Frame(NamedTuple):
    """In the camera's pixels. A frame that could not be decoded has no size."""

    number: int = 0
    # Where it starts, if the client said so.
    along_mm: float | None = None
    rows: int = 0
    columns: int = 0
    # The cloth between its selvedges.
    left: int = 0
    right: int = 0
    # Why it was not inspected.
    problem: str | None = None


class Mark(NamedTuple):
    """The part of a defect that lies in one frame, as first found. It is never changed."""

    id: int
    frame: int
    box: Box
    label: str
    # None for one that an operator added.
    score: float | None
    detail: str = ""


class Review(BaseModel):
    action: Action
    marks: list[int]
    label: str | None = None
    by: str
    note: str = ""
    at: datetime = Field(default_factory=now)
    # The revision of the report that it made, if the roll was closed by then.
    revision: int | None = None


class Closing(BaseModel):
    at: datetime = Field(default_factory=now)
    # By the machine's counter. What lies beyond the last frame was not inspected.
    length_m: Metres | None = None


@dataclass
class Roll:
    header: Header
    # In the order of their numbers.
    frames: list[Frame] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    reviews: list[Review] = field(default_factory=list)
    closing: Closing | None = None
