"""What an evaluation gives. A measure that the labels cannot support is absent."""

from dataclasses import dataclass, field

from pickglass.runtime.geometry import Box

ASSUMED_MM_PER_PIXEL = 0.25


def square_metres(pixels: float, mm_per_pixel: float | None) -> float:
    return pixels * (mm_per_pixel or ASSUMED_MM_PER_PIXEL) ** 2 / 1e6


@dataclass(frozen=True)
class Case:
    """One labelled defect, false alarm or wrong grade, to show in a report."""

    frame: int
    box: Box | None
    caption: str
    score: float


@dataclass
class Outcome:
    # The one measure that ranks trials and candidates.
    score: float | None = None
    measures: dict[str, float] = field(default_factory=dict)
    curves: dict[str, list[dict[str, float]]] = field(default_factory=dict)
    # Counts by true class, then by the class given.
    confusion: dict[str, dict[str, int]] = field(default_factory=dict)
    found: list[Case] = field(default_factory=list)
    missed: list[Case] = field(default_factory=list)
    false_alarms: list[Case] = field(default_factory=list)
