"""Opening memory.sqlite. Each use has its own connection, so threads and processes can share it."""

import os
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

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
    "builds (name TEXT PRIMARY KEY)",
)
_CHECKED = ("examples", "encodings", "terms")  # the tables whose rows have a checksum
# The application id is "knt" and then the schema's version. In the first schema it was zero.
_FAMILY, _SCHEMA = 0x6B6E74, 2
_INDEX = "by_position ON examples (build, kind, position)"


def has_table(connection: sqlite3.Connection, name: str) -> bool:
    """A file of an earlier format gains the later tables only when it is first written to."""
    return bool(connection.execute(f"PRAGMA table_info({name})").fetchall())


def checksum(*values: object) -> int:
    parts = (value if isinstance(value, bytes) else str(value).encode() for value in values)
    return zlib.crc32(b"\xff".join(parts))


def checked_rows(
    connection: sqlite3.Connection, columns: str, table: str, rest: str, *values: object
) -> list[tuple[Any, ...]]:
    """Select each row's id and then `columns`, which are what its checksum is of."""
    stored = "checksum" if _has_checksums(connection, table) else "NULL"
    query = f"SELECT {stored}, id, {columns} FROM {table} {rest}"
    rows = connection.execute(query, values).fetchall()
    for own, id_, *contents in rows:
        if own is not None and own != checksum(*contents):
            raise sqlite3.DatabaseError(f"row {id_} of its {table} has changed")
    return [row[1:] for row in rows]


def _has_checksums(connection: sqlite3.Connection, table: str) -> bool:
    return any(row[1] == "checksum" for row in connection.execute(f"PRAGMA table_info({table})"))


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

    def check_size(self) -> None:
        """SQLite notices that pages are missing, but not that the last is cut short."""
        if not self.path.is_file():
            raise ModelError(f"{self.path} is missing. Copy the whole folder again.")
        with self.reading() as connection:
            connection.execute("BEGIN")  # no writer changes the size once reading has begun
            connection.execute("SELECT 1 FROM examples LIMIT 1").fetchall()
            if self.path.stat().st_size % connection.execute("PRAGMA page_size").fetchone()[0]:
                raise sqlite3.DatabaseError("it has been cut short")

    def check_pages(self) -> None:
        with self.reading() as connection:
            if connection.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
                raise sqlite3.DatabaseError("it is damaged")

    def is_ours(self) -> bool:
        """Whether it is a model's, or as blank as one that is about to be."""
        with suppress(ModelError), self.reading() as connection:
            is_blank = not connection.execute("SELECT 1 FROM sqlite_master").fetchall()
            return is_blank or bool(connection.execute("PRAGMA application_id").fetchone()[0])
        return False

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
            if not connection.execute("PRAGMA application_id").fetchone()[0]:
                _upgrade(connection)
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
                self._check_schema(connection)
                connection.create_function("checksum", -1, checksum)
                yield connection
        except sqlite3.Error as error:
            is_damaged = type(error) is sqlite3.DatabaseError
            fix = " Restore it from a copy." * is_damaged
            raise ModelError(f"{self.path} {failure}: {error}.{fix}") from error
        except UnicodeDecodeError as error:  # SQLite's own message quotes the damage
            raise ModelError(f"{self.path} is damaged. Restore it from a copy.") from error

    def _check_schema(self, connection: sqlite3.Connection) -> None:
        family, schema = divmod(connection.execute("PRAGMA application_id").fetchone()[0], 256)
        if (family, schema) != (0, 0) and family != _FAMILY:
            raise sqlite3.DatabaseError("it is another program's database")
        if schema > _SCHEMA:
            raise ModelError(f"{self.path} was written by a newer kintag. Upgrade kintag.")


def _upgrade(connection: sqlite3.Connection) -> None:
    """From a blank file, or one of the first schema, whose rows stay without checksums."""
    for table in _TABLES:
        connection.execute(f"CREATE TABLE IF NOT EXISTS {table}")
    for table in _CHECKED:
        connection.execute(f"ALTER TABLE {table} ADD COLUMN checksum INTEGER")
    connection.execute(f"CREATE UNIQUE INDEX IF NOT EXISTS {_INDEX}")
    connection.execute(f"PRAGMA application_id = {_FAMILY << 8 | _SCHEMA}")
