"""CSV and TSV, with a token, a text or a span in each row."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

from kintag.errors import InputError
from kintag.formats import conll, headings
from kintag.formats.corpus import Stream
from kintag.formats.dialects import read_records
from kintag.formats.grid import MOST_TITLES, TITLES, cells_of, unquoted
from kintag.formats.sheet import records_of
from kintag.formats.source import Source
from kintag.formats.styles import PART_OF_SPEECH, has_role, style_of
from kintag.limits import LONGEST_JSON_LINE
from kintag.settings import Format, Reading
from kintag.text.forms import unit_of

_DELIMITERS = "\t,;|，"
_LIST = re.compile(r"""[\[{][\[\]{}("']""")
_LONGEST_TOKEN = {"word": 14, "character": 3}  # at the median


def format_of(source: Source, reading: Reading) -> Format | None:
    """Told from a header, or from tags. Tabs between a token and its tag make a column file."""
    delimiter, at = _shape(source, reading)
    rows = _rows(source, delimiter, at)
    header = _header_cells(source, delimiter, at)
    if at is None:
        is_table = _has_tag_column(rows) or _are_pairs(rows)
    else:
        n_fitting = sum(len(row) == len(header) for row in _parsed_head(source, delimiter, at))
        is_named = source.suffix in (".csv", ".tsv") or reading.text_column is not None
        is_table = is_named or (len(header) > 1 and (n_fitting > 0 or not rows))
    if not is_table:
        return None
    if delimiter != "\t":
        return "csv"
    return "conll" if _has_a_token_a_row(header, rows, reading) else "tsv"


def is_even(source: Source) -> bool:
    """Whether the first rows all have as many cells."""
    delimiter, _ = _shape(source, Reading())
    return len({len(row) for row in _parsed_head(source, delimiter, None)}) == 1


def read(source: Source, reading: Reading) -> Stream:
    delimiter, at = _shape(source, reading)
    header = _header_cells(source, delimiter, at)
    if _has_a_token_a_row(header, _rows(source, delimiter, at), reading):
        return conll.read(source, reading, delimiter)
    n_titles = sum(_is_filled(line, delimiter) for line in source.head()[: at or 0])
    rows = _text_rows(source, delimiter, 0 if at is None else at + 1)
    records, rest = records_of(source.name, header, rows, reading)
    stream = read_records(source.name, records, rest)
    stream.format = "tsv" if delimiter == "\t" else "csv"
    stream.remarks.add(TITLES, 1, n_titles)
    return stream


def _shape(source: Source, reading: Reading) -> tuple[str, int | None]:
    """The delimiter, and the index of the header's line."""
    lines = [line[:2000] for line in source.head()]
    delimiters = "\t" if reading.format == "tsv" else _DELIMITERS
    headers = [
        (len(cells) > 1, headings.is_header(cells, reading), -i, len(cells), delimiter)
        for i, line in enumerate(lines[: MOST_TITLES + 1])
        for delimiter in delimiters
        if headings.is_header(cells := _cells(line, delimiter), reading, needs_labels=False)
        and not any(map(has_role, cells))
        and not _has_tag_column([_cells(above, delimiter) for above in lines[:i]])
    ]
    for has_cells, has_labels, before, _, delimiter in sorted(headers, reverse=True):
        # A row of data may hold the word "text" too, so a header must be first or unmistakable.
        filled = [line for line in lines[:-before] if _is_filled(line, delimiter)]
        are_titles = all(sum(map(bool, _cells(line, delimiter))) == 1 for line in filled)
        if has_labels or not filled or (has_cells and are_titles):
            return (delimiter if has_cells else _usual(source)), -before

    def evenness(delimiter: str) -> tuple[bool, int, bool]:
        rows = [_cells(line, delimiter) for line in lines if line.strip()]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        is_tagged = _has_tag_column(rows) or _are_pairs(rows)
        is_usual = delimiter == _usual(source)
        n_even = max(widths.values(), default=0)
        return is_tagged, len(rows) if is_usual and 2 * n_even > len(rows) else n_even, is_usual

    best = max(delimiters.removesuffix("，"), key=evenness)
    return best if evenness(best)[0] or 2 * evenness(best)[1] > len(lines) else _usual(source), None


def _usual(source: Source) -> str:
    return "," if source.suffix == ".csv" else "\t"


def _cells(line: str, delimiter: str) -> list[str]:
    return list(map(unquoted, cells_of(line, delimiter)))


def _is_filled(line: str, delimiter: str) -> bool:
    return bool(line.strip(f' \t"{delimiter}'))


def _header_cells(source: Source, delimiter: str, at: int | None) -> list[str]:
    return [] if at is None else _cells(source.head()[at], delimiter)


def _rows(source: Source, delimiter: str, at: int | None) -> list[list[str]]:
    """The first rows, a line each."""
    lines = source.head()[0 if at is None else at + 1 :]
    return [_cells(line, delimiter) for line in lines if _is_filled(line, delimiter)]


def _parsed_head(source: Source, delimiter: str, at: int | None) -> list[list[str]]:
    """The first rows, where a quoted cell may have several lines."""
    lines = source.head()[0 if at is None else at + 1 :]
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_JSON_LINE))
    rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    return [row for row in rows[:-1] or rows if "".join(row).strip()]


def _has_tag_column(rows: Sequence[Sequence[str]]) -> bool:
    """Whether most rows have one tag such as O or B-LOC in the same place."""
    filled = [[cell for cell in row if cell] for row in rows]
    wide = [row for row in filled if len(row) > 1]
    if 2 * len(wide) <= sum(map(bool, filled)):
        return False
    for column in ([row[-1] for row in wide], [row[0] for row in wide]):
        is_short = 10 * sum(" " in cell for cell in column) <= len(column)
        if is_short and style_of(column) in ("prefixed", "roles") and not _are_codes(column):
            return True
    return False


def _are_codes(column: Sequence[str]) -> bool:
    """Such as E-1042, which looks like a tag."""
    return "O" not in map(str.upper, column) and not any(tag[0] in "Bb" for tag in column)


def _are_pairs(rows: Sequence[Sequence[str]]) -> bool:
    """Whether each row is a sentence and then its tags."""
    tags = [tag for row in rows if len(row) == 2 for tag in row[1].replace("\2", " ").split()]
    return len(tags) > 1.5 * len(rows) and style_of(tags) in ("prefixed", "roles")


def _has_a_token_a_row(
    header: Sequence[str], rows: Sequence[Sequence[str]], reading: Reading
) -> bool:
    if not header and _are_pairs(rows):
        return False
    named = headings.named(header, [*headings.TOKEN, *headings.TEXT])
    if isinstance(given := reading.text_column, str):
        named = [i for i, name in enumerate(header) if name.casefold() == given.casefold()]
    elif given is not None:
        named = [given - (given > 0)]
    if not named:
        lasts = [row[-1] for row in rows if len(row) > 1]
        are_parts = len(lasts) == len(rows) and all(map(PART_OF_SPEECH.fullmatch, lasts))
        if _has_tag_column(rows) or not are_parts or not 1 < len(set(lasts)) < len(lasts) / 2:
            return _has_tag_column(rows)
    column = named[0] if named else -2
    cells = [row[column] for row in rows if -len(row) <= column < len(row) and row[column]]
    n_lists = sum(bool(_LIST.match(cell)) for row in rows for cell in row)
    n_phrases = sum(len(cell.split()) > 1 for cell in cells)
    if not cells or 2 * n_phrases > len(cells) or 4 * n_lists > len(rows):
        return False
    has_offsets = headings.named(header, headings.START) and headings.named(header, headings.END)
    is_named = column in headings.named(header, headings.TOKEN) or (not header and not named)
    if _has_tag_column(rows) and (is_named or not has_offsets):
        return True
    is_short = median(map(len, cells)) <= _LONGEST_TOKEN[unit_of(cells)]
    return is_short and (is_named or bool(headings.named(header, headings.PARTS)))


def _text_rows(source: Source, delimiter: str, skipped: int) -> Iterator[tuple[int, list[str]]]:
    """Each row with its first line. Between tabs, quotes that don't pair up are text."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_JSON_LINE))
    if delimiter == "\t":
        source.keep()
    is_raw = delimiter == "\t" and not _is_quoted(source.raw(skipped))
    quoting: Any = csv.QUOTE_NONE if is_raw else csv.QUOTE_MINIMAL
    # Some people type a space after each delimiter, and then it is not part of the cell.
    is_spaced = skipped > 0 and f"{delimiter} " in source.head()[skipped - 1]
    reader = csv.reader(
        source.raw(skipped),
        delimiter=delimiter,
        quoting=quoting,
        skipinitialspace=is_spaced,
        strict=True,
    )
    first = skipped + 1
    try:
        for row in reader:
            if "".join(row).strip():
                yield first, row
            first = skipped + reader.line_num + 1
    except csv.Error as error:
        problem = (
            f'This row\'s quotes don\'t pair up ({error}). Inside a quoted cell, write " as "".'
        )
        raise InputError(source.name, first, problem) from error


def _is_quoted(lines: Iterator[str]) -> bool:
    """Whether the lines are as a spreadsheet would quote them."""
    try:
        rows = list(csv.reader(lines, delimiter="\t", strict=True))
    except csv.Error:
        return False
    return len({len(row) for row in rows if row}) <= 1
