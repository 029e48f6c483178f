import numpy as np
import pytest

from pickglass.config.line import Augment
from pickglass.data.augment import augmented
from pickglass.data.examples import Example
from pickglass.data.manifest import Region
from pickglass.runtime.geometry import Box

BOX = Box(150, 90, 30, 14)
STRONG = Augment(rotate_degrees=30, zoom=(0.8, 1.3), plant_defects=0)


def marked(rough=False):
    pixels, mask = np.full((200, 320), 60, np.uint8), np.zeros((200, 320), bool)
    pixels[BOX.slices], mask[BOX.slices] = 220, True
    return Example("a", pixels, "hole", mask, (Region(BOX, "hole"),), rough)


@pytest.mark.parametrize("rough", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_masks_and_boxes_follow_the_pixels(seed, rough):
    crop = augmented(marked(rough), STRONG, np.random.default_rng(seed), (96, 128), around=BOX)
    bright = crop.pixels > 140
    assert crop.pixels.shape == (96, 128) and (bright ^ crop.mask).sum() < 0.1 * bright.sum()
    (region,) = crop.regions
    assert Box.around(bright).within(region.box.grown(1)) == Box.around(bright)


def test_a_seed_repeats_its_crop_and_leaves_the_source_alone():
    source = Example("a", np.full((200, 320), 100, np.uint8), "good", np.zeros((200, 320), bool))
    first, again, other = (
        augmented(source, Augment(plant_defects=1), np.random.default_rng(seed), (96, 96)) for seed in (1, 1, 2)
    )
    assert np.array_equal(first.pixels, again.pixels) and not np.array_equal(first.pixels, other.pixels)
    assert first.regions[0].box == Box.around(first.mask) and not first.good
    assert (source.pixels == 100).all() and not source.mask.any()
