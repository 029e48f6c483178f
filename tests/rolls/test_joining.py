import numpy as np
import pytest
from rolls.builders import roll_of

from pickglass.rolls.report import report_of
from pickglass.rolls.roll import Frame, Review


def places(roll):
    return sorted((round(d.along_m * 1000), d.across_mm, d.length_mm, d.width_mm) for d in report_of(roll).defects)


@pytest.mark.parametrize("seed", range(40))
def test_defects_come_back_whole_however_the_frames_cut_them(seed):
    rng = np.random.default_rng(seed)
    defects = []
    for lane in range(8):
        along = int(rng.integers(800))
        while along < 6000:
            length = int(np.exp(rng.uniform(0, 7.5)))
            defects.append((along, 150 * lane + int(rng.integers(40)), length, int(rng.integers(1, 80)), "slub"))
            along += length + int(rng.integers(25, 2000))
    rows = int(rng.integers(40, 700))
    overlap = int(rng.integers(rows // 2)) * (seed % 2)
    roll = roll_of(defects, 8000, rows=rows, overlap_px=overlap)
    expected = sorted(defect[:4] for defect in defects)
    assert places(roll) == expected
    assert (report_of(roll).length_m, report_of(roll).uninspected_m) == (8, 0)

    # The same frames, sent with their positions in any order.
    numbers = rng.permutation(len(roll.frames)).tolist()
    roll.frames = sorted(
        f._replace(number=numbers[f.number], along_mm=f.number * (rows - overlap)) for f in roll.frames
    )
    roll.marks = [mark._replace(frame=numbers[mark.frame]) for mark in roll.marks]
    assert places(roll) == expected


@pytest.mark.parametrize("seed", range(20))
def test_uninspected_length_is_exactly_what_no_frame_saw(seed):
    rng = np.random.default_rng(seed)
    overlap = int(rng.integers(40))
    roll = roll_of([], 60 * (100 - overlap) + overlap, rows=100, overlap_px=overlap)
    seen, frames = np.zeros(60 * (100 - overlap) + overlap, bool), []
    for frame, fate in zip(roll.frames, [*rng.choice(["seen", "seen", "lost", "unreadable"], 59), "seen"], strict=True):
        if fate == "seen":
            seen[frame.number * (100 - overlap) :][:100] = True
        if fate != "lost":
            frames.append(frame if fate == "seen" else Frame(frame.number, problem="damaged"))
    roll.frames = frames
    assert round(report_of(roll).uninspected_m * 1000) == np.count_nonzero(~seen)


def test_a_rejection_does_not_hide_what_comes_after_it():
    roll = roll_of([(100, 300, 1200, 4, "warp_line")], 3000)
    roll.reviews.append(Review(action="reject", marks=[1], by="a"))
    assert [(d.status, d.along_m, d.points) for d in report_of(roll).defects] == [
        ("rejected", 0.1, 0),
        ("unreviewed", 0.5, 8),
    ]
