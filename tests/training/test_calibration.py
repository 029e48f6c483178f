"""The threshold of a family that learns from labels, on a head whose heat is the frame's brightness."""

import numpy as np
import pytest
from support import finder_with

from pickglass.config.preprocess import Preprocess
from pickglass.data.examples import Example
from pickglass.data.manifest import Region
from pickglass.models.family import Fitted
from pickglass.runtime.geometry import Box
from pickglass.runtime.heads import Evidence, FinderHead
from pickglass.training.calibration import calibrated

LABELLED = Box(20, 20, 12, 12)


class Brightness(FinderHead):
    def locate(self, pixels):
        return Evidence(pixels.astype(np.float32), 1)


def frames(count, *, defect=None, unlabelled=None):
    for number in range(count):
        pixels = np.random.default_rng(number).integers(1, 20, (256, 256), dtype=np.uint8)
        mask = np.zeros(pixels.shape, np.bool_)
        pixels[200:204, 200:204] = unlabelled + number if unlabelled else 10
        if defect:
            pixels[LABELLED.slices], mask[LABELLED.slices] = defect, True
        regions = (Region(LABELLED, "hole"),) if defect else ()
        yield Example(f"{defect} {number}", pixels, "hole" if defect else "good", mask, regions)


def threshold(family, examples):
    model = finder_with(Brightness(), family)
    return calibrated(model, examples, 1, Fitted(Preprocess())).card.threshold


def test_it_stands_between_quiet_cloth_and_the_labelled_defects():
    assert threshold("unet", frames(10, defect=200)) == pytest.approx(110, abs=10)
    assert threshold("udcae", frames(10, defect=200)) < 40


def test_marks_that_nobody_labelled_do_not_hide_the_labelled_ones():
    assert threshold("refinedet", frames(10, defect=100, unlabelled=150)) <= 100


def test_the_same_marks_on_good_frames_still_raise_it():
    assert threshold("refinedet", [*frames(10, defect=100), *frames(10, unlabelled=150)]) > 150


def test_a_model_that_marks_with_no_label_have_blinded_says_so():
    def words(examples):
        return calibrated(finder_with(Brightness()), examples, 1, Fitted(Preprocess())).card.calibration.in_words()

    assert words(frames(10, defect=100)).endswith("10 labelled defects held out, 10 reach the threshold.")
    blinded = words(frames(10, defect=100, unlabelled=150))
    assert "0 reach the threshold" in blinded and "are in: 100 9, 100 8, 100 7." in blinded
