"""The settings of one product line."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from pickglass.config.preprocess import Preprocess
from pickglass.config.strict import Share, Strict

Measure = Literal[
    "recall",
    "good_failed",
    "false_alarms_per_100_m2",
    "stray_boxes",
    "image_auroc",
    "image_ap",
    "pixel_auroc",
    "pixel_ap",
    "dice",
    "map50",
    "accuracy",
    "macro_f1",
    "mpixels_per_s",
]


class Split(Strict):
    validation: Annotated[float, Field(gt=0, le=0.5)] = 0.3
    test: Annotated[float, Field(gt=0, lt=0.5)] = 0.2


class Checks(Strict):
    min_images: PositiveInt = 5
    min_sharpness: Share = 0.25
    max_overexposed: Share = 0.35
    min_class_images: PositiveInt = 3
    max_class_imbalance: Annotated[float, Field(ge=1)] = 100


class Augment(Strict):
    flip: bool = True
    rotate_degrees: Annotated[float, Field(ge=0, le=180)] = 2
    zoom: tuple[PositiveFloat, PositiveFloat] = (0.95, 1.05)
    contrast: Annotated[float, Field(ge=0, lt=1)] = 0.15
    noise: NonNegativeFloat = 2
    plant_defects: Share = 0.3


class Dimension(Strict):
    """One setting's part of a search space: a list of choices, or a range."""

    choices: Annotated[list[Any], Field(min_length=1)] | None = None
    low: int | float | None = None
    high: int | float | None = None
    log: bool = False

    @model_validator(mode="after")
    def _choices_or_range(self) -> Self:
        if self.choices is None:
            if self.low is None or self.high is None or self.low >= self.high:
                raise ValueError("give `choices`, or `low` and a greater `high`")
            if self.log and self.low <= 0:
                raise ValueError("a `log` range must start above 0")
        elif self.low is not None or self.high is not None:
            raise ValueError("give `choices` or a range, not both")
        return self


class Candidate(Strict):
    family: str = "texture"
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w-]*$")] | None = None
    preset: str | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    # None takes the family's own search space.
    space: dict[str, Dimension] | None = None

    @property
    def title(self) -> str:
        return self.name or self.family


class Search(Strict):
    trials: PositiveInt = 6
    minutes: PositiveFloat = 60
    parallel_trials: PositiveInt = 1


class Limits(Strict):
    """A limit set to null is switched off."""

    at_least: dict[Measure, float | None] = Field(default_factory=dict)
    at_most: dict[Measure, float | None] = Field(default_factory=dict)


class Gate(Strict):
    finder: Limits = Limits(at_least={"recall": 0.7}, at_most={"good_failed": 0.1})
    classifier: Limits = Limits(at_least={"macro_f1": 0.8})
    max_drop_from_champion: Share = 0.02


class Line(Strict):
    mm_per_pixel: PositiveFloat | None = None
    false_alarms_per_100_m2: PositiveFloat = 1
    seed: NonNegativeInt = 0
    promote_first: bool = False
    split: Split = Split()
    checks: Checks = Checks()
    preprocess: Preprocess = Preprocess()
    augment: Augment = Augment()
    candidates: list[Candidate] = Field(default=[Candidate()], min_length=1)
    search: Search = Search()
    gate: Gate = Gate()

    @model_validator(mode="after")
    def _candidates_differ_in_name(self) -> Self:
        titles = [candidate.title for candidate in self.candidates]
        if len(set(titles)) < len(titles):
            raise ValueError("two candidates of one family each need a `name` of their own")
        return self
