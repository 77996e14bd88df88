"""The labelled examples of a model, in SQLite. Everything else in the memory derives from them."""

import json
from collections.abc import Collection, Mapping, Sequence
from sqlite3 import Connection, DatabaseError
from typing import Literal, get_args

from kintag.document import Document, Span, as_offsets
from kintag.errors import ModelError
from kintag.memory.database import Database, checked_rows, checksum, has_table

Kind = Literal["train", "dev"]
COMMON = 5  # examples that hold a string
COLUMNS = "text, spans, tokens, outside, labels"


class ExampleStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add_build(self, build: str, examples: Mapping[Kind, Sequence[Document]]) -> None:
        """Store a build's examples, all or none, beside those of the build in use."""
        rows = (
            (kind, build, position, *to_columns(document))
            for kind, documents in examples.items()
            for position, document in enumerate(documents)
        )
        with self._database.writing() as connection:
            connection.executemany(
                f"INSERT OR IGNORE INTO examples (kind, build, position, {COLUMNS}, checksum)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                rows,
            )
            connection.execute("REPLACE INTO builds VALUES (?)", (build,))

    def drop_other_builds(self, build: str) -> None:
        with self._database.writing() as connection:
            connection.execute("DELETE FROM examples WHERE build != ?", (build,))
            connection.execute("DELETE FROM encodings WHERE build != ?", (build,))
            connection.execute("DELETE FROM builds WHERE name != ?", (build,))

    def has_build(self, build: str) -> bool:
        with self._database.reading() as connection:
            query = "SELECT 1 FROM builds WHERE name = ?"
            return has_table(connection, "builds") and any(connection.execute(query, (build,)))

    def counts(self, build: str) -> tuple[int, int]:
        """Of a build's training and dev examples, by the positions of the last."""
        query = "SELECT coalesce(max(position) + 1, 0) FROM examples WHERE build = ? AND kind = ?"
        with self._database.reading() as connection:
            train, dev = (connection.execute(query, (build, k)).fetchone() for k in get_args(Kind))
            return train[0], dev[0]

    def check_rows(self) -> None:
        with self._database.reading() as connection:
            documents_where(connection, "1")

    def documents(self, build: str, kind: Kind) -> list[Document]:
        with self._database.reading() as connection:
            where = "build = ? AND kind = ? ORDER BY position"
            return [*documents_where(connection, where, build, kind).values()]

    def is_common(self, build: str, string: str) -> bool:
        with self._database.reading() as connection:
            rows = connection.execute(
                "SELECT 1 FROM examples WHERE build = ? AND kind = 'train' AND instr(text, ?)"
                " LIMIT ?",
                (build, string.encode(errors="replace").decode(), COMMON),
            )
            return len(rows.fetchall()) == COMMON

    def texts(self, build: str, positions: Collection[int]) -> dict[int, tuple[int, str]]:
        """The id and text of training examples, by position."""
        with self._database.reading() as connection:
            where = (
                "WHERE build = ? AND kind = 'train'"
                " AND position IN (SELECT value FROM json_each(?)) ORDER BY position"
            )
            wanted = sorted(set(positions))
            rows = checked_rows(connection, COLUMNS, "examples", where, build, _json(wanted))
        if len(rows) != len(wanted):
            raise ModelError(f"{self._database.path} lacks examples that the index refers to.")
        return {position: row[:2] for position, row in zip(wanted, rows, strict=True)}


def documents_where(connection: Connection, where: str, *values: object) -> dict[int, Document]:
    """By id."""
    rows = checked_rows(connection, COLUMNS, "examples", f"WHERE {where}", *values)
    try:
        return {id_: _from_columns(*columns) for id_, *columns in rows}
    except (ValueError, TypeError) as error:  # in a row that is too old to have a checksum
        raise DatabaseError("one of its examples has changed") from error


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def to_columns(document: Document) -> tuple[object, ...]:
    """COLUMNS, and then their checksum."""
    tokens = document.given_offsets
    columns = (
        document.text,
        _json([(span.start, span.end, span.label) for span in document.spans or ()]),
        None if tokens is None else _json(tokens.tolist()),
        _json(document.outside) if document.partial else None,
        _json(sorted(document.annotated)),
    )
    return (*columns, checksum(*columns))


def _from_columns(
    text: str, spans: str, tokens: str | None, outside: str | None, labels: str
) -> Document:
    return Document(
        text,
        [Span(start, end, label, text[start:end]) for start, end, label in json.loads(spans)],
        offsets=None if tokens is None else as_offsets(json.loads(tokens)),
        presplit=tokens is not None,
        partial=outside is not None,
        outside=tuple(map(tuple, json.loads(outside or "[]"))),
        annotated=frozenset(json.loads(labels)),
    )
