import csv
import io
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from rolls.builders import header_of

from pickglass.config.factory import Storage
from pickglass.errors import PickglassError
from pickglass.rolls.database import copy_records
from pickglass.rolls.errors import ConflictError, StorageError
from pickglass.rolls.pages import as_csv, as_html
from pickglass.rolls.records import Arrival, Records
from pickglass.rolls.reviewing import Decision, Missed, add_missed, decide
from pickglass.rolls.roll import Closing, Frame, Mark, now
from pickglass.rolls.sighting import MOST_MARKS_A_ROLL, Sighting, uninspected
from pickglass.runtime.geometry import Box

GOOD = Sighting(Frame(rows=1000, columns=1600, left=50, right=1550))
STAINED = GOOD._replace(marks=((Mark(0, 0, Box(250, 100, 100, 20), "stain", 3), b"crop"),))


@pytest.fixture
def records(tmp_path):
    with closing(Records(tmp_path / "records.sqlite", Storage(max_frames_mb=0.35))) as opened:
        opened.open_roll(header_of())
        yield opened


def add(records, digest, sighting=GOOD, roll="r1", size=10, **place):
    return records.add_frame(roll, Arrival(digest, **place), sighting, lambda: bytes(size))


def test_a_resent_frame_counts_once(records):
    assert [add(records, digest) for digest in (1, 1, 2)] == [(0, False), (0, True), (1, False)]
    assert [add(records, 3, STAINED, number=2) for _ in range(2)] == [(2, False), (2, True)]
    assert [add(records, 4, along_mm=3000.0) for _ in range(2)] == [(3, False), (3, True)]
    with pytest.raises(ConflictError, match="already has another frame"):
        add(records, 5, number=2)
    report = records.report("r1")
    assert (report.length_m, report.uninspected_m, len(report.defects)) == (4, 0, 1)


def test_an_unreadable_frame_may_be_sent_again_whole(records):
    add(records, 1)
    add(records, 2, uninspected("damaged"))
    assert (records.report("r1").uninspected_m, records.report("r1").uninspected[0].cause) == (1, "damaged")
    add(records, 3, number=1)
    assert records.report("r1").verdict == "pass"


def test_closing_freezes_the_report_and_later_changes_are_named_revisions(records):
    add(records, 1, STAINED)
    closed = records.close_roll("r1", Closing())
    assert records.close_roll("r1", Closing(length_m=99)) == closed
    for refused in (lambda: add(records, 2), lambda: records.open_roll(header_of())):
        with pytest.raises(ConflictError, match="closed"):
            refused()
    with pytest.raises(PickglassError, match="needs the name"):
        decide(records, "r1", 1, Decision(action="reject"))
    decide(records, "r1", 1, Decision(action="reject", by="qa", note="lint"))
    missed = Missed(along_m=0.5, across_mm=700, length_mm=75, width_mm=3, by="qa")
    latest = add_missed(records, "r1", missed, lambda _: None)
    assert [records.report("r1", revision).points for revision in range(3)] == [2, 0, 1]
    assert (records.report("r1", 0), records.report("r1")) == (closed, latest)
    assert [(review.revision, review.by) for review in latest.reviews] == [(1, "qa"), (2, "qa")]
    assert (latest.defects[0].found_as, records.crop("r1", 1)) == ("stain", b"crop")
    assert (latest.defects[1].along_m, latest.defects[1].across_mm, latest.defects[1].found_as) == (0.5, 700, None)
    with pytest.raises(sqlite3.IntegrityError, match="never changed"):
        records.database.connection.execute("UPDATE reports SET report = ''")


def test_kept_frames_stay_under_the_cap_and_reviewed_ones_go_last(records):
    add(records, 0, STAINED, size=100_000)
    decide(records, "r1", 1, Decision(action="reject"))
    for number in range(1, 8):
        add(records, number, STAINED, size=100_000)
    assert [number for number in range(8) if records.picture("r1", number)] == [0, 6, 7]
    assert all(records.crop("r1", mark) for mark in range(1, 9))


def test_a_roll_past_its_limit_of_marks_still_fails_its_frames():
    ((mark, crop),) = STAINED.within_limit(MOST_MARKS_A_ROLL).marks
    assert (mark.label, mark.box.width, crop) == ("whole_frame", 1500, None)


def test_only_closed_rolls_past_their_retention_are_deleted(records):
    for roll, days in (("old", 731), ("young", 729)):
        records.open_roll(header_of(roll))
        add(records, 1, STAINED, roll)
        records.close_roll(roll, Closing(at=now() - timedelta(days=days)))
    assert [roll["id"] for roll in records.rolls()] == ["young", "r1"]
    assert (records.crop("old", 1), records.picture("old", 0)) == (None, None)


def test_a_full_disk_is_named_and_damages_nothing(records, tmp_path):
    add(records, 1)
    records.database.connection.execute("PRAGMA max_page_count = 1")
    with pytest.raises(StorageError, match="is full"):
        add(records, 2, STAINED, size=100_000)
    assert (records.report("r1").frames, records.report("r1").defects) == (1, [])
    records.database.connection.execute("PRAGMA max_page_count = 100000")
    assert add(records, 2, STAINED, size=100_000) == (1, False)
    assert copy_records(records.database.path, tmp_path / "backup") == 1


def test_files_that_are_not_records_of_this_format_are_refused(records, tmp_path):
    (tmp_path / "text").write_text("rolls" * 100)
    copy_records(records.database.path, tmp_path / "whole")
    (tmp_path / "cut").write_bytes((tmp_path / "whole").read_bytes()[:9000])
    records.database.connection.execute("PRAGMA user_version = 2")
    for name, cause in {"text": "not a database", "cut": "malformed", "records.sqlite": "format 2"}.items():
        with pytest.raises(StorageError, match=f"{name} .*{cause}"):
            copy_records(tmp_path / name, tmp_path / "copy")
    assert not (tmp_path / "copy").exists()


def test_text_from_users_stays_text(records):
    add(records, 1, STAINED)
    add(records, 2, uninspected("=cmd|<script>.png is damaged"))
    report = decide(records, "r1", 1, Decision(action="confirm", by="<img src=x>"))
    page = as_html(report, lambda mark: records.crop("r1", mark))
    assert "<script>" not in page and "<img src=x>" not in page and "&lt;img src=x&gt;" in page
    rows = list(csv.DictReader(io.StringIO(as_csv(report))))
    assert [row["row"] for row in rows] == ["roll", "defect", "uninspected"]
    assert rows[2]["detail"].startswith("'=cmd")
    assert records.rolls("' OR 1 --") == records.rolls("%") == []
