import cv2
import numpy as np
import pytest

from pickglass.runtime.geometry import Box
from pickglass.runtime.tiling import shrunk, stitch, tiles


@pytest.mark.parametrize("seed", range(40))
def test_kept_parts_cover_any_area_exactly_once(seed):
    rng = np.random.default_rng(seed)
    area = Box(*rng.integers(1, 400, 4).tolist())
    covered = np.zeros((area.bottom, area.right), int)
    for tile in tiles(area, *rng.integers(8, 200, 2).tolist(), int(rng.integers(30)), int(rng.choice([1, 2, 8]))):
        assert tile.kept.within(tile.seen) == tile.kept and tile.seen.within(area) == tile.seen
        covered[tile.kept.slices] += 1
    assert (covered[area.slices] == 1).all() and covered.sum() == area.area


@pytest.mark.parametrize("seed", range(40))
def test_stitched_tiles_give_the_map_of_the_whole(seed):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(256, size=rng.integers(20, 300, 2), dtype=np.uint8)
    stride = int(rng.choice([1, 2, 4]))

    def blurred(tile):
        return shrunk(cv2.blur(tile.astype(np.float32), (7, 7)), stride)

    whole = stitch(blurred, pixels, size=(1000, 1000), margin=0, stride=stride, align=8)
    tiled = stitch(blurred, pixels, size=tuple(rng.integers(24, 100, 2).tolist()), margin=16, stride=stride, align=8)
    assert whole.shape == tuple(-(-side // stride) for side in pixels.shape)
    np.testing.assert_allclose(tiled, whole, atol=1e-3)
