"""The layout of a file with a token a row: which columns hold the token, the tag and the ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from kintag.errors import InputError
from kintag.formats import headings
from kintag.formats.grid import Grid
from kintag.formats.roles import Sample
from kintag.formats.styles import Style, style_of
from kintag.settings import Reading

_FIRST_ROWS = 1000
_SAMPLE = 20_000  # rows, spread over the file


@dataclass(frozen=True)
class Layout:
    token: int
    tag: int | None  # None in a file of tokens alone
    ids: Sequence[int]  # of rows, tokens, sentences or documents
    kind: int | None = None  # has the labels, if the tags are only B, I and O


def layout_of(source: str, grid: Grid, reading: Reading) -> Layout:
    names, columns = grid.header, grid.columns
    used = [i for i, column in enumerate(columns) if any(column)]
    step = len(grid.lines) // _SAMPLE + 1
    styles = {i: style_of(list(filter(None, columns[i][::step])) or ["?"]) for i in used}
    first_rows = list(zip(*(column[:_FIRST_ROWS] for column in columns), strict=True))
    token = Sample(names, first_rows).text_column(source, reading)
    tag: int | None
    if reading.tag_column is not None:
        tag = headings.chosen(source, reading.tag_column, names, used)
    else:
        tag = _named_tag(names, {i: own for i, own in styles.items() if i != token}, reading)
    ids = [
        i
        for patterns in (headings.SENTENCE_ID, headings.DOCUMENT_ID, headings.ROW_ID)
        for i in headings.named(names, patterns)
        if i in used and i not in (token, tag)
    ]
    rest = [i for i in used if i not in ids]
    while len(rest) > 2 and rest[0] not in (token, tag) and styles[rest[0]] == "words":
        if not _holds_ids(columns[rest[0]][:_SAMPLE]):
            break
        ids.append(rest.pop(0))
    if token is not None and token not in used:
        raise InputError(source, None, f"Column {token + 1}, of the tokens, is empty.")
    if tag is not None and (tag == token or rest == [tag]):
        raise InputError(source, None, f"Column {tag + 1} can't hold both the tokens and the tags.")
    if (len(rest) < 2 and tag is None) or (reading.texts_only and token is not None):
        return Layout(token if token is not None else min(rest, default=0), None, ids)
    if tag is None:
        tag = _tag_column(source, {i: styles[i] for i in rest}, token, reading)
    token = next((i for i in [*rest, *ids] if i != tag), 0) if token is None else token
    kind = None
    if styles.get(tag) == "roles":
        kinds = headings.named(names, [*headings.TYPE, "labels?"])
        kind = next((i for i in kinds if i in used and i not in (token, tag)), None)
    return Layout(token, tag, ids, kind)


def _named_tag(names: Sequence[str], styles: dict[int, Style], reading: Reading) -> int | None:
    """Entity tags show by their look, and the names only choose among those."""
    marked = [i for i in styles if styles[i] in ("prefixed", "roles") and reading.task != "pos"]
    allowed = [name if i in (marked or styles) else "?" for i, name in enumerate(names)]
    found = headings.named(allowed, headings.label_patterns(reading))
    return found[0] if len(found) == 1 else None


def openings(grid: Grid, layout: Layout) -> tuple[list[int], list[int]]:
    """The rows at which sentences begin, and those at which documents do."""
    breaks, marks = set(grid.breaks), set(grid.marks)
    has_breaks = any(0 < row < len(grid.lines) for row in breaks)
    sentence_ids = [i for i in headings.named(grid.header, headings.SENTENCE_ID) if i in layout.ids]
    if sentence_ids:  # they decide, so that an empty row among a sentence's is harmless
        breaks = set(_changes(grid.columns[sentence_ids[0]]))
    document_ids, texts = (
        set(headings.named(grid.header, own)) for own in (headings.DOCUMENT_ID, headings.TEXT)
    )
    for i in layout.ids:
        if i in document_ids:
            marks.update(_changes(grid.columns[i]))
        elif not has_breaks and not sentence_ids:
            breaks.update(_restarts(grid.columns[i]))
    for i, column in enumerate(grid.columns if grid.lines else ()):
        if not has_breaks and not breaks - {0, len(column)} and i not in (layout.token, layout.tag):
            breaks.update(_changes(column) if i in texts else _unnamed_openings(column))
    return sorted(row for row in {0, *breaks, *marks} if row < len(grid.lines)), sorted(marks)


def _holds_ids(column: Sequence[str]) -> bool:
    """Token numbers are digits, and sentence ids repeat from row to row."""
    n_repeats = sum(below in (above, "") for above, below in pairwise(column))
    return all(map(str.isdigit, column)) or 2 * n_repeats >= len(column)


def _changes(ids: Sequence[str]) -> list[int]:
    """An empty cell continues the one above."""
    filled = [(-1, ""), *((row, own) for row, own in enumerate(ids) if own)]
    return [row for (_, above), (row, own) in pairwise(filled) if own != above]


def _restarts(ids: Sequence[str]) -> list[int]:
    """Where token numbers begin again, or any other id changes."""
    if all(own.isdecimal() and len(own) < 10 for own in ids):
        steps = [below - above for above, below in pairwise(map(int, ids))]
        if steps and 2 * steps.count(0) < len(steps) and (min(steps) < 0 or 0 not in steps):
            return [row for row, step in enumerate(steps, 1) if step <= 0]
    changes = _changes(ids)
    return changes if len(changes) < len(ids) else []


def _unnamed_openings(column: Sequence[str]) -> list[int]:
    """If a column has ids that never come back, or offsets that go back to the same start."""
    rows = _restarts(column)
    firsts = {column[row] for row in rows}
    are_numbered = all(any(map(str.isdecimal, own)) for own in set(column))
    are_new = are_numbered and len(firsts) == len(rows) and 2 * len(rows) <= len(column) + 1
    return rows if are_new or (firsts == {column[0]} and column[0].isdecimal()) else []


def _tag_column(source: str, styles: dict[int, Style], token: int | None, reading: Reading) -> int:
    first, *later = styles
    marked = [i for i in styles if styles[i] != "words" and i != token]
    others = later if token is None else [i for i in styles if i != token]
    plain = [i for i in others if styles[i] == "words"]
    if reading.task == "pos" and len(plain) == 1:
        return plain[0]
    if reading.task != "pos" and (others[-1] in marked or len(marked) == 1):
        return marked[-1]
    if len(others) == 1 or reading.texts_only:
        return others[-1]
    problem = (
        f"Any of columns {first + 2} to {later[-1] + 1} could hold the tags. "
        "Pass --tag-column to choose."
    )
    raise InputError(source, None, problem)
