"""Opening memory.sqlite. Each use has its own connection, so threads and processes can share it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from kintag.errors import ModelError


@contextmanager
def transaction(path: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    # In mode rw SQLite falls back to reading alone where the file is write-protected.
    uri = f"{path.as_uri()}?mode={'rwc' if create else 'rw'}"
    try:
        with closing(sqlite3.connect(uri, uri=True, timeout=60)) as connection, connection:
            connection.execute("PRAGMA secure_delete = ON")
            yield connection
    except sqlite3.Error as error:
        raise ModelError(f"{path} can't be used: {error}.") from error
