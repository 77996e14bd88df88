"""Word lists: a term a line, with or without columns for its weight and its type."""

import csv
import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, TextIO

from kintag.errors import InputError
from kintag.formats.cells import NUMBER, Row, rows_of
from kintag.formats.source import StrPath, lines_of, name_of
from kintag.text.forms import fold

FORCED = "forced"  # the cell after a term's type that makes it a rule
_NOT_A_ROW = re.compile(r" *(#+( |$)|//)[^\t]*|sep=.|[ ,;]*")
_JSON = re.compile(r'\s*(\{\s*("|$)|\[\s*([\[{"]|$))')
_HEADING = re.compile(
    "terms?|(key)?words?|text|name|entity|phrase|id|no\\.?|.*(词|词语|词条|词汇|术语|名称|实体)|序号|编号",
    re.IGNORECASE,
)


class Entry(NamedTuple):
    term: str
    type: str | None = None
    weight: float | None = None
    line: int | None = None
    is_forced: bool = False


def read_word_list(
    path: StrPath, encoding: str, labels: Collection[str] = (), *, option: str = "--encoding"
) -> list[Entry]:
    """`labels` are the model's. They are taken as types even if they look like something else."""
    name = name_of(path)
    lines = [line for line in lines_of(path, encoding, option) if fold(line[1]).strip()]
    lines = [line for line in lines if not _NOT_A_ROW.fullmatch(line[1])]
    if lines and "\t" not in lines[0][1] and _JSON.match(lines[0][1]):
        raise InputError(name, lines[0][0], "This looks like JSON. A word list has a term a line.")
    if not lines:
        raise InputError(name, None, "This word list is empty. It needs a term a line.")
    rows = rows_of(lines, name, labels)
    if _has_heading(rows, labels):
        lines, rows = lines[1:], rows[1:]
    rows = _terms_first(rows, labels)

    # Labels may be numerals, and then only a whole column can tell them from weights.
    widest = max(map(len, rows))
    typed = {i for i in range(1, widest) if all(cell in labels for cell in _column(rows, i))}
    entries = []
    for (number, _), (term, *rest) in zip(lines, rows, strict=True):
        if not fold(term).strip():
            raise InputError(name, number, "The column that holds the terms is empty here.")
        weights = [c for i, c in enumerate(rest, 1) if i not in typed and NUMBER.fullmatch(c)]
        types = [c for i, c in enumerate(rest, 1) if c and (i in typed or c not in weights)]
        kind = next((cell for cell in types if cell in labels), types[0] if types else None)
        weight = float(weights[0]) if weights else None
        entries.append(Entry(term, kind, weight, number, FORCED in rest[1:]))
    return entries


def _column(rows: Sequence[Row], i: int) -> list[str]:
    return [row[i] for row in rows if row[i:] and row[i]]


def _has_heading(rows: Sequence[Row], labels: Collection[str]) -> bool:
    """Whether the first row names the columns."""

    def is_value(cell: str) -> bool:
        return cell in labels or NUMBER.fullmatch(cell) is not None

    first, later = [cell for cell in rows[0] if cell], rows[1:]
    if len(first) < 2 or not later or any(map(is_value, first)):
        return False
    if not {cell for row in later for cell in row[1:]}.isdisjoint(first[1:]):
        return False
    # Above a column of numbers, a cell that is none can only be the column's name.
    columns = (_column(later, i) for i in range(len(rows[0])))
    is_odd_one_out = any(
        len(cells) == len(later) and all(map(NUMBER.fullmatch, cells)) for cells in columns
    )
    return is_odd_one_out or _HEADING.fullmatch(first[0]) is not None


def _terms_first(rows: list[Row], labels: Collection[str]) -> list[Row]:
    """Drop a first column of row numbers, and move one of labels to the end."""
    seconds = _column(rows, 1)
    if len(seconds) < len(rows) or all(c in labels or NUMBER.fullmatch(c) for c in seconds):
        return rows
    if all(row[0] in labels for row in rows):
        return [[*row[1:], row[0]] for row in rows]
    if all(row[0].isdecimal() for row in rows):
        return _terms_first([row[1:] for row in rows], labels)
    return rows


def word_list_writer(file: TextIO) -> Callable[[Sequence[str]], object]:
    """Writes rows of a term and its type, or an empty cell, that read back as they are."""
    return csv.writer(file, delimiter="\t", lineterminator="\n").writerow
