"""Cutting a file with a token a row into cells. Quotes, commas, hashes and spaces may be tokens."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from kintag.errors import InputError
from kintag.formats.headings import header_in
from kintag.formats.remarks import Remarks
from kintag.settings import Reading

DOCUMENT_MARK = "-DOCSTART-"
TITLES = "lines above the header, left out"
_END_OF_FILE = "\x1a"  # as DOS marked it
_SAMPLE = 3000  # lines, spread over the file, that decide its width
_QUOTED = re.compile(r'"(?:[^"]|"")++"')


@dataclass
class Grid:
    header: list[str]  # empty if there is none
    columns: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # of each row
    breaks: list[int] = field(default_factory=list)  # rows that follow a blank line
    marks: list[int] = field(default_factory=list)  # rows that follow a document mark


def fields_of(line: str) -> list[str]:
    """Split at tabs if there are any, else at spaces. The first field may itself be a space."""
    line = line.rstrip(" \t")
    if "\t" in line:
        return [field.strip(" ") or field for field in line.split("\t") if field]
    fields = line.split(" ")
    if len(fields) == 1 and len(wide := line.split()) > 1:  # no-break or ideographic spaces
        return wide
    return [field for field in fields if field] if "" in fields else fields


def cells_of(line: str, delimiter: str) -> list[str]:
    """Keeps empty cells. Quotes that don't pair up are text."""
    cells = line.split(delimiter)
    if '"' in line and delimiter != "\t":
        try:
            (cells,) = csv.reader(
                [line], delimiter=delimiter, skipinitialspace=f'{delimiter} "' in line, strict=True
            )
        except csv.Error:
            cells = line.split(delimiter)
    return [cell.strip(" ") or cell for cell in cells]


def unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell


def grid_of(
    source: str, lines: Sequence[str], delimiter: str | None, reading: Reading, remarks: Remarks
) -> Grid:
    """Without a delimiter, tabs or spaces part the columns."""
    header, skipped, delimiter = _header(lines, delimiter, reading)
    remarks.add(TITLES, 1, sum(bool(line.strip()) for line in lines[: max(skipped - 1, 0)]))

    def split(line: str) -> list[str]:
        return cells_of(line, delimiter) if delimiter else fields_of(line)

    body = lines[skipped:]
    sample = [line for line in body[:: len(body) // _SAMPLE + 1] if line.strip()] or body
    widths = Counter(len(split(line)) for line in sample if _is_row(line, delimiter))
    width = len(header) or max(widths, key=lambda n: (widths[n], n == 2), default=2)
    # Most rows have nothing odd about them, and are split with one call.
    parting = delimiter or ("\t" if 2 * sum("\t" in line for line in sample) > len(sample) else " ")
    is_odd = re.compile("\t" if parting == " " else '[ "]').search
    first_name = header[0] if header else None
    grid, cells, opens = Grid(header), list[str](), True
    for number, line in enumerate(body, skipped + 1):
        row = line.split(parting)
        is_plain = len(row) == width and "" not in row and line[0] not in "#-"
        if not is_plain or is_odd(line) or row[0] == first_name or line.isspace():
            row = split(line)
            if "".join(row).strip() in ("", _END_OF_FILE):
                grid.breaks.append(len(grid.lines))
                opens = True
                continue
            if DOCUMENT_MARK in (unquoted(cell).upper() for cell in row[:2]):
                grid.marks.append(len(grid.lines))
                continue
            fits = len(row) == width and parting == (delimiter or " ")
            if row == header or (opens and _is_comment(line, parting, fits=fits)):
                continue
            row = _fitted(source, number, row, width, line, delimiter)
        cells += row
        grid.lines.append(number)
        opens = False
    grid.columns = [cells[i::width] for i in range(width)]
    if parting == "\t" and _has_spreadsheet_quotes(cells):
        grid.columns = [list(map(unquoted, column)) for column in grid.columns]
    return grid


def _is_row(line: str, delimiter: str | None) -> bool:
    return bool(line.strip(f" \t{delimiter or ''}")) and not line.startswith(("# ", DOCUMENT_MARK))


def _header(
    lines: Sequence[str], delimiter: str | None, reading: Reading
) -> tuple[list[str], int, str | None]:
    """The columns' names, the line that has them, and the delimiter that follows from that."""

    def split(line: str) -> list[str]:
        own = delimiter or ("\t" if "\t" in line else None)
        return list(map(unquoted, cells_of(line, own))) if own else fields_of(line)

    header = header_in(lines, split, reading)
    if header is None or not (delimiter or header.has_labels or "\t" in lines[header.line]):
        return [], 0, delimiter
    is_tabbed = "\t" in lines[header.line]
    return header.names, header.line + 1, delimiter or ("\t" if is_tabbed else None)


def _is_comment(line: str, parting: str, *, fits: bool) -> bool:
    """A hash can also be a token, in a row that is like the others."""
    if line[0] != "#" or "\t" in line or (fits and parting != " "):
        return False
    return " = " in line or (line[1:2] == " " and not fits)


def _fitted(
    source: str, number: int, row: list[str], width: int, line: str, delimiter: str | None
) -> list[str]:
    if delimiter:
        gaps = [i for i in range(len(row) - 1) if row[i] == row[i + 1] == ""]
        if len(row) == width + 1 and gaps and delimiter != "\t" and any(row[gaps[0] :]):
            row[gaps[0] : gaps[0] + 2] = [delimiter]  # as a token, without quotes
        # Empty cells too many are padding, or tabs that line the columns up.
        spare = set([i for i in range(len(row))[::-1] if not row[i]][: max(len(row) - width, 0)])
        row = [cell for i, cell in enumerate(row) if i not in spare]
        if len(row) < width and re.fullmatch(r'"[^"]+', row[-1]):
            problem = "A quoted cell has no end on this line. A token can't hold a line break."
            raise InputError(source, number, problem)
        if 1 < len(row) < width:
            row += [""] * (width - len(row))
    elif len(row) == width - 1 and line[0] in " \t":
        return [" " if line[0] == " " else "", *row]
    if len(row) != width:
        remedy = (
            f'put a token that holds "{delimiter}" in double quotes'
            if delimiter not in (None, "\t")
            else "separate the columns with tabs if a token or a label holds a space"
        )
        raise InputError(
            source,
            number,
            f"This row has {len(row)} column{'s' * (len(row) > 1)}, but most have {width}. Give "
            f"each token one row with its tag; {remedy}. A title needs a header below it.",
        )
    return row


def _has_spreadsheet_quotes(cells: Sequence[str]) -> bool:
    """Between tabs a quote is text, unless the file quotes as only a spreadsheet would."""
    kinds = set(cells)
    quoted = {cell for cell in kinds if '"' in cell}
    is_telling = not quoted.isdisjoint(['""""', '","']) or len(quoted) > 0.5 * len(kinds) > 1
    return is_telling and all(map(_QUOTED.fullmatch, quoted))
