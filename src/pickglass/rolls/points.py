"""The four-point system."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil

from pickglass.config.factory import Grading
from pickglass.rolls.joining import RollDefect
from pickglass.rolls.layout import Stretch

MOST = 4
YARD_MM = 914.4
USUAL_LIMIT_PER_100_YD2 = 40
# Keeps a defect that ends on a metre's mark out of the next metre.
ROUNDING = 1e-6


@dataclass(frozen=True)
class Units:
    """The two systems are not exact conversions of each other. All lengths here are in mm."""

    area_name: str
    unit_mm: float
    longest_for_1_2_3: tuple[float, float, float]
    small_hole_mm: float

    def crossed(self, start_mm: float, end_mm: float) -> range:
        """The metres or yards that a length touches."""
        first = int(start_mm / self.unit_mm + ROUNDING)
        return range(first, max(ceil(end_mm / self.unit_mm - ROUNDING), first + 1))

    def per_100(self, points: int, length_mm: float, width_mm: float) -> float:
        return 100 * points * self.unit_mm**2 / (length_mm * width_mm)


UNITS = {"metric": Units("m²", 1000, (75, 150, 230), 25), "imperial": Units("yd²", YARD_MM, (76.2, 152.4, 228.6), 25.4)}


def limit_of(grading: Grading) -> float:
    usual = round(USUAL_LIMIT_PER_100_YD2 * (UNITS[grading.units].unit_mm / YARD_MM) ** 2, 2)
    return usual if grading.limit is None else grading.limit


def counts(defect: RollDefect, grading: Grading) -> bool:
    in_selvedge_strip = defect.to_edge_mm is not None and defect.to_edge_mm <= grading.selvedge_mm
    return defect.status != "rejected" and not in_selvedge_strip


def points_by_unit(defect: RollDefect, grading: Grading, as_hole: bool = False) -> dict[int, int]:
    """What the defect scores in each metre or yard. Only a running defect scores in more than its first."""
    units, start = UNITS[grading.units], defect.along_m * 1000
    if not counts(defect, grading):
        return {}
    crossed, longest = units.crossed(start, start + defect.length_mm), max(defect.length_mm, defect.width_mm)
    if defect.length_mm > units.longest_for_1_2_3[-1]:
        return dict.fromkeys(crossed, MOST)
    if defect.full_width or _among(defect.label, grading.seam_classes):
        points = MOST
    elif as_hole or _among(defect.label, grading.hole_classes):
        points = 2 if grading.holes == "by_size" and longest <= units.small_hole_mm else MOST
    else:
        points = 1 + bisect_left(units.longest_for_1_2_3, longest)
    return {crossed[0]: points}


def _among(label: str, classes: Iterable[str]) -> bool:
    return label.casefold() in (name.casefold() for name in classes)


def total_points(scores: Iterable[dict[int, int]], narrow: Iterable[Stretch], grading: Grading) -> int:
    tally: Counter[int] = Counter()
    for score in scores:
        tally.update(score)
    for stretch in narrow:
        tally.update(dict.fromkeys(UNITS[grading.units].crossed(stretch.start_mm, stretch.end_mm), MOST))
    return sum(min(points, MOST) for points in tally.values())
