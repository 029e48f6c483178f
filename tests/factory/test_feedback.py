import shutil
from contextlib import closing

import cv2
import numpy as np
import pytest
from support import frame_of, frame_with, marks, run

from pickglass.config.line import Line
from pickglass.data.layouts import scan
from pickglass.data.splits import assign_splits
from pickglass.factory.regions import Lessons
from pickglass.rolls.reviewing import Decision, Missed, add_missed, decide
from pickglass.runtime.geometry import Box
from pickglass.runtime.images import encode_image
from pickglass.runtime.inspector import Inspector
from pickglass.serving.contents import Contents
from pickglass.serving.station import Opening, Station
from pickglass.serving.styles import Styles
from pickglass.serving.uploads import Pixels, Upload
from pickglass.training.learn import learn

LINE = Line(mm_per_pixel=0.25, candidates=[{"settings": {"cues": ["specks", "shades"]}}])


def pinned_frame(style, seed):
    """Good cloth with the faint dot that a guide pin leaves on every frame."""
    frame, _ = frame_of(style, seed)
    dot = cv2.circle(np.zeros(frame.shape, np.uint8), (200 + 7 * (seed % 50), 128), 3, 60, cv2.FILLED)
    return cv2.subtract(frame, dot)


@pytest.fixture
def station(cloth_folder, tmp_path):
    model = learn(cloth_folder, LINE).model
    model.save(tmp_path / "models" / "finder")
    contents = Contents(line="plain", version="1", models=[model.stamp])
    with closing(Station(Styles.of_bento(contents, tmp_path, tmp_path / "shelf"), tmp_path / "data")) as running:
        yield running


def inspected(station, roll, frames):
    station.open_roll(Opening(id=roll, mm_per_pixel=0.25))
    for number, frame in enumerate(frames):
        station.take_frame(roll, Upload(encode_image(frame), "frame", Pixels()), number, None)
    return station.records.report(roll).defects


def test_a_harmless_mark_stops_raising_alarms_and_confirmed_defects_are_still_found(
    station, style, cloth_folder, tmp_path
):
    holes = [frame_with("hole", style, seed) for seed in range(4)]
    for roll in range(2):
        alarms = inspected(station, f"pins {roll}", [pinned_frame(style, 100 + 10 * roll + seed) for seed in range(8)])
        assert len(alarms) == 8
        for alarm in alarms:
            decide(station.records, f"pins {roll}", alarm.id, Decision(action="reject"))
        for hole in inspected(station, f"holes {roll}", [frame for frame, _ in holes[roll::2]]):
            decide(station.records, f"holes {roll}", hole.id, Decision(action="rename", label="hole"))
    # One folder of good cloth, with no splits of its own.
    shutil.copytree(cloth_folder / "train" / "good", tmp_path / "photographs")
    run(tmp_path, "pickglass", "init", workspace := tmp_path / "mill")
    run(workspace, "pickglass", "line", "add", "plain", tmp_path / "photographs", "--mm-per-pixel", 0.25)

    said = run(workspace, "pickglass", "feedback", station.records.database.path)
    assert "plain: 16 good and 4 labelled regions of 4 rolls" in said
    assert "data/plain.dvc" in run(workspace, "git", "diff", "--stat", "data")
    samples, _ = scan(data := workspace / "data" / "plain")
    assign_splits(samples, {"validation": 0.3, "test": 0.2}, earlier={})
    assert {(s.source.rpartition("-")[0], s.split, s.label) for s in samples if s.from_floor} == {
        ("pins-0", "validation", "good"),
        ("pins-1", "train", "good"),
        ("holes-0", "validation", "hole"),
        ("holes-1", "train", "hole"),
    }

    taught = Inspector(learn(data, LINE).model)
    assert [taught.inspect(pinned_frame(style, seed)).verdict for seed in range(200, 210)] == ["pass"] * 10
    assert all(marks(taught.inspect(frame), box) for frame, box in holes)

    run(workspace, "sh", "-c", said.partition("Undo:")[2].splitlines()[0])
    assert len(scan(data)[0]) == 14 and not run(workspace, "git", "diff", "--stat", "data")


def test_a_missed_defect_becomes_a_label_and_an_unreviewed_alarm_teaches_nothing(station, style):
    crowded = frame_of(style, 1)[0]
    for x in (300, 380):
        crowded[100:112, x : x + 12] //= 3
    first, _ = inspected(station, "r", [crowded, frame_of(style, 2)[0]])
    decide(station.records, "r", first.id, Decision(action="reject"))
    missed = Missed(along_m=0.089, across_mm=60, length_mm=5, width_mm=10, label="slub")
    add_missed(station.records, "r", missed, lambda number: station.picture("r", number))

    lessons = Lessons(station.records, station.records.roll("r"), 0.25)
    ((_, pixels, regions),) = lessons
    assert (pixels.shape, lessons.left_out) == ((256, 256), 1)
    assert [(region.box, region.label) for region in regions] == [(Box(108, 100, 40, 20), "slub")]
