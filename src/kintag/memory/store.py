"""The labelled examples of a model, in SQLite. Everything else in the memory derives from them."""

import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Literal

from kintag.document import Document, Span, as_offsets
from kintag.errors import ModelError
from kintag.memory.database import transaction

Kind = Literal["train", "dev"]

_SCHEMA = """
CREATE TABLE IF NOT EXISTS examples (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- never reused
    kind TEXT NOT NULL,
    build TEXT,                            -- the build made from it; NULL if it outlives builds
    position INTEGER,                      -- among that build's examples of its kind
    text TEXT NOT NULL,
    spans TEXT NOT NULL,                   -- JSON: [[start, end, label], ...]
    tokens TEXT,                           -- JSON: [[start, end], ...], if it came split
    outside TEXT,                          -- JSON like tokens if partly labelled, else NULL
    labels TEXT NOT NULL                   -- JSON: the labels that its source annotated
);
CREATE UNIQUE INDEX IF NOT EXISTS by_position ON examples (build, kind, position);
"""


class ExampleStore:
    def __init__(self, path: Path) -> None:
        self._path = path.absolute()

    def add_build(self, build: str, examples: Mapping[Kind, Sequence[Document]]) -> None:
        """Store a build's examples, all or none, beside those of the build in use."""
        rows = (
            (kind, build, position, *_columns(document))
            for kind, documents in examples.items()
            for position, document in enumerate(documents)
        )
        with transaction(self._path, create=True) as connection:
            connection.executescript(_SCHEMA)
            connection.executemany(
                "INSERT OR IGNORE INTO examples"
                " (kind, build, position, text, spans, tokens, outside, labels)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                rows,
            )

    def drop_other_builds(self, build: str) -> None:
        with transaction(self._path) as connection:
            connection.execute("DELETE FROM examples WHERE build != ?", (build,))

    def documents(self, build: str, kind: Kind) -> list[Document]:
        with transaction(self._path) as connection:
            rows = connection.execute(
                "SELECT text, spans, tokens, outside, labels FROM examples"
                " WHERE build = ? AND kind = ? ORDER BY position",
                (build, kind),
            )
            return [_document(*row) for row in rows]

    def texts(self, build: str, positions: Collection[int]) -> dict[int, tuple[int, str]]:
        """The id and text of training examples, by position."""
        with transaction(self._path) as connection:
            rows = connection.execute(
                "SELECT position, id, text FROM examples WHERE build = ? AND kind = 'train'"
                " AND position IN (SELECT value FROM json_each(?))",
                (build, _json(list(positions))),
            )
            found = {position: (id_, text) for position, id_, text in rows}
        if len(found) < len(positions):
            raise ModelError(f"{self._path} lacks examples that the model's index refers to.")
        return found


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _columns(document: Document) -> tuple[str, str, str | None, str | None, str]:
    tokens = document.given_offsets
    return (
        document.text,
        _json([(span.start, span.end, span.label) for span in document.spans or ()]),
        None if tokens is None else _json(tokens.tolist()),
        _json(document.outside) if document.partial else None,
        _json(sorted(document.annotated)),
    )


def _document(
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
