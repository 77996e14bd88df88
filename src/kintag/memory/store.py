"""The labelled examples of a model, in SQLite. Everything else in the memory derives from them."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Literal

from kintag.document import Document, Span, as_offsets
from kintag.errors import ModelError
from kintag.memory.database import Database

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
                f"INSERT OR IGNORE INTO examples (kind, build, position, {COLUMNS})"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                rows,
            )

    def drop_other_builds(self, build: str) -> None:
        with self._database.writing() as connection:
            connection.execute("DELETE FROM examples WHERE build != ?", (build,))
            connection.execute("DELETE FROM encodings WHERE build != ?", (build,))

    def documents(self, build: str, kind: Kind) -> list[Document]:
        with self._database.reading() as connection:
            rows = connection.execute(
                f"SELECT {COLUMNS} FROM examples WHERE build = ? AND kind = ? ORDER BY position",
                (build, kind),
            )
            return [from_columns(*row) for row in rows]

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
            rows = connection.execute(
                "SELECT position, id, text FROM examples WHERE build = ? AND kind = 'train'"
                " AND position IN (SELECT value FROM json_each(?))",
                (build, _json(list(positions))),
            )
            found = {position: (id_, text) for position, id_, text in rows}
        if len(found) < len(positions):
            raise ModelError(f"{self._database.path} lacks examples that the index refers to.")
        return found


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def to_columns(document: Document) -> tuple[str, str, str | None, str | None, str]:
    tokens = document.given_offsets
    return (
        document.text,
        _json([(span.start, span.end, span.label) for span in document.spans or ()]),
        None if tokens is None else _json(tokens.tolist()),
        _json(document.outside) if document.partial else None,
        _json(sorted(document.annotated)),
    )


def from_columns(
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
