import json
import shutil

import numpy as np
import pytest
from support import deepened, frame_of, run

from pickglass.runtime.images import read_image, write_image
from pickglass.runtime.model import Model

QUICK = ("--set", "cues=[specks, shades]")


def test_learn_never_reads_a_test_folder(cloth_folder, tmp_path):
    data = shutil.copytree(cloth_folder, tmp_path / "data")
    (data / "test/good/broken.png").write_text("not an image")
    assert "held-out good cloth" in run(tmp_path, "pickglass", "learn", data, "--out", "whole", *QUICK)
    run(tmp_path, "pickglass", "learn", data / "train/good", "--out", "part", *QUICK)
    assert Model.load(tmp_path / "whole").id == Model.load(tmp_path / "part").id
    assert "test folder" in run(tmp_path, "pickglass", "learn", data / "test/good", "--out", "x", fails=True)


def test_inspect_reports_every_file_and_fails_on_an_unreadable_one(finder_folder, cloth_folder, tmp_path):
    images = shutil.copytree(cloth_folder / "test", tmp_path / "images")
    (images / "good/broken.png").write_text("not an image")
    outputs = ("--json", "out/results.json", "--maps", "maps", "--overlays", "overlays")
    assert "broken.png is not" in run(tmp_path, "pickglass", "inspect", finder_folder, "images", *outputs, fails=True)
    records = json.loads((tmp_path / "out/results.json").read_text())
    assert sorted(record["verdict"] for record in records) == ["fail"] * 5 + ["pass"] * 4 + ["unreadable"]
    hole = next(record for record in records if "hole" in record["image"])
    heat, (x, y, width, height) = np.load(tmp_path / hole["map"]), hole["defects"][0]["box"]
    assert heat[y : y + height, x : x + width].max() == heat.max() > 1
    assert read_image(tmp_path / hole["overlay"]).shape == (256, 768, 3)


@pytest.mark.parametrize(("dimming", "bits", "verdicts"), [(1, 12, ["pass", "fail"]), (5, None, ["fail", "pass"])])
def test_the_training_files_settle_how_bright_a_12_bit_frame_is(style, tmp_path, dimming, bits, verdicts):
    for seed in range(10):
        frame = frame_of(style, seed, edges=False)[0] // dimming
        write_image(tmp_path / f"good/{seed}.png", deepened(frame, bits) if bits else frame)
    fresh = frame_of(style, 10, edges=False)[0]
    write_image(tmp_path / "frames/bright.png", deepened(fresh, 12) if bits else fresh)
    write_image(tmp_path / "frames/dark.png", deepened(fresh // 5, 12))
    run(tmp_path, "pickglass", "learn", "good", "--out", "model", *QUICK)
    run(tmp_path, "pickglass", "inspect", "model", "frames", "--json", "results.json")
    assert [record["verdict"] for record in json.loads((tmp_path / "results.json").read_text())] == verdicts


def test_stated_bits_let_dark_deep_files_teach_a_model_for_eight_bit_frames(style, tmp_path):
    for seed in range(10):
        write_image(tmp_path / f"good/{seed}.png", deepened(frame_of(style, seed, edges=False)[0] // 5, 12))
    write_image(tmp_path / "frame.png", frame_of(style, 10, edges=False)[0] // 5)
    run(tmp_path, "pickglass", "learn", "good", "--out", "model", "--set", "preprocess.bits=12", *QUICK)
    assert "1 pass" in run(tmp_path, "pickglass", "inspect", "model", "frame.png")


def test_learn_refuses_a_mask_that_fits_no_image_unless_a_folder_says_they_are_good(cloth_folder, tmp_path):
    shutil.copytree(cloth_folder / "train/good", tmp_path / "data/images")
    write_image(tmp_path / "data/masks/0001_seg.png", np.ones((256, 768), np.uint8))
    assert "masks/0001_seg.png" in run(tmp_path, "pickglass", "learn", "data", "--out", "m", *QUICK, fails=True)
    # Such as the masks of a test folder that was taken away.
    (tmp_path / "data/images").rename(tmp_path / "data/good")
    assert "Wrote" in run(tmp_path, "pickglass", "learn", "data", "--out", "m", *QUICK)


def test_mistakes_get_one_clear_line(tmp_path):
    assert "did you mean 'steps'" in run(
        tmp_path, "pickglass", "learn", ".", "--out", "m", "--set", "step=1", fails=True
    )
    assert "has no PNG" in run(tmp_path, "pickglass", "learn", ".", "--out", "m", fails=True)
    assert "not a model folder" in run(tmp_path, "pickglass", "inspect", ".", ".", fails=True)
    assert "not in a workspace" in run(tmp_path, "pickglass", "status", fails=True)
