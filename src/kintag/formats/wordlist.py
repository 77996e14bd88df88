"""Word lists: a term a line, with or without columns for its weight and its type."""

import csv
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from kintag.errors import InputError
from kintag.formats.source import Line, StrPath, lines_of, name_of
from kintag.settings import Unit
from kintag.text.forms import fold, narrow, unit_of

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_COMMENT = re.compile(r"\s*(#+(\s|$)|//)")
_JSON = re.compile(r'\s*(\{\s*("|$)|\[\s*([\[{"]|$))')
_CODE = re.compile(r"[A-Za-z][\w.-]*", re.ASCII)
_HEADINGS = {
    *("term", "terms", "word", "words", "text", "name", "entity", "phrase"),
    *("词", "词语", "词条", "词汇", "术语", "名称", "实体"),
}


class Entry(NamedTuple):
    term: str
    type: str | None = None
    weight: float | None = None
    line: int | None = None


def read_word_list(path: StrPath, encoding: str, labels: Collection[str] = ()) -> list[Entry]:
    """`labels` are the model's. They are taken as types even if they look like something else."""
    name = name_of(path)
    lines = [line for line in lines_of(path, encoding) if fold(line[1]).strip()]
    lines = [line for line in lines if not _COMMENT.match(line[1])]
    if lines and _JSON.match(lines[0][1]):
        raise InputError(name, lines[0][0], "This looks like JSON. A word list has a term a line.")
    rows = _cells(lines, name, labels)
    if rows and len(rows[0]) > 1 and rows[0][0].lower() in _HEADINGS and _is_heading(rows, labels):
        lines, rows = lines[1:], rows[1:]
    if not rows:
        raise InputError(name, None, "This word list is empty. It needs a term a line.")

    # Labels may be numerals, and then only a whole column can tell them from weights.
    widest = max(map(len, rows))
    typed = {i for i in range(1, widest) if all(r[i] in labels for r in rows if r[i:] and r[i])}
    entries = []
    for (number, _), (term, *rest) in zip(lines, rows, strict=True):
        if not fold(term).strip():
            raise InputError(name, number, "The first column must hold the term, but it is empty.")
        weights = [c for i, c in enumerate(rest, 1) if i not in typed and _NUMBER.fullmatch(c)]
        types = [c for i, c in enumerate(rest, 1) if c and (i in typed or c not in weights)]
        kind = next((cell for cell in types if cell in labels), types[0] if types else None)
        entries.append(Entry(term, kind, float(weights[0]) if weights else None, number))
    if widest > 1 and all(entry.term.isdigit() for entry in entries):
        problem = "The first column holds only numbers. Put the terms first."
        raise InputError(name, entries[0].line, problem)
    return entries


def _cells(lines: Sequence[Line], name: str, labels: Collection[str]) -> list[list[str]]:
    texts = [text for _, text in lines]
    unit = unit_of(texts)
    if any("\t" in text.strip() for text in texts):
        rows = [text.split("\t") for text in texts]
    elif name.lower().endswith(".csv") or all("," in narrow(text) for text in texts):
        rows = []
        for number, text in lines:
            try:
                rows += csv.reader([text.replace("，", ",")], skipinitialspace=True, strict=True)
            except csv.Error as error:
                raise InputError(name, number, f"This is not a CSV row ({error}).") from error
    else:
        rows = _spaced([text.split() for text in texts], unit, labels)
    return [[cell.strip() for cell in row] for row in rows]


def _spaced(rows: list[list[str]], unit: Unit, labels: Collection[str]) -> list[list[str]]:
    """Spaces may part columns or the words of a term."""

    def n_columns(row: list[str]) -> int:
        numbers = [_NUMBER.fullmatch(cell) is not None for cell in row[1:][-2:]]
        if len(numbers) == 2 and any(numbers):
            other = row[-1] if numbers[0] else row[-2]
            if (
                other in labels
                or (unit == "character" and _CODE.fullmatch(other))
                or other.islower()
            ):
                return 2 if numbers[0] or other in labels or unit == "character" else 1
        if not numbers:
            return 0
        is_code = unit == "character" and not row[0].isascii() and _CODE.fullmatch(row[-1])
        return int(bool(numbers[-1] or row[-1] in labels or is_code))

    counts = [n_columns(row) for row in rows]
    if unit == "character":
        # Chinese terms seldom hold spaces, so a field that every line has is a column.
        least = min(min(map(len, rows), default=1) - 1, 2)
        counts = [max(count, least) for count in counts]
    elif not all(counts):  # "Route 66" among other terms has no weight
        counts = [int(len(row) > 1 and row[-1] in labels and row[-1].isupper()) for row in rows]
    return [
        [" ".join(row[: len(row) - n]), *row[len(row) - n :]]
        for row, n in zip(rows, counts, strict=True)
    ]


def _is_heading(rows: list[list[str]], labels: Collection[str]) -> bool:
    """Whether the first row's other cells are names of columns, and not values."""
    later = {cell for row in rows[1:] for cell in row[1:]}
    return not any(c in labels or c in later or _NUMBER.fullmatch(c) for c in rows[0][1:])
