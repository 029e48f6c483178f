"""The one result type, which the library, the command, evaluation and the service all share."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, InstanceOf
from pydantic.json_schema import SkipJsonSchema

from pickglass.runtime.geometry import Box
from pickglass.runtime.heat import HeatMap

GOOD = "good"
Role = Literal["finder", "classifier"]
Verdict = Literal["pass", "fail", "no_cloth", "unreadable"]


class Defect(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    box: Box = Field(description="x, y, width and height, in pixels of the frame")
    score: float = Field(description="In units of the model's threshold: 1 or more is a defect")
    label: str = Field(alias="class")
    size_mm: tuple[float, float] | None = Field(None, description="Across and along, when the scale is set")


class Finding(BaseModel):
    """Something about the whole frame. It has no box."""

    reason: Literal["unlike_good_cloth", "cloth_missing", "rejected_grade", "unreadable"]
    detail: str


class Grade(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    label: str = Field(alias="class")
    probabilities: dict[str, float]


class ModelStamp(BaseModel):
    role: Role
    family: str
    id: str = Field(description="The hash of the model's content")
    version: int | None = Field(None, description="Its version in the registry")


class Inspection(BaseModel):
    verdict: Verdict = Field(description="Only `pass` means that cloth was inspected and is good")
    score: float = Field(0, description="The frame's highest score")
    defects: list[Defect] = Field(default_factory=list)
    findings: list[Finding] = Field(default_factory=list)
    grade: Grade | None = None
    cloth: Box | None = Field(None, description="The part of the frame that was inspected")
    models: list[ModelStamp]
    heat: SkipJsonSchema[InstanceOf[HeatMap] | None] = Field(None, exclude=True, repr=False)
