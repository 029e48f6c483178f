"""Whole frames kept in the records, within a cap: to learn from, and to try a new model on."""

from enum import IntEnum
from sqlite3 import Connection

GOOD_FRAMES_A_STYLE = 24


class Worth(IntEnum):
    """At the cap the least worth goes first, and the oldest of those."""

    ALARM = 0
    GOOD = 1
    REVIEWED = 2


_DROP = "DELETE FROM pictures WHERE roll = ? AND frame = ?"
_GOOD_OF_STYLE = f"""
SELECT roll, frame FROM kept JOIN rolls ON id = roll WHERE worth = {Worth.GOOD} AND style = ? ORDER BY kept.rowid DESC
"""


def keep(sql: Connection, roll: str, frame: int, content: bytes, worth: Worth, cap_bytes: float) -> None:
    sql.execute(_DROP, (roll, frame))
    sql.execute("INSERT INTO pictures VALUES (?, ?, ?)", (roll, frame, content))
    sql.execute("INSERT INTO kept VALUES (?, ?, ?, ?)", (roll, frame, worth, len(content)))
    if worth == Worth.GOOD:
        (style,) = sql.execute("SELECT style FROM rolls WHERE id = ?", (roll,)).fetchone()
        sql.executemany(_DROP, good_frames(sql, style)[GOOD_FRAMES_A_STYLE:])
    excess = sql.execute("SELECT total(bytes) FROM kept").fetchone()[0] - cap_bytes
    while excess > 0:
        *oldest, size = sql.execute("SELECT roll, frame, bytes FROM kept ORDER BY worth, rowid LIMIT 1").fetchone()
        sql.execute(_DROP, oldest)
        excess -= size


def note_reviewed(sql: Connection, roll: str, frames: set[int]) -> None:
    rows = [(Worth.REVIEWED, roll, frame) for frame in frames]
    sql.executemany("UPDATE kept SET worth = ? WHERE roll = ? AND frame = ?", rows)


def good_frames(sql: Connection, style: str) -> list[tuple[str, int]]:
    """The roll and number of each, newest first."""
    return sql.execute(_GOOD_OF_STYLE, (style,)).fetchall()
