import numpy as np
import pytest
from support import frame_of

from pickglass.config.preprocess import Preprocess
from pickglass.data.synthetic.camera import photograph
from pickglass.data.synthetic.cloth import make_style, weave_cloth
from pickglass.runtime.cloth import find_cloth
from pickglass.runtime.geometry import bounds
from pickglass.runtime.prepare import EVEN_LEVEL, prepare

WEAVES = ["plain", "twill", "check", "fleece"]


@pytest.mark.parametrize("background", ["dark", "light"])
@pytest.mark.parametrize("weave", WEAVES)
def test_background_and_selvedge_are_left_out_and_little_else(weave, background):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        cloth = weave_cloth(make_style(weave, seed, colour=False), 256, 1200, rng)
        frame, body = photograph(cloth, rng, edges=True, background=background)
        found = find_cloth(frame, Preprocess()).box
        assert -3 <= found.x - body.x <= 16
        assert -3 <= body.right - found.right <= 16


@pytest.mark.parametrize("weave", WEAVES)
def test_a_frame_that_is_all_cloth_is_kept_whole(weave):
    for seed in range(8):
        frame, _ = frame_of(make_style(weave, seed, colour=False), seed, 200, 333, edges=False)
        assert find_cloth(frame, Preprocess()).box == bounds(frame)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_frame_has_no_cloth(level):
    assert find_cloth(np.full((256, 512), level, np.uint8), Preprocess()) is None


def test_a_slanting_edge_is_followed_band_by_band(style):
    frame, _ = frame_of(style, 0, 1280, 800, edges=False)
    frame[np.arange(800)[None] < 40 + np.arange(1280)[:, None] * 0.035] = 250
    for band in find_cloth(frame, Preprocess()).bands:
        assert 0 <= band.x - (40 + band.bottom * 0.035) <= 16


def test_uneven_light_is_evened_at_full_size_and_a_stain_is_not(style):
    frame, _ = frame_of(style, 0, 300, 2500, edges=False)
    frame[100:160, 1200:1260] //= 2
    frame = (frame * np.linspace(0.5, 1.1, 2500)).astype(np.uint8)
    even = prepare(frame, find_cloth(frame, Preprocess()).box, Preprocess(), colour=False)
    assert even.shape == frame.shape
    assert [part.mean() for part in np.split(even[200:], 10, axis=1)] == pytest.approx([EVEN_LEVEL] * 10, abs=3)
    assert even[100:160, 1200:1260].mean() < 0.56 * EVEN_LEVEL
