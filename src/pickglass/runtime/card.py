"""A model's card: everything that decides a verdict, apart from the weights."""

from typing import Any, Literal

from pydantic import Field, PositiveFloat

from pickglass.config.preprocess import Preprocess
from pickglass.config.strict import Strict
from pickglass.runtime.depth import Depth
from pickglass.runtime.likeness import Likeness
from pickglass.runtime.result import Role

FORMAT = 1


class Calibration(Strict):
    """How far the held-out good cloth supports the threshold."""

    budget_per_100_m2: float
    cloth_m2: float
    scale_assumed: bool
    # The highest score there, in units of the threshold.
    highest_score: float
    # The median of the frames' highest scores, to measure drift against.
    usual_score: float
    # Images with a mark that scores far above all the rest. They probably hold a defect.
    suspects: list[str]
    # The rate of false alarms that this much cloth rules out with 95% confidence, with no extrapolation.
    supported_per_100_m2: float
    # The labelled defects in the held-out images, and how many of them reach the threshold.
    defects: int = 0
    defects_found: int = 0
    # Where under half do, the images with the highest marks outside any label.
    most_marked: list[str] = Field(default_factory=list)

    def in_words(self) -> str:
        scale = " (at an assumed 0.25 mm a pixel)" if self.scale_assumed else ""
        supported = f"{self.supported_per_100_m2:,.{int(self.supported_per_100_m2 < 10)}f}"
        words = (
            f"The budget of false alarms is {self.budget_per_100_m2:g} per 100 m². The threshold was set on "
            f"{self.cloth_m2:.3g} m² of held-out good cloth{scale}, which by itself shows only that the rate "
            f"is below {supported} per 100 m² (95% confidence)."
        )
        if self.supported_per_100_m2 > self.budget_per_100_m2:
            needed = 300 / self.budget_per_100_m2
            words += f" The rest is extrapolated from the scores' tail; confirming it takes {needed:,.0f} m²."
        if self.suspects:
            words += f" Marks in this good cloth score as defects, so look at: {', '.join(self.suspects)}."
        if self.defects:
            words += f" Of the {self.defects} labelled defects held out, {self.defects_found} reach the threshold."
        if self.most_marked:
            words += (
                " The model may be too weak, or marks with no label may be holding the threshold up. Label those that"
                f" are defects, or raise `false_alarms_per_100_m2`. The highest are in: {', '.join(self.most_marked)}."
            )
        return words


class Card(Strict):
    format: Literal[1] = 1
    role: Role
    family: str
    # What the family was trained with, for the record.
    settings: dict[str, Any]
    colour: bool
    # A classifier that names the regions that a finder reports, and does not grade whole frames.
    names_defects: bool = False
    mm_per_pixel: PositiveFloat | None
    preprocess: Preprocess
    depth: Depth = Depth()
    head: str
    head_settings: dict[str, Any]
    threshold: PositiveFloat = 1
    calibration: Calibration | None = None
    likeness: Likeness | None = None
    # The SHA-256 of each weights file.
    files: dict[str, str] = Field(default_factory=dict)
