"""The contract of a model family. A family knows nothing of Ray, MLflow or DVC."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pickglass.config.line import Augment, Dimension
from pickglass.config.strict import Strict

if TYPE_CHECKING:
    from pickglass.data.examples import Examples
    from pickglass.runtime.geometry import Image
    from pickglass.runtime.model import Model
    from pickglass.runtime.result import Role

# Called with the share of the work that is done, and measures to plot. The one named `score`, where higher
# is better, must be comparable between settings: a search stops trials early by it.
Report = Callable[[float, Mapping[str, float]], None]


@dataclass(frozen=True)
class Job:
    """What a family learns from. The pixels are prepared: cloth only, in even light."""

    train: "Examples"
    # For early stopping and choices, never for gradients. The threshold is set on it afterwards.
    validation: "Examples"
    colour: bool
    augment: Augment
    seed: int
    seconds: float
    report: Report
    # A classifier beside a finder learns from the labelled regions, not from whole images.
    names_defects: bool = False
    # Where an interrupted fit left its state, and where this one keeps its own.
    checkpoints: Path | None = None
    # The line's budget, for a family that weighs several cues against each other.
    false_alarms_per_pixel: float = 1e-9


@dataclass(frozen=True)
class Extras:
    """A family's own measures and pictures for the report, each under its caption."""

    measures: dict[str, float] = field(default_factory=dict)
    figures: "dict[str, Image]" = field(default_factory=dict)


@dataclass(frozen=True)
class Fitted:
    head_settings: Strict
    files: dict[str, bytes] = field(default_factory=dict)
    # The calibrated threshold is never set below this raw score.
    least_threshold: float = 1e-6
    # The family has already spent the false-alarm budget on held-out cloth, and `least_threshold` is the result.
    calibrated: bool = False
    extras: Extras = field(default_factory=Extras)


@dataclass(frozen=True)
class Family:
    """A package that defines `FAMILY` cheaply, and keeps its heavy work in two modules.

    `fit.py` has `fit(job, settings) -> Fitted`. `explain.py`, which is optional, has
    `explain(model, examples) -> Extras` for prepared test examples.
    """

    package: str
    role: "Role"
    # good: good cloth, also outside labels. regions: masks or boxes. classes: two or more.
    needs: Literal["good", "regions", "classes"]
    # The module of `pickglass.runtime.heads` that runs it.
    head: str
    settings: type[Strict]
    space: dict[str, Dimension]
    presets: dict[str, dict[str, Any]] = field(default_factory=dict)
    explains: bool = False

    @property
    def learns_classes(self) -> bool:
        return self.head in ("box_network", "class_network")

    def fit(self, job: Job, settings: Strict) -> Fitted:
        return import_module(f"{self.package}.fit").fit(job, settings)

    def explain(self, model: "Model", examples: "Examples") -> Extras:
        return import_module(f"{self.package}.explain").explain(model, examples) if self.explains else Extras()
