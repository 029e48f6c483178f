import subprocess
import sys

import cv2
import numpy as np
import pytest
from support import frame_of, frame_with, marks

from pickglass.config.line import Line
from pickglass.data.synthetic.cloth import make_style
from pickglass.data.synthetic.defects import plant
from pickglass.errors import ImageError
from pickglass.runtime.geometry import Box
from pickglass.runtime.images import as_rgb, find_files, read_image, write_image
from pickglass.runtime.inspector import Inspector
from pickglass.training.learn import learn

KINDS = ["hole", "stain", "broken_end", "missing_pick", "slub"]


@pytest.fixture(scope="module")
def inspector(finder_folder):
    return Inspector.load(finder_folder)


def skewed(frame):
    turn = cv2.getRotationMatrix2D((frame.shape[1] / 2, frame.shape[0] / 2), 2, 1)
    return cv2.warpAffine(frame, turn, frame.shape[::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)[
        16:-16
    ]


DRIFTS = {
    "none": lambda frame: frame,
    "darker": lambda frame: cv2.convertScaleAbs(frame, alpha=0.8),
    "brighter": lambda frame: cv2.convertScaleAbs(frame, alpha=1.2),
    "gradient": lambda frame: (frame * np.linspace(0.7, 1.1, frame.shape[1])).clip(0, 255).astype(np.uint8),
    "skew": skewed,
    "edge moved": lambda frame: cv2.copyMakeBorder(frame, 0, 0, 90, 0, cv2.BORDER_REPLICATE),
    "stored as colour": as_rgb,
}


@pytest.mark.parametrize("drift", DRIFTS)
def test_good_cloth_passes_and_defects_fail_as_the_camera_drifts(inspector, style, drift):
    for seed, kind in enumerate(KINDS):
        assert inspector.inspect(DRIFTS[drift](frame_of(style, seed, height=288)[0])).verdict == "pass"
        assert inspector.inspect(DRIFTS[drift](frame_with(kind, style, seed, height=288)[0])).defects


@pytest.mark.parametrize("kind", KINDS)
def test_a_defect_is_boxed_where_it_lies_with_its_size(inspector, style, kind):
    frame, box = frame_with(kind, style, 7)
    result = inspector.inspect(frame)
    assert result.verdict == "fail" and marks(result, box)
    defect = result.defects[0]
    assert defect.size_mm == (defect.box.width / 4, defect.box.height / 4)
    assert defect.box.within(box.grown(24)) == defect.box


def test_a_frame_with_no_cloth_is_not_a_pass(inspector):
    assert inspector.inspect(np.full((256, 768), 255, np.uint8)).verdict == "no_cloth"
    noise = np.random.default_rng(0).normal(20, 1.5, (256, 768)).astype(np.uint8)
    assert inspector.inspect(noise).verdict != "pass"


def test_cloth_that_is_mostly_hidden_is_not_a_pass(inspector, style):
    frame, _ = frame_of(style, 0)
    frame[:, 300:] = 10
    assert [finding.reason for finding in inspector.inspect(frame).findings] == ["cloth_missing"]


@pytest.mark.parametrize("weave", ["twill", "check", "fleece"])
def test_the_wrong_cloth_fails_as_a_whole(inspector, weave):
    result = inspector.inspect(frame_of(make_style(weave, 5, colour=False), 0)[0])
    assert result.verdict == "fail" and [finding.reason for finding in result.findings] == ["unlike_good_cloth"]


def test_a_finding_adds_no_box_and_local_defects_are_still_reported(inspector, style):
    frame, box = frame_with("hole", style, 3)
    plain, soaked = inspector.inspect(frame), inspector.inspect(cv2.convertScaleAbs(frame, alpha=0.3))
    assert soaked.findings and not plain.findings
    assert len(soaked.defects) == len(plain.defects) and marks(soaked, box)


def test_a_defect_across_a_tile_border_is_one_defect_and_no_border_shows(inspector, style):
    frame, _ = frame_of(style, 0, 1536, 1600, edges=False)
    heat = inspector.inspect(frame).heat.values
    # Cutting 256 px off moves the tiles' borders to other cloth.
    shifted = inspector.inspect(frame[256:, 256:]).heat.values
    difference = np.abs(heat[128:, 128:] - shifted)[40:-40, 40:-40]
    assert max(difference.mean(axis=0).max(), difference.mean(axis=1).max()) < 0.02
    plant(frame, "hole", np.random.default_rng(0), strength=1.5, within=Box(770, 738, 60, 60))
    cv2.line(frame, (700, 700), (900, 840), 30, 3)
    assert len(inspector.inspect(frame).defects) == 1


def test_a_tall_skewed_frame_is_inspected_up_to_its_slanting_edges(inspector, style):
    frame = skewed(frame_of(style, 0, 2000, 1000)[0])
    good = inspector.inspect(frame)
    assert good.verdict == "pass"
    # The left edge leans in towards the bottom, so the top corner lies outside any one rectangle of cloth.
    plant(frame, "hole", np.random.default_rng(0), strength=1.5, within=(corner := Box(good.cloth.x + 16, 40, 36, 36)))
    cv2.line(frame, (500, 200), (500, 1800), 30, 3)
    result = inspector.inspect(frame)
    assert len(result.defects) == 2 and marks(result, corner)


def test_a_stain_of_the_same_brightness_is_found_by_its_colour(tmp_path):
    style = make_style("twill", 2, colour=True)
    for seed in range(8):
        write_image(tmp_path / f"{seed}.png", frame_of(style, seed)[0])
    inspector = Inspector(learn(tmp_path, Line(candidates=[{"settings": {"cues": ["specks", "tints"]}}])).model)
    frame, _ = frame_of(style, 50)
    assert inspector.inspect(frame).verdict == "pass"
    box = Box(300, 100, 50, 40)
    frame[box.slices] = (frame[box.slices] + np.array([16, -8, -1])).clip(0, 255)
    assert marks(inspector.inspect(frame), box)


def test_defects_among_the_good_training_images_do_not_blind_it(style, tmp_path):
    for seed in range(10):
        frame = frame_with(KINDS[seed % 2 * 3], style, seed)[0] if seed in (1, 2) else frame_of(style, seed)[0]
        write_image(tmp_path / ("valid" if seed < 4 else "train") / f"{seed}.png", frame)
    model = learn(tmp_path, Line(candidates=[{"settings": {"cues": ["specks", "shades"]}}])).model
    assert sorted(model.card.calibration.suspects) == ["valid/1.png", "valid/2.png"]
    for kind in ("hole", "stain", "slub"):
        frame, box = frame_with(kind, style, 20)
        assert marks(Inspector(model).inspect(frame), box)


def test_both_engines_give_the_same_result(finder_folder, cloth_folder, monkeypatch):
    results = []
    for engine in ("openvino", "onnxruntime"):
        monkeypatch.setenv("PICKGLASS_ENGINE", engine)
        inspector = Inspector.load(finder_folder)
        results.append([inspector.inspect(read_image(path)) for path in find_files(cloth_folder / "test")])
    for first, second in zip(*results, strict=True):
        assert (first.verdict, len(first.defects)) == (second.verdict, len(second.defects))
        # The engines round 8-bit sums differently.
        np.testing.assert_allclose(first.heat.values, second.heat.values, atol=0.01, rtol=0.05)


def test_pixels_of_the_wrong_kind_are_refused(inspector):
    with pytest.raises(ImageError, match="8-bit"):
        inspector.inspect(np.zeros((64, 64), np.float32))


def test_inspecting_imports_no_training_tool(finder_folder, cloth_folder):
    program = (
        "import sys, pathlib; from pickglass.runtime.inspector import Inspector;"
        "from pickglass.runtime.images import read_image;"
        "Inspector.load(sys.argv[1]).inspect(read_image(pathlib.Path(sys.argv[2])));"
        "print(sorted({'torch', 'mlflow', 'ray', 'dvc', 'great_expectations', 'pandas'} & set(sys.modules)))"
    )
    image = find_files(cloth_folder / "test")[0]
    assert subprocess.check_output([sys.executable, "-c", program, finder_folder, image], text=True) == "[]\n"
