"""CSV and TSV: finding the delimiter and the header, and reading the rows."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from kintag.errors import InputError
from kintag.formats import conll, headings
from kintag.formats.corpus import Stream
from kintag.formats.dialects import read_records
from kintag.formats.grid import TITLES, cells_of, unquoted
from kintag.formats.headings import Header
from kintag.formats.roles import Sample
from kintag.formats.sheet import records_of
from kintag.formats.source import Source
from kintag.limits import LONGEST_JSON_LINE
from kintag.settings import Format, Reading

SUFFIXES = {".csv": ",", ".tsv": "\t"}
_WIDEST = 20_000  # characters of a line that are looked at for its shape
_DELIMITERS = "\t,;|"


@dataclass(frozen=True)
class _Shape:
    delimiter: str
    header: Header | None
    sample: Sample

    @property
    def format(self) -> Format:
        return "tsv" if self.delimiter == "\t" else "csv"

    @property
    def n_skipped(self) -> int:
        return self.header.line + 1 if self.header else 0


def format_of(source: Source, reading: Reading) -> Format | None:
    """Told from a header, or from tags. Tabs between a token and its tag make a column file."""
    shape = _shape(source, reading)
    sample = shape.sample
    if shape.header is None:
        is_table = sample.has_tags() or sample.are_pairs()
    elif source.suffix in SUFFIXES or reading.text_column is not None:
        is_table = True
    else:  # a line of prose may be "Date, data, type", but then the next are not like it
        lines = source.head()[shape.n_skipped :]
        rows = list(_rows(lines, shape.delimiter, skipinitialspace=True))
        n_fitting = sum(len(row) == sample.width for row in rows[:-1] or rows)
        is_even = n_fitting >= (0.5 if shape.header.has_labels else 0.9) * max(len(rows) - 1, 1)
        is_table = sample.width > 1 and is_even
    if not is_table:
        return None
    is_columns = sample.has_a_token_a_row(sample.text_column(source.name, reading))
    return "conll" if is_columns and shape.delimiter == "\t" else shape.format


def read(source: Source, reading: Reading) -> Stream:
    shape = _shape(source, reading)
    text = shape.sample.text_column(source.name, reading)
    if shape.sample.has_a_token_a_row(text):
        return conll.read(source, reading, shape.delimiter)
    rows = _text_rows(source, shape)
    records, rest = records_of(source.name, shape.sample, text, rows, reading)
    stream = read_records(source.name, records, rest)
    stream.format = shape.format
    titles = source.head()[: max(shape.n_skipped - 1, 0)]
    stream.remarks.add(TITLES, 1, len(list(_rows(titles, shape.delimiter))))
    return stream


def _shape(source: Source, reading: Reading) -> _Shape:
    usual = SUFFIXES.get(source.suffix, "\t")
    delimiters = "\t" if reading.format == "tsv" else _DELIMITERS + "，" * (usual == ",")
    lines = [line[:_WIDEST] for line in source.head()]

    def shape(delimiter: str) -> _Shape:
        split = partial(_cells, delimiter=delimiter)
        header = headings.header_in(lines, split, reading)
        rows = list(map(split, lines[header.line + 1 if header else 0 :]))
        if header is None and isinstance(reading.text_column, int) and _has_odd_top(rows):
            header = Header(0, rows.pop(0), has_labels=False)
        filled = [i for i, row in enumerate(rows) if "".join(row).strip()]
        has_breaks = bool(filled) and filled[-1] - filled[0] >= len(filled)
        sample = Sample(header.names if header else [], [rows[i] for i in filled], has_breaks)
        return _Shape(delimiter, header, sample)

    def merit(own: _Shape) -> tuple[bool | int, ...]:
        sample, is_usual = own.sample, own.delimiter == usual
        widths = Counter(len(row) for row in sample.rows if len(row) > 1)
        is_even = 2 * max(widths.values(), default=0) > len(sample.rows)
        is_named = len(sample.names) > 1
        is_tagged = not is_named and (sample.has_tags() or sample.are_pairs())
        has_labels = is_named and own.header is not None and own.header.has_labels
        is_whole = len(sample.names) == 1 and is_usual  # a header of one name
        return (
            has_labels,
            is_named,
            is_whole,
            is_tagged,
            is_even and own.delimiter != "，",
            is_usual,
        )

    present = [own for own in delimiters if own == usual or any(own in line for line in lines[:30])]
    return max(map(shape, present or delimiters[0]), key=merit)


def _cells(line: str, delimiter: str) -> list[str]:
    cells = cells_of(line, delimiter)
    return list(map(unquoted, cells)) if delimiter == "\t" and '"' in line else cells


def _has_odd_top(rows: list[list[str]]) -> bool:
    """Above a column of numbers, a cell that is none can only be the column's name."""
    columns = zip(*filter(any, rows[1:]), strict=False)
    pairs = zip(rows[0] if rows else (), columns, strict=False)
    return any(not top.isdecimal() and all(map(str.isdecimal, own)) for top, own in pairs)


def _reader(lines: Iterable[str], delimiter: str, **dialect: Any) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_JSON_LINE))
    return csv.reader(lines, delimiter=delimiter, **dialect)


def _rows(lines: Iterable[str], delimiter: str, **dialect: Any) -> Iterator[list[str]]:
    return (row for row in _reader(lines, delimiter, **dialect) if "".join(row).strip())


def _text_rows(source: Source, shape: _Shape) -> Iterator[tuple[int, list[str]]]:
    """Each row with its first line."""
    delimiter, skipped = shape.delimiter, shape.n_skipped
    is_raw = delimiter == "\t" and not _is_quoted(source, skipped)
    # Some people type a space after each delimiter, and then it is not part of the cell.
    is_spaced = skipped > 0 and f"{delimiter} " in source.head()[skipped - 1]
    quoting = csv.QUOTE_NONE if is_raw else csv.QUOTE_MINIMAL
    reader = _reader(
        source.raw(skipped), delimiter, quoting=quoting, skipinitialspace=is_spaced, strict=True
    )
    first = skipped + 1
    try:
        for row in reader:
            if "".join(row).strip():
                yield first, row
            first = skipped + reader.line_num + 1
    except csv.Error as error:
        problem = f'This row\'s quotes don\'t pair up ({error}). In a quoted cell, write " as "".'
        raise InputError(source.name, first, problem) from error


def _is_quoted(source: Source, skipped: int) -> bool:
    """Between tabs, quotes are text if they don't pair up, or if a pair would hold whole rows."""
    source.keep()
    with suppress(csv.Error):
        cells = (cell for row in _rows(source.raw(skipped), "\t", strict=True) for cell in row)
        return not any("\t" in cell.partition("\n")[2] for cell in cells)
    return False
