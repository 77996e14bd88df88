"""The terms that a user has added to a model. They outlive its builds."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from kintag.memory.database import transaction

_SCHEMA = """
CREATE TABLE IF NOT EXISTS terms (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- higher is newer
    text TEXT NOT NULL UNIQUE,
    label TEXT
)
"""


class Term(NamedTuple):
    text: str
    label: str | None = None


class TermStore:
    def __init__(self, path: Path) -> None:
        self._path = path.absolute()

    def stamp(self) -> int | None:
        """Changes when the terms may have."""
        try:
            return self._path.stat().st_mtime_ns
        except OSError:
            return None

    def all(self) -> list[Term]:
        """Oldest first."""
        with transaction(self._path) as connection:
            if not connection.execute("PRAGMA table_info(terms)").fetchall():
                return []
            rows = connection.execute("SELECT text, label FROM terms ORDER BY id")
            return [Term(*row) for row in rows]

    def add(self, terms: Iterable[Term]) -> None:
        """All or none. A term that is already there takes the new label, if there is one."""
        with self._writing() as connection:
            connection.executemany(
                "REPLACE INTO terms (text, label)"
                " VALUES (:text, coalesce(:label, (SELECT label FROM terms WHERE text = :text)))",
                map(Term._asdict, terms),
            )

    def remove(self, texts: Iterable[str]) -> None:
        with self._writing() as connection:
            connection.executemany("DELETE FROM terms WHERE text = ?", ((t,) for t in texts))

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with transaction(self._path) as connection:
            connection.execute(_SCHEMA)
            yield connection
        # The file system's own clock may not tick between two quick writes.
        with suppress(OSError):
            os.utime(self._path, ns=(time.time_ns(),) * 2)
