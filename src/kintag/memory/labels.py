"""The labels that a user has renamed or dropped. Both outlive a model's builds."""

from collections.abc import Callable, Iterable, Sequence

from kintag.memory.corrections import IS_CORRECTION
from kintag.memory.database import Database, has_table
from kintag.memory.store import COLUMNS, documents_where, to_columns

Rename = tuple[str, str]  # the old name and the new


def renamer(labels: Iterable[str], renames: Sequence[Rename]) -> Callable[[str], str]:
    """Gives these labels' present names. A rename to a name that they have already is skipped."""
    names = {label: label for label in labels}
    for old, new in renames:
        if new not in names.values():
            names = {label: new if name == old else name for label, name in names.items()}
    return lambda label: names.get(label, label)


def translator(theirs: Sequence[Rename], ours: Sequence[Rename]) -> Callable[[str], str]:
    """Gives our name for another folder's label: its renames undone, and ours done."""
    renames = [*((new, old) for old, new in reversed(theirs)), *ours]
    return lambda label: renamer([label], renames)(label)


class LabelStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def renames(self) -> list[Rename]:
        """Oldest first."""
        with self._database.reading() as connection:
            if not has_table(connection, "renames"):
                return []
            return connection.execute("SELECT old, new FROM renames ORDER BY id").fetchall()

    def names_for(self, other: "LabelStore") -> Callable[[str], str]:
        return translator(other.renames(), self.renames())

    def dropped(self) -> set[str]:
        with self._database.reading() as connection:
            if not has_table(connection, "dropped"):
                return set()
            return {label for (label,) in connection.execute("SELECT label FROM dropped")}

    def rename(self, old: str, new: str, *, rewrites: bool = True) -> None:
        """Corrections and terms are rewritten. A build's own labels are renamed as it is opened."""
        with self._database.writing(revises=True) as connection:
            connection.execute("INSERT INTO renames (old, new) VALUES (?, ?)", (old, new))
            if not rewrites:
                return
            connection.execute("UPDATE dropped SET label = ? WHERE label = ?", (new, old))
            connection.execute(
                "UPDATE terms SET label = ?, checksum = checksum(text, ?) WHERE label = ?",
                (new, new, old),
            )
            for id_, held in documents_where(connection, IS_CORRECTION).items():
                document = held.relabelled(lambda n: new if n == old else n)
                connection.execute(
                    f"UPDATE examples SET ({COLUMNS}, checksum) = (?, ?, ?, ?, ?, ?) WHERE id = ?",
                    (*to_columns(document), id_),
                )

    def set_dropped(self, labels: Iterable[str], *, is_dropped: bool) -> None:
        query = (
            "REPLACE INTO dropped VALUES (?)"
            if is_dropped
            else "DELETE FROM dropped WHERE label = ?"
        )
        with self._database.writing(revises=True) as connection:
            connection.executemany(query, [(label,) for label in labels])
