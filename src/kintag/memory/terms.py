"""The terms that a user has added to a model. They outlive its builds."""

from collections.abc import Iterable
from typing import NamedTuple

from kintag.memory.database import Database, checked_rows, has_table


class Term(NamedTuple):
    text: str
    label: str | None = None


class TermStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Term]:
        """Oldest first."""
        with self._database.reading() as connection:
            if not has_table(connection, "terms"):
                return []
            rows = checked_rows(connection, "text, label", "terms", "ORDER BY id")
            return [Term(text, label) for _, text, label in rows]

    def forced(self) -> dict[int, Term]:
        """Those that are forced, by id and oldest first."""
        with self._database.reading() as connection:
            if not has_table(connection, "forced"):
                return {}
            rows = checked_rows(
                connection, "text, label", "terms", "JOIN forced USING (text) ORDER BY id"
            )
            return {id_: Term(text, label) for id_, text, label in rows}

    def add(self, terms: Iterable[Term], forced: Iterable[str] = ()) -> None:
        """All or none. A term that is already there takes the new label, if there is one."""
        with self._database.writing(revises=True) as connection:
            connection.executemany(
                "REPLACE INTO terms (text, label, checksum) SELECT :text, own, checksum(:text, own)"
                " FROM (SELECT coalesce(:label, (SELECT label FROM terms WHERE text = :text)) own)",
                map(Term._asdict, terms),
            )
            connection.executemany("REPLACE INTO forced VALUES (?)", zip(forced, strict=True))

    def remove(self, texts: Iterable[str]) -> None:
        rows = [(text,) for text in texts]
        with self._database.writing(revises=True) as connection:
            for table in ("terms", "forced"):
                connection.executemany(f"DELETE FROM {table} WHERE text = ?", rows)
        self._database.scrub()
