"""The SQLite file of a machine's records: its schema, its transactions and its backups."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pickglass.files import replacing
from pickglass.rolls.errors import StorageError

RECORDS_FILE = "records.sqlite"
FORMAT = 1
APPLICATION_ID = int.from_bytes(b"PKGL")
_OF_ROLL = "roll TEXT NOT NULL REFERENCES rolls ON DELETE CASCADE"
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE rolls (id TEXT PRIMARY KEY, style TEXT, header TEXT, closing TEXT, closed_at TEXT, summary TEXT);
CREATE TABLE frames (
    {_OF_ROLL}, number INTEGER, along_mm REAL, rows INTEGER, columns INTEGER, cloth_left INTEGER, cloth_right INTEGER,
    problem TEXT, digest INTEGER, PRIMARY KEY (roll, number)
) WITHOUT ROWID;
CREATE UNIQUE INDEX frames_by_place ON frames (roll, along_mm) WHERE along_mm IS NOT NULL;
CREATE TABLE marks (
    {_OF_ROLL}, id INTEGER, frame INTEGER, x INTEGER, y INTEGER, width INTEGER, height INTEGER,
    label TEXT, score REAL, detail TEXT, crop BLOB, PRIMARY KEY (roll, id)
);
CREATE TABLE reviews ({_OF_ROLL}, review TEXT);
CREATE INDEX reviews_by_roll ON reviews (roll);
CREATE TABLE reports ({_OF_ROLL}, revision INTEGER, report TEXT, PRIMARY KEY (roll, revision));
CREATE TABLE pictures ({_OF_ROLL}, frame INTEGER, content BLOB, PRIMARY KEY (roll, frame));
CREATE TABLE kept (
    roll TEXT, frame INTEGER, worth INTEGER, bytes INTEGER, PRIMARY KEY (roll, frame),
    FOREIGN KEY (roll, frame) REFERENCES pictures ON DELETE CASCADE
);
CREATE TRIGGER marks_stay BEFORE UPDATE ON marks BEGIN SELECT RAISE(ABORT, 'a finding is never changed'); END;
CREATE TRIGGER reports_stay BEFORE UPDATE ON reports BEGIN SELECT RAISE(ABORT, 'a report is never changed'); END;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            raise StorageError(f"the disk that holds {path} is full or failing; nothing was recorded") from None
        raise StorageError(f"{path} cannot be used as roll records: {error}") from None


class Database:
    """One connection, which threads take in turn."""

    def __init__(self, path: Path, *, create: bool = True) -> None:
        self.path, self._turn = path, threading.Lock()
        if create:
            path.parent.mkdir(parents=True, exist_ok=True)
        elif not path.is_file():
            raise StorageError(f"{path} is not a file of roll records")
        with _naming(path):
            self.connection = sqlite3.connect(path, timeout=10, isolation_level=None, check_same_thread=False)
            if create and not self.connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                self.connection.executescript(SCHEMA)
            if self._pragma("application_id") != APPLICATION_ID:
                raise StorageError(f"{path} is not a file of roll records")
            if (found := self._pragma("user_version")) != FORMAT:
                raise StorageError(f"{path} has record format {found}; upgrade Pickglass to open it")
            self._pragma("foreign_keys = ON")
            if create:
                self._pragma("journal_mode = WAL")
                self._pragma("journal_size_limit = 67108864")

    def _pragma(self, text: str) -> object:
        return (self.connection.execute(f"PRAGMA {text}").fetchone() or [None])[0]

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._turn, _naming(self.path), self.connection:
            self.connection.execute("BEGIN")
            yield self.connection

    @contextmanager
    def writing(self, *, flush: bool = True) -> Iterator[sqlite3.Connection]:
        """All or nothing. It outlives a killed process, and with `flush` a power cut too."""
        with self._turn, _naming(self.path), self.connection:
            self._pragma(f"synchronous = {'FULL' if flush else 'NORMAL'}")
            self.connection.execute("BEGIN IMMEDIATE")
            yield self.connection

    def close(self) -> None:
        self.connection.close()


def copy_records(source: Path, target: Path) -> int:
    """A checked copy in one file, which is safe to make while a service writes. Returns its number of rolls."""
    with closing(Database(source, create=False)) as database, replacing(target) as draft:
        with _naming(source):
            if (state := database.connection.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
                raise StorageError(f"{source} is damaged: {state}")
        with _naming(target), closing(sqlite3.connect(draft)) as copy:
            database.connection.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
            return copy.execute("SELECT count(*) FROM rolls").fetchone()[0]
