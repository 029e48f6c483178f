from pathlib import Path
from typing import get_args

import cv2
import numpy as np
import pytest

from pickglass.data.synthetic.camera import photograph
from pickglass.data.synthetic.cloth import Weave, make_style, weave_cloth
from pickglass.data.synthetic.datasets import write_finder_set, write_nap_set
from pickglass.data.synthetic.defects import KINDS, plant


def piece(weave="plain", *, colour=False, height=96, width=160, seed=0):
    return weave_cloth(make_style(weave, 1, colour=colour), height, width, np.random.default_rng(seed))


def full_mask(planted, image):
    x, y, width, height = planted.box
    mask = np.zeros(image.shape[:2], bool)
    mask[y : y + height, x : x + width] = planted.mask
    return mask


def change(after, before):
    return np.atleast_3d(cv2.absdiff(after, before)).max(axis=2)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.png")}


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize("weave", get_args(Weave))
def test_cloth_follows_its_seed(weave, colour):
    cloth = piece(weave, colour=colour)
    assert cloth.dtype == np.uint8
    assert cloth.shape == ((96, 160, 3) if colour else (96, 160))
    assert np.array_equal(cloth, piece(weave, colour=colour))
    assert not np.array_equal(cloth, piece(weave, colour=colour, seed=1))


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_defect_changes_only_its_mask_which_lies_within_the_box(kind, colour):
    cloth = piece("twill", colour=colour)
    for seed in range(12):
        image = cloth.copy()
        planted = plant(image, kind, np.random.default_rng(seed), within=(30, 10, 100, 70))
        mask, changed = full_mask(planted, image), change(image, cloth)
        assert not changed[~mask].any()
        assert changed[mask].max() >= 15
        assert mask[10:80, 30:130].sum() == mask.sum()
        assert cv2.boundingRect(mask.astype(np.uint8)) == planted.box


@pytest.mark.parametrize("level", [0, 128, 255])
@pytest.mark.parametrize("kind", KINDS)
def test_a_defect_shows_on_tiny_featureless_cloth(kind, level):
    for seed in range(8):
        image = np.full((32, 32), level, np.uint8)
        plant(image, kind, np.random.default_rng(seed))
        assert np.abs(image.astype(int) - level).max() >= 4


@pytest.mark.parametrize("kind", KINDS)
def test_strength_deepens_the_same_defect(kind):
    cloth = piece()
    faint, again, plain = cloth.copy(), cloth.copy(), cloth.copy()
    for image, strength in ((faint, 0.4), (again, 0.4), (plain, 1.0)):
        plant(image, kind, np.random.default_rng(3), strength=strength)
    assert np.array_equal(faint, again)
    assert 0 < change(faint, cloth).sum() < change(plain, cloth).sum()


def test_grey_cloth_stored_as_rgb_stays_grey():
    image = np.dstack([piece()] * 3)
    for seed, kind in enumerate(KINDS * 3):
        plant(image, kind, np.random.default_rng(seed))
    assert not np.ptp(image, axis=2).any()


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("moth", {}, "unknown"),
        ("hole", {"strength": 0}, "strength"),
        ("hole", {"within": (90, 0, 90, 9)}, "box"),
    ],
)
def test_bad_requests_are_refused(kind, options, message):
    with pytest.raises(ValueError, match=message):
        plant(piece(), kind, np.random.default_rng(0), **options)


@pytest.mark.parametrize(("background", "level"), [("dark", 14), ("light", 240)])
def test_the_body_lies_between_the_edges(background, level):
    cloth = piece(width=400)
    frame, (x, _, width, _) = photograph(cloth, np.random.default_rng(0), edges=True, background=background)
    assert frame[:, :8].mean() == pytest.approx(level, rel=0.1)
    assert frame[:, -8:].mean() == pytest.approx(level, rel=0.1)
    assert width > 300
    assert change(frame, cloth)[:, x : x + width].max() < 25


def test_a_finder_set_is_repeatable_and_has_a_mask_for_each_defect(tmp_path):
    counts = {"train_good": 2, "train_defective": 1, "test_good": 1, "test_defective": 5}
    for name in "ab":
        style = make_style("plain", 0, colour=False)
        write_finder_set(tmp_path / name, style, seed=4, height=64, width=128, edges=True, **counts)
    files = contents(tmp_path / "a")
    assert files == contents(tmp_path / "b")
    frames = [path for path in files if path.parts[0] != "ground_truth"]
    assert len({path.stem for path in frames}) == 9
    assert set(files) - set(frames) == {
        Path("ground_truth", path.parent.name, f"{path.stem}_mask.png") for path in frames if path.parent.name != "good"
    }


def test_every_nap_grade_comes_in_the_same_colours(tmp_path):
    write_nap_set(tmp_path, seed=0, size=64, train_each=4, test_each=1)

    def hues(grade):
        paths = sorted((tmp_path / "train" / grade).iterdir())
        means = np.array([cv2.imread(str(path)).mean(axis=(0, 1)) for path in paths])
        return means / means.sum(axis=1, keepdims=True)

    assert len(contents(tmp_path)) == 15
    assert hues("sparse_nap") == pytest.approx(hues("good"), abs=0.02)
    assert hues("uneven_nap") == pytest.approx(hues("good"), abs=0.02)
