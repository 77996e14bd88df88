"""Opening memory.sqlite. Each use has its own connection, so threads and processes can share it."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from kintag.errors import ModelError

_TABLES = (
    """examples (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- never reused
    kind TEXT NOT NULL,
    build TEXT,                            -- the build made from it; NULL for a correction
    position INTEGER,                      -- among that build's examples of its kind
    text TEXT NOT NULL,
    spans TEXT NOT NULL,                   -- JSON: [[start, end, label], ...]
    tokens TEXT,                           -- JSON: [[start, end], ...], if it came split
    outside TEXT,                          -- JSON like tokens if partly labelled, else NULL
    labels TEXT NOT NULL                   -- JSON: the labels that its source annotated
    )""",
    "encodings (id INTEGER, build TEXT, tokens BLOB NOT NULL, PRIMARY KEY (id, build))",
    "terms (id INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT NOT NULL UNIQUE, label TEXT)",
    "forced (text TEXT PRIMARY KEY)",
    "renames (id INTEGER PRIMARY KEY, old TEXT NOT NULL, new TEXT NOT NULL)",
    "dropped (label TEXT PRIMARY KEY)",
)
_INDEX = "by_position ON examples (build, kind, position)"


def has_table(connection: sqlite3.Connection, name: str) -> bool:
    """A file of an earlier format gains the later tables only when it is first written to."""
    return bool(connection.execute(f"PRAGMA table_info({name})").fetchall())


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()

    def stamp(self) -> int | None:
        """Changes when the contents may have."""
        try:
            return self.path.stat().st_mtime_ns
        except OSError:
            return None

    def revision(self) -> int:
        """Counts the changes to terms, labels and corrections, other than adding a correction."""
        with self.reading() as connection:
            return int(connection.execute("PRAGMA user_version").fetchone()[0])

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._open("can't be used") as connection:
            yield connection

    @contextmanager
    def writing(self, *, revises: bool = False) -> Iterator[sqlite3.Connection]:
        """All or nothing, one writer at a time, and on disk once the block has ended."""
        with self._open("can't be written, and is unchanged") as connection:
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("BEGIN IMMEDIATE")
            for table in _TABLES:
                connection.execute(f"CREATE TABLE IF NOT EXISTS {table}")
            connection.execute(f"CREATE UNIQUE INDEX IF NOT EXISTS {_INDEX}")
            yield connection
            if revises:
                (revision,) = connection.execute("PRAGMA user_version").fetchone()
                connection.execute(f"PRAGMA user_version = {revision + 1}")
        # The file system's own clock may not tick between two quick writes.
        with suppress(OSError):
            os.utime(self.path, ns=(time.time_ns(),) * 2)

    def scrub(self) -> None:
        """Rewrite the file. Deleting a row zeroes it, but not copies left where it once lay."""
        with self._open("may still hold traces of the removed text") as connection:
            connection.execute("PRAGMA temp_store = MEMORY")
            connection.execute("VACUUM")

    def copy_to(self, other: "Database") -> None:
        with self.reading() as source, other._open("can't be written") as target:
            source.backup(target)

    @contextmanager
    def _open(self, failure: str) -> Iterator[sqlite3.Connection]:
        # In this mode SQLite falls back to reading alone where the file is write-protected.
        uri = f"{self.path.as_uri()}?mode=rw"
        try:
            with closing(sqlite3.connect(uri, uri=True, timeout=60)) as connection, connection:
                yield connection
        except sqlite3.Error as error:
            raise ModelError(f"{self.path} {failure}: {error}.") from error
