import json
import threading
import time
from pathlib import Path

import cv2
import pytest
from rolls.builders import cloth_frames
from support import run
from typer.testing import CliRunner

from pickglass.cli import app
from pickglass.errors import PickglassError
from pickglass.rolls.sources import frame_numbers
from pickglass.runtime.images import encode_image, write_image

# A spot in the second frame, and a line from the ninth frame to the eleventh.
BOXES = [(300, 356, 24, 24), (500, 2200, 5, 500)]


@pytest.fixture(scope="module")
def frames(style):
    return cloth_frames(style, 12, BOXES)


def write(folder, frames):
    for number, frame in enumerate(frames, 1):
        write_image(folder / f"frame{number}.png", frame)
    return folder


@pytest.fixture
def graded(finder_folder, tmp_path):
    def grade(source, *options, scale=0.25):
        command = ["roll", finder_folder, source, "--mm-per-pixel", scale, "--json", tmp_path / "roll.json", *options]
        CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False)
        return json.loads((tmp_path / "roll.json").read_bytes())

    return grade


def assert_as_planted(report):
    assert (report["length_m"], report["uninspected_m"]) == (pytest.approx(0.768, abs=0.002), 0)
    found = [(d["along_m"] * 1000, d["across_mm"], d["length_mm"]) for d in report["defects"]]
    # The cloth's body starts about 60 px from the frame's side.
    assert found == [pytest.approx((y / 4, (x - 60) / 4, length / 4), abs=8) for x, y, _, length in BOXES]
    assert (report["points"], report["verdict"]) == (3, "fail")


def test_a_folder_is_graded_in_natural_order(finder_folder, frames, tmp_path):
    write(tmp_path / "frames", frames)
    outputs = ["--json", "a.json", "--html", "a.html", "--csv", "a.csv"]
    said = run(tmp_path, "pickglass", "roll", finder_folder, "frames", "--mm-per-pixel", 0.25, *outputs)
    assert_as_planted(json.loads((tmp_path / "a.json").read_bytes()))
    assert "2 defects, 3 points" in said
    assert (tmp_path / "a.html").read_text().count("data:image/jpeg") == 2
    assert len((tmp_path / "a.csv").read_text().splitlines()) == 4


def test_a_missing_damaged_or_blank_frame_is_uninspected(graded, frames, tmp_path):
    folder = write(tmp_path / "frames", [*frames[2:7], frames[7] * 0, frames[11]])
    (folder / "frame2.png").unlink()
    (folder / "frame4.png").write_bytes(encode_image(frames[5])[:5000])
    report = graded(folder)
    assert (report["verdict"], report["length_m"], report["uninspected_m"]) == ("hold", 0.448, 0.192)
    causes = ["no frame came", "frame4.png is truncated or damaged", "no cloth in view"]
    assert [gap["cause"] for gap in report["uninspected"]] == causes
    assert graded(folder, "--no-gaps")["uninspected_m"] == 0.128


def test_a_frame_that_fails_as_a_whole_is_a_full_width_defect(graded, frames, tmp_path):
    report = graded(write(tmp_path / "frames", [frames[2], frames[3] // 6, frames[4]]))
    assert report["points"] == 4
    assert [(d["along_m"], d["length_mm"]) for d in report["defects"] if d["full_width"]] == [(0.064, 64)]


def test_another_scale_is_resampled_or_refused(graded, frames, tmp_path):
    finer = write(
        tmp_path / "frames", [cv2.resize(f, None, fx=2, fy=1.25, interpolation=cv2.INTER_CUBIC) for f in frames]
    )
    report = graded(finer, "--mm-per-pixel-along", 0.2, scale=0.125)
    assert_as_planted(report)
    assert "resampled" in report["notes"][0]
    with pytest.raises(PickglassError, match=r"0\.5 mm a pixel, and the model was trained at 0\.25"):
        graded(finer, scale=0.5)


def test_a_video_is_graded_and_its_lost_end_is_uninspected(graded, frames, tmp_path):
    video = cv2.VideoWriter(str(path := tmp_path / "roll.avi"), cv2.VideoWriter_fourcc(*"FFV1"), 10, (768, 256), False)
    for frame in frames:
        video.write(frame)
    video.release()
    assert_as_planted(graded(path))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert graded(path)["uninspected_m"] >= 0.384


def test_a_watched_folder_waits_for_a_file_that_is_half_written(graded, frames, tmp_path):
    def camera():
        time.sleep(0.8)
        write(tmp_path / "frames", frames)

    write(tmp_path / "frames", frames[:3]).joinpath("frame4.png").write_bytes(encode_image(frames[3])[:999])
    (thread := threading.Thread(target=camera)).start()
    assert_as_planted(graded(tmp_path / "frames", "--watch", "--idle-seconds", 2))
    thread.join()


@pytest.mark.parametrize(
    ("names", "numbers"),
    [
        ("f1 f2 f4", [0, 1, 3]),
        ("f000 f010 f020 f040", [0, 1, 2, 4]),
        ("cam1_8_120533 cam1_9_120571 cam1_11_120660", [0, 1, 3]),
        ("1700000033 1700000067 1700000100", [0, 1, 2]),
        ("a b c", [0, 1, 2]),
        ("only7", [0]),
    ],
)
def test_file_names_that_count_show_missing_frames(names, numbers):
    assert frame_numbers([Path(f"roll 7/{name}.png") for name in names.split()]) == numbers


@pytest.mark.parametrize(
    ("options", "cause"),
    [([], "no images in"), (["--set", "limt=3"], "did you mean 'limit'"), (["--width-mm", "nan"], "stated_width_mm")],
)
def test_mistakes_are_named(graded, tmp_path, options, cause):
    with pytest.raises(PickglassError, match=cause):
        graded(tmp_path, *options)
