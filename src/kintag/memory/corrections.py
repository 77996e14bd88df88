"""The corrections that a user has made to a model. They outlive its builds."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from kintag.document import Document
from kintag.errors import KintagError
from kintag.memory.database import Database, checked_rows, checksum, has_table
from kintag.memory.store import COLUMNS, documents_where, to_columns

IS_CORRECTION = "build IS NULL AND kind = 'correction' AND position IS NULL"  # as the index has it


class Correction(NamedTuple):
    id: int  # higher is newer
    document: Document

    def to_dict(self) -> dict[str, Any]:
        """The correction as a line of the native format."""
        return {"id": self.id} | self.document.to_dict()


class CorrectionStore:
    """Beside each correction lies what the current build's encoder made of it, as a cache."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self, *, after: int = 0) -> list[Correction]:
        """Oldest first."""
        with self._database.reading() as connection:
            found = documents_where(connection, f"{IS_CORRECTION} AND id > ? ORDER BY id", after)
            return [Correction(*pair) for pair in found.items()]

    def add(
        self, documents: Sequence[Document], build: str = "", encodings: Sequence[bytes] = ()
    ) -> list[Correction]:
        """All or none."""
        insert = (
            f"INSERT INTO examples (kind, {COLUMNS}, checksum)"
            " VALUES ('correction', ?, ?, ?, ?, ?, ?)"
        )
        with self._database.writing() as connection:
            ids = [connection.execute(insert, to_columns(d)).lastrowid or 0 for d in documents]
            connection.executemany(
                "INSERT INTO encodings VALUES (?, ?, ?, ?)",
                (
                    (id_, build, own, checksum(own))
                    for id_, own in zip(ids, encodings, strict=False)
                ),
            )
        return list(map(Correction, ids, documents))

    def remove(self, ids: Collection[int]) -> None:
        """All or none."""
        listed = "id IN (SELECT value FROM json_each(?))"
        wanted = (json.dumps(list(ids)),)
        with self._database.writing(revises=True) as connection:
            where = f"FROM examples WHERE {IS_CORRECTION} AND {listed}"
            held = {id_ for (id_,) in connection.execute(f"SELECT id {where}", wanted)}
            if missing := [id_ for id_ in ids if id_ not in held]:
                raise KintagError(f"No correction has the id {missing[0]}. See kintag memory list.")
            connection.execute(f"DELETE {where}", wanted)
            connection.execute(f"DELETE FROM encodings WHERE {listed}", wanted)
        self._database.scrub()

    def encodings(self, build: str, *, after: int = 0) -> dict[int, bytes]:
        with self._database.reading() as connection:
            if not has_table(connection, "encodings"):
                return {}
            where = "WHERE id > ? AND build = ?"
            return dict(checked_rows(connection, "tokens", "encodings", where, after, build))

    def keep_encodings(self, build: str, encodings: Mapping[int, bytes]) -> None:
        """Those of corrections that have been removed meanwhile are left out."""
        with self._database.writing() as connection:
            connection.executemany(
                "INSERT OR IGNORE INTO encodings SELECT id, ?, ?, ? FROM examples WHERE id = ?",
                ((build, own, checksum(own), id_) for id_, own in encodings.items()),
            )
