"""A machine's rolls, frames, reviews and frozen reports."""

import json
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from sqlite3 import Connection
from typing import Any, NamedTuple

from pickglass.config.factory import Storage
from pickglass.errors import PickglassError
from pickglass.rolls import pictures
from pickglass.rolls.database import Database
from pickglass.rolls.errors import ConflictError, NotFoundError
from pickglass.rolls.pictures import Worth
from pickglass.rolls.report import Report, report_of
from pickglass.rolls.roll import MOST_FRAMES, Closing, Frame, Header, Mark, Review, Roll, now
from pickglass.rolls.sighting import Sighting
from pickglass.runtime.geometry import Box

SUMMARY = {"verdict", "provisional", "length_m", "points", "points_per_100", "area_unit", "revision"}
GOOD_FRAME_EVERY = 100
# A flush can cost as much as inspecting a small frame, so frames share one. A power cut may lose the last few.
FLUSH_SECONDS = 1


class Arrival(NamedTuple):
    """How a client identified a frame. With no number or place, it follows the last."""

    digest: int
    number: int | None = None
    along_mm: float | None = None


class Records:
    def __init__(self, path: Path, storage: Storage | None = None, *, create: bool = True) -> None:
        self.database, self.storage = Database(path, create=create), storage or Storage()
        self._flushed = 0.0

    def close(self) -> None:
        self.database.close()

    def open_roll(self, header: Header) -> None:
        """Opening a roll again in the same way is a resend, and changes nothing."""
        given = {"style", "camera", "stated_width_mm", "grading"}
        with self.database.writing() as sql:
            expired = now() - timedelta(days=self.storage.keep_rolls_days)
            sql.execute("DELETE FROM rolls WHERE closed_at < ?", (expired.isoformat(),))
            insert = "INSERT OR IGNORE INTO rolls (id, style, header) VALUES (?, ?, ?)"
            sql.execute(insert, (header.id, header.style, header.model_dump_json()))
            stored, closing = _head(sql, header.id)
            if closing or stored.model_dump(include=given) != header.model_dump(include=given):
                raise ConflictError(f"roll {header.id} is {'closed' if closing else 'open with other settings'}")

    def header(self, roll: str) -> Header:
        with self.database.reading() as sql:
            return _head(sql, roll)[0]

    def add_frame(self, roll: str, arrival: Arrival, seen: Sighting, picture: Callable[[], bytes]) -> tuple[int, bool]:
        """The frame's number, and whether it was already on record."""
        if flush := time.monotonic() > self._flushed + FLUSH_SECONDS:
            self._flushed = time.monotonic()
        with self.database.writing(flush=flush) as sql:
            number, resent = _number_for(sql, roll, arrival)
            if resent:
                return number, True
            if sql.execute("SELECT closing FROM rolls WHERE id = ?", (roll,)).fetchone()[0]:
                raise ConflictError(f"roll {roll} is closed, and takes no more frames")
            frame = seen.frame._replace(number=number, along_mm=arrival.along_mm)
            sql.execute("REPLACE INTO frames VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (roll, *frame, arrival.digest))
            if seen.marks:
                last = sql.execute("SELECT max(id) FROM marks WHERE roll = ?", (roll,)).fetchone()[0] or 0
                for mark_id, (mark, crop) in enumerate(seen.within_limit(last).marks, last + 1):
                    insert_mark(sql, roll, mark._replace(id=mark_id, frame=number), crop)
                self.keep(sql, roll, number, picture(), Worth.ALARM)
            elif not frame.problem and (number % GOOD_FRAME_EVERY == 0 or number < 4):
                self.keep(sql, roll, number, picture(), Worth.GOOD)
        return number, False

    def keep(self, sql: Connection, roll: str, frame: int, content: bytes, worth: Worth) -> None:
        pictures.keep(sql, roll, frame, content, worth, self.storage.max_frames_mb * 1e6)

    def close_roll(self, roll: str, closing: Closing) -> Report:
        with self.database.writing() as sql:
            if _head(sql, roll)[1] is None:
                update = "UPDATE rolls SET closing = ?, closed_at = ? WHERE id = ?"
                sql.execute(update, (closing.model_dump_json(), closing.at.isoformat(), roll))
                freeze(sql, report_of(load_roll(sql, roll)))
        return self.report(roll)

    def roll(self, roll: str) -> Roll:
        with self.database.reading() as sql:
            return load_roll(sql, roll)

    def report(self, roll: str, revision: int | None = None) -> Report:
        """An open roll's report as it stands. A closed roll's is read, and never worked out again."""
        query = "SELECT report FROM reports WHERE roll = ? AND revision = ifnull(?, revision) ORDER BY revision DESC"
        if frozen := self._one(query, roll, revision):
            return Report.model_validate_json(frozen)
        found = self.roll(roll)
        if revision is not None:
            raise NotFoundError(f"roll {roll} has no revision {revision}")
        return report_of(found)

    def rolls(self, search: str = "", limit: int = 100, offset: int = 0) -> list[dict[str, Any]]:
        """Newest first. The search is for part of an id or a style."""
        query = """SELECT id, style, header, closed_at, summary FROM rolls
            WHERE instr(lower(id || ' ' || style), lower(?)) ORDER BY rowid DESC LIMIT ? OFFSET ?"""
        with self.database.reading() as sql:
            rows = sql.execute(query, (search, limit, offset)).fetchall()
        return [
            {"id": roll, "style": style, "opened_at": json.loads(header)["opened_at"], "closed_at": closed_at}
            | json.loads(summary or "{}")
            for roll, style, header, closed_at, summary in rows
        ]

    def crop(self, roll: str, mark: int) -> bytes | None:
        return self._one("SELECT crop FROM marks WHERE roll = ? AND id = ?", roll, mark)

    def picture(self, roll: str, frame: int) -> bytes | None:
        return self._one("SELECT content FROM pictures WHERE roll = ? AND frame = ?", roll, frame)

    def good_frames(self, style: str) -> list[tuple[str, int]]:
        with self.database.reading() as sql:
            return pictures.good_frames(sql, style)

    def reviewed_rolls(self) -> list[str]:
        with self.database.reading() as sql:
            return [roll for (roll,) in sql.execute("SELECT roll FROM reviews GROUP BY roll ORDER BY min(rowid)")]

    def _one(self, query: str, *values: object) -> Any:
        with self.database.reading() as sql:
            return (sql.execute(f"{query} LIMIT 1", values).fetchone() or [None])[0]


def _head(sql: Connection, roll: str) -> tuple[Header, Closing | None]:
    row = sql.execute("SELECT header, closing FROM rolls WHERE id = ?", (roll,)).fetchone()
    if row is None:
        raise NotFoundError(f"there is no roll '{roll}'")
    return Header.model_validate_json(row[0]), Closing.model_validate_json(row[1]) if row[1] else None


def _number_for(sql: Connection, roll: str, arrival: Arrival) -> tuple[int, bool]:
    select = "SELECT number, along_mm, digest, rows FROM frames WHERE roll = ?"
    last = sql.execute(f"{select} ORDER BY number DESC LIMIT 1", (roll,)).fetchone()
    same = sql.execute(f"{select} AND along_mm = ?", (roll, arrival.along_mm)).fetchone()
    if arrival.number is not None:
        same = same or sql.execute(f"{select} AND number = ?", (roll, arrival.number)).fetchone()
    elif arrival.along_mm is None and last and last[2] == arrival.digest and last[3]:
        same = last
    if same is None:
        number = arrival.number if arrival.number is not None else last[0] + 1 if last else 0
        if number >= MOST_FRAMES:
            raise PickglassError(f"a roll takes {MOST_FRAMES:,} frames at most")
        return number, False
    number, along_mm, digest, rows = same
    in_its_place = arrival.number in (None, number) and arrival.along_mm in (None, along_mm)
    # A frame that could not be decoded may be sent again whole.
    if not in_its_place or (digest != arrival.digest and rows):
        raise ConflictError(f"roll {roll} already has another frame there, as number {number}")
    return number, digest == arrival.digest


def load_roll(sql: Connection, roll: str) -> Roll:
    header, closing = _head(sql, roll)
    frames = "SELECT number, along_mm, rows, columns, cloth_left, cloth_right, problem FROM frames WHERE roll = ?"
    marks = "SELECT id, frame, x, y, width, height, label, score, detail FROM marks WHERE roll = ?"
    reviews = sql.execute("SELECT review FROM reviews WHERE roll = ? ORDER BY rowid", (roll,))
    return Roll(
        header,
        list(map(Frame._make, sql.execute(f"{frames} ORDER BY number", (roll,)))),
        [Mark(row[0], row[1], Box(*row[2:6]), *row[6:]) for row in sql.execute(f"{marks} ORDER BY id", (roll,))],
        [Review.model_validate_json(review) for (review,) in reviews],
        closing,
    )


def insert_mark(sql: Connection, roll: str, mark: Mark, crop: bytes | None) -> None:
    values = (roll, mark.id, mark.frame, *mark.box, mark.label, mark.score, mark.detail, crop)
    sql.execute("INSERT INTO marks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)


def freeze(sql: Connection, report: Report) -> None:
    sql.execute("INSERT INTO reports VALUES (?, ?, ?)", (report.id, report.revision, report.model_dump_json()))
    sql.execute("UPDATE rolls SET summary = ? WHERE id = ?", (report.model_dump_json(include=SUMMARY), report.id))
