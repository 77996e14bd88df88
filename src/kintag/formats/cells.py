"""Cutting a word list's lines into cells. A comma or a space may also be part of a term."""

import csv
import re
from collections.abc import Collection, Sequence

from kintag.errors import InputError
from kintag.formats.source import Line
from kintag.text.forms import unit_of

Row = list[str]
NUMBER = re.compile(r"[-+]?(\d++\.?\d*+|\.\d++)([eE][-+]?\d++)?")
_CODE = re.compile(r"[A-Za-z][\w.-]*", re.ASCII)  # such as nz or NOUN
_DELIMITERS = ",，;；|"


def rows_of(lines: Sequence[Line], name: str, labels: Collection[str]) -> list[Row]:
    texts = [text for _, text in lines]
    is_chinese = unit_of(texts) == "character"
    if any("\t" in text.lstrip() for text in texts):
        rows = _delimited(lines, name, "\t")
        return [row if len(row) > 1 else _ending_in_label(row[0], labels) for row in rows]
    for delimiter in _DELIMITERS:
        if _parts_columns(delimiter, texts, labels, is_chinese=is_chinese):
            return _delimited(lines, name, delimiter)
    if len(lines) == 1 and is_chinese and re.search(r"[^\0-\x7f][,，;；、|]", texts[0]):
        raise InputError(name, lines[0][0], "This may be several terms. Put each on its own line.")
    if name.lower().endswith(".csv"):
        return _delimited(lines, name, ",")
    return _spaced_chinese(texts, labels) if is_chinese else _spaced_words(lines, name, labels)


def _parts_columns(
    delimiter: str, texts: Sequence[str], labels: Collection[str], *, is_chinese: bool
) -> bool:
    rows = [[cell.strip(' "') for cell in t.split(delimiter)] for t in texts if delimiter in t]
    if any(cell in labels and not cell.isdecimal() for row in rows for cell in row):
        return True
    if 2 * len(rows) <= len(texts):
        return False
    lasts = [row[-1] for row in rows]
    n_numbered = sum(any(map(NUMBER.fullmatch, row[1:])) for row in rows)
    has_han_edge = is_chinese and len(rows) > 1 and not all(row[0][-1:].isdigit() for row in rows)
    return 2 * n_numbered > len(rows) or has_han_edge or _repeat(lasts)


def _repeat(cells: Sequence[str]) -> bool:
    """Whether these are few enough to be types."""
    return 0 < 2 * len(set(cells)) <= len(cells)


def _delimited(lines: Sequence[Line], name: str, delimiter: str) -> list[Row]:
    rows = []
    for number, text in lines:
        line = text.replace("，", ",") if delimiter in ",，" else text
        try:
            (row,) = csv.reader(
                [line], delimiter=delimiter.replace("，", ","), skipinitialspace=True
            )
        except csv.Error as error:
            raise InputError(name, number, f"This row can't be read: {error}.") from error
        rows.append([cell.strip() for cell in row])
    return rows


def _peeled(text: str, n_columns: int) -> Row:
    return [cell.strip() for cell in text.rsplit(maxsplit=n_columns)]


def _ending_in_label(text: str, labels: Collection[str]) -> Row:
    row = _peeled(text, 1)
    return row if row and row[-1] in labels else [text.strip()]


def _has_weight_and_type(fields: Row, labels: Collection[str]) -> bool:
    if len(fields) < 3:
        return False
    a, b = fields[-2:]
    is_code = b in labels or (_CODE.fullmatch(b) and (b.isupper() or len(b) <= 3))
    return bool((NUMBER.fullmatch(a) and is_code) or (a in labels and NUMBER.fullmatch(b)))


def _spaced_chinese(texts: Sequence[str], labels: Collection[str]) -> list[Row]:
    """As in jieba's dictionaries, each line may have a weight, a type, or both."""
    split = [text.split() for text in texts]
    least = min(min(map(len, split)) - 1, 2)
    # A field that every line has is a column if it repeats, or if a number comes beside it.
    if least and not _repeat([fields[-1] for fields in split]):
        least *= all(any(map(NUMBER.fullmatch, fields[-least:])) for fields in split)

    def n_columns(fields: Row) -> int:
        if _has_weight_and_type(fields, labels):
            return 2
        last = fields[-1]
        is_code = not fields[0].isascii() and _CODE.fullmatch(last)
        return max(least, int(bool(NUMBER.fullmatch(last) or last in labels or is_code)))

    return [_peeled(text, n_columns(fields)) for text, fields in zip(texts, split, strict=True)]


def _spaced_words(lines: Sequence[Line], name: str, labels: Collection[str]) -> list[Row]:
    """A number is a weight only if every line has one: "Route 66" among other terms has none."""
    texts = [text for _, text in lines]
    split = [text.split() for text in texts]
    if all(_has_weight_and_type(fields, labels) for fields in split):
        return [_peeled(text, 2) for text in texts]
    if len(lines) > 1 and all(len(fields) > 1 and NUMBER.fullmatch(fields[-1]) for fields in split):
        if not any(fields[0].islower() for fields in split):
            problem = (
                "The numbers could be weights or parts of the terms. "
                "Put a tab after each term, whether or not a weight follows."
            )
            raise InputError(name, lines[0][0], problem)
        return [_peeled(text, 1) for text in texts]
    return [_ending_in_label(text, labels) for text in texts]
