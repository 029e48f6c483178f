import cv2
import numpy as np
import pytest
import torch
from support import frame_of, frame_with, marks

from pickglass.config.line import Line
from pickglass.data.synthetic.cloth import make_style
from pickglass.data.synthetic.weaves import break_rhythm
from pickglass.runtime.cues import ZERO, Cues, as_cells, quarters_as_map
from pickglass.runtime.geometry import Box
from pickglass.runtime.images import find_files, read_image, write_image
from pickglass.runtime.inspector import Inspector
from pickglass.training.learn import learn


def test_cells_hold_each_square_of_pixels_and_quarters_unfold_as_torch_does():
    grey = np.random.default_rng(0).integers(256, size=(16, 24), dtype=np.uint8)
    cells = as_cells(grey, grey, np.ones((8, 12), np.float32))
    assert cells.shape == (5, 7, 20)
    assert np.array_equal(cells[1, 2, :16], grey[2:6, 6:10].ravel()) and (cells[1, 2, 16:] > ZERO).all()
    quarters = torch.randint(256, (1, 4, 3, 5), dtype=torch.uint8)
    unfolded = quarters_as_map(quarters[0].permute(1, 2, 0).contiguous().numpy())
    assert np.array_equal(unfolded, torch.pixel_shuffle(quarters, 2)[0, 0])


@pytest.mark.parametrize("weave", ["plain", "twill", "fleece"])
def test_the_speck_filter_finds_a_small_spot_on_a_weave_that_it_never_saw(weave):
    frame, _ = frame_of(make_style(weave, 3, colour=False), 0, edges=False)
    frame[100:105, 300:305] //= 2
    scores = Cues(frame).specks()
    assert np.abs(np.subtract(np.unravel_index(scores.argmax(), scores.shape), (51, 151))).max() <= 1


def test_the_network_sees_a_lost_pick_that_leaves_the_brightness_alone(finder_folder, style):
    inspector, rng, found = Inspector.load(finder_folder), np.random.default_rng(0), []
    while len(found) < 8:
        frame, _ = frame_of(style, len(found), edges=False)
        if (mask := break_rhythm(frame, rng)).any():
            heat = inspector.inspect(frame).heat.over(Box(0, 0, *frame.shape[::-1]))
            found.append(
                heat[mask].mean() > np.quantile(heat[cv2.dilate(mask.astype("u1"), np.ones((49, 49))) == 0], 0.99)
            )
    assert sum(found) >= 6


def test_a_dearer_cue_is_dropped_unless_it_earns_its_cost(cloth_folder):
    def kept(tolerance):
        line = Line(candidates=[{"settings": {"cues": ["specks", "shades"], "tolerance": tolerance}}])
        return list(learn(cloth_folder, line).model.card.head_settings["cues"])

    assert (kept(0), kept(1)) == (["specks", "shades"], ["specks"])


def test_unmarked_defects_in_the_training_images_do_not_blind_the_network(style, tmp_path):
    for seed in range(10):
        frame = frame_with("broken_end", style, seed)[0] if seed in (1, 7) else frame_of(style, seed)[0]
        write_image(tmp_path / ("valid" if seed < 3 else "train") / f"{seed}.png", frame)
    inspector = Inspector(learn(tmp_path, Line(candidates=[{"settings": {"steps": 500}}])).model)
    for seed in range(20, 24):
        frame, box = frame_with("broken_end", style, seed)
        assert marks(inspector.inspect(frame), box)


def test_int8_and_fp32_give_the_same_verdicts(finder_folder, cloth_folder):
    line = Line(mm_per_pixel=0.25, candidates=[{"settings": {"steps": 500, "int8": False}}])
    exact, quick = Inspector(learn(cloth_folder, line).model), Inspector.load(finder_folder)
    assert exact.finder.files != quick.finder.files
    for frame in map(read_image, find_files(cloth_folder / "test")):
        first, second = exact.inspect(frame), quick.inspect(frame)
        assert first.verdict == second.verdict and first.score == pytest.approx(second.score, rel=0.1)
