import cv2
import numpy as np
import pytest

from pickglass.training.tail import Tail


def cells(seed, count):
    """The highest of Gaussian noise in each cell."""
    rng = np.random.default_rng(seed)
    return {str(n): np.abs(rng.standard_normal((16, 200, 16), np.float32)).max(axis=2) for n in range(count)}


def test_a_level_set_on_little_cloth_holds_on_a_hundred_times_more():
    unseen = Tail.of(cells(99, 400)).peaks
    passed = [(unseen >= Tail.of(cells(seed, 4)).level(allowed=0.05)).sum() for seed in range(9)]
    assert 1 <= np.median(passed) <= 10


def test_a_long_mark_counts_once_and_does_not_set_the_level():
    clean = cells(0, 4)
    marked = clean | {"0": cv2.line(0 * clean["0"], (0, 8), (199, 9), 1000, 1) + clean["0"]}
    tail = Tail.of(marked)
    assert (tail.peaks > 100).sum() == 1 and tail.images[0] == "0"
    assert tail.level(0.01) == pytest.approx(Tail.of(clean).level(0.01), rel=0.06)


def test_a_looser_budget_lowers_the_level():
    tail = Tail.of(cells(0, 4))
    assert tail.level(0.001) > tail.level(0.1) > tail.level(20)
