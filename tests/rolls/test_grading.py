from collections import Counter

import numpy as np
import pytest
from rolls.builders import roll_of

from pickglass.config.factory import Grading
from pickglass.rolls.report import report_of
from pickglass.rolls.roll import WHOLE_FRAME, Closing, Review

YARD, INCH = 914.4, 25.4


def points(*defects, **settings):
    return report_of(roll_of(defects, 20_000, **settings)).points


@pytest.mark.parametrize(
    ("units", "length_mm", "width_mm", "counts", "total", "rate"),
    [
        ("imperial", 130 * YARD, 45 * INCH, (6, 5, 2, 1), 30, 18.46),
        ("imperial", 150 * YARD, 56 * INCH, (6, 4, 2, 1), 28, 12.00),
        ("imperial", 120 * YARD, 46 * INCH, (4, 3, 2, 1), 24, 15.65),
        ("metric", 100_000, 1500, (7, 4, 2, 1), 29, 19.33),
    ],
)
def test_the_published_examples(units, length_mm, width_mm, counts, total, rate):
    sizes = [(size, "stain") for size, count in zip((50, 120, 200, 300), counts, strict=True) for _ in range(count)]
    defects = [(3100 * index, 200, 20, size, label) for index, (size, label) in enumerate([*sizes, (40, "hole")])]
    report = report_of(roll_of(defects, round(length_mm), width_mm, units=units))
    assert (report.points, report.points_per_100, report.verdict, report.provisional) == (total, rate, "pass", False)


@pytest.mark.parametrize(
    ("size", "metric", "imperial"),
    [(75, 1, 1), (76, 2, 1), (77, 2, 2), (150, 2, 2), (152, 3, 2), (228, 3, 3), (230, 3, 4), (231, 4, 4)],
)
def test_each_unit_system_uses_its_own_sizes(size, metric, imperial):
    for defect in ((100, 300, size, 5, "slub"), (100, 300, 5, size, "slub")):
        assert (points(defect), points(defect, units="imperial")) == (metric, imperial)


def test_holes_seams_and_full_width_defects():
    assert points((100, 300, 25, 25, "hole")) == 2
    assert points((100, 300, 26, 10, "Hole")) == points((100, 300, 5, 5, "hole"), holes="always_4") == 4
    assert points((100, 300, 10, 20, "seam")) == 4
    assert points((100, 0, 10, 195, "weft_line"), width_mm=200) == 4
    assert points((0, 0, 2500, 1500, WHOLE_FRAME)) == 12


def test_a_running_defect_scores_in_every_metre_or_yard_that_it_crosses():
    running = (900, 300, 9100, 4, "warp_line")
    assert (points(running), points(running, units="imperial")) == (40, 44)
    assert points((950, 300, 100, 4, "warp_line")) == 2
    assert report_of(roll_of([running], 900_000)).verdict == "pass"
    assert "runs for 9.1 m" in report_of(roll_of([running], 900_000, max_running_m=9)).reasons[0]


def test_the_selvedge_strip_does_not_count_unless_the_defect_leaves_it():
    inside, outside = [(100, 0, 10, 25, "slub"), (2100, 1480, 10, 20, "slub")], (4100, 10, 10, 16, "slub")
    assert (points(*inside, outside), points(*inside, outside, selvedge_mm=25)) == (3, 1)


def test_narrow_cloth_scores_or_makes_the_grade_provisional():
    def report(left, **grading):
        roll = roll_of([], 100_000, **grading)
        roll.frames[3:5] = [frame._replace(left=left, right=1400) for frame in roll.frames[3:5]]
        return report_of(roll)

    narrow = report(50, min_width_mm=1450)
    assert (narrow.points, narrow.provisional, narrow.narrow[0].along_m, narrow.narrow[0].length_m) == (
        8,
        False,
        1.5,
        1,
    )
    assert "no minimum width" in report(50).doubts[0]
    assert "out of view" in report(0, min_width_mm=1450).doubts[0]


def test_an_unnamed_spot_is_provisional_and_holds_a_roll_that_it_could_fail():
    roll = roll_of([(100, 300, 30, 30, "spot")], 4000)
    report = report_of(roll)
    assert (report.points, report.points_at_most, report.provisional, report.verdict) == (1, 4, True, "hold")
    roll.reviews.append(Review(action="confirm", marks=[1], by="a"))
    assert (report_of(roll).provisional, report_of(roll).verdict) == (False, "pass")
    roll.reviews.append(Review(action="rename", marks=[1], label="hole", by="a"))
    assert (report_of(roll).verdict, report_of(roll).defects[0].found_as) == ("fail", "spot")


def test_cloth_that_was_not_inspected_never_passes():
    gap, short, wide, cut, empty = (roll_of([], 10_000) for _ in range(5))
    cut.frames[2] = cut.frames[2]._replace(columns=800, right=800)
    del gap.frames[4]
    short.closing = Closing(length_m=10.5)
    wide.header.stated_width_mm = 3000
    empty.frames.clear()
    assert [report_of(roll).verdict for roll in (gap, short, wide, cut, empty)] == ["hold"] * 5
    assert [(part.along_m, part.length_m) for part in report_of(gap).uninspected] == [(2, 0.5)]
    gap.header.grading = Grading(max_uninspected_m=0.5)
    assert report_of(gap).verdict == "pass"


def test_the_usual_limit_is_the_same_in_both_units_and_is_never_read_in_the_other():
    assert [report_of(roll_of([], 500, units=units)).limit_per_100 for units in ("imperial", "metric")] == [40, 47.84]
    assert Grading(limit=20).overlaid(Grading(units="imperial")).limit is None
    assert Grading(limit=20).overlaid(Grading(selvedge_mm=5)).limit == 20


@pytest.mark.parametrize("seed", range(40))
def test_points_agree_with_a_count_made_millimetre_by_millimetre(seed):
    rng = np.random.default_rng(seed)
    units, unit, sizes = [("metric", 1000, (75, 150, 230)), ("imperial", YARD, (76.2, 152.4, 228.6))][seed % 2]
    defects = [
        (int(rng.integers(5000)), 100 * lane, int(np.exp(rng.uniform(0, 8))), int(rng.integers(1, 60)), "slub")
        for lane in range(rng.integers(1, 14))
    ]
    tally = Counter()
    for along, _, length, width, _ in defects:
        touched = {int(mm / unit) for whole in range(along, along + length) for mm in (whole + 0.01, whole + 0.99)}
        score = 1 + sum(max(length, width) > size for size in sizes)
        tally.update(dict.fromkeys(touched if score == 4 else [min(touched)], score))
    total = points(*defects, units=units, rows=int(rng.integers(60, 900)))
    assert total == sum(min(score, 4) for score in tally.values())
    assert points(*defects[1:], units=units) <= total
