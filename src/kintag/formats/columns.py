"""The layout of a file with a token a row: which columns hold the token, the tag and the ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from kintag.errors import InputError
from kintag.formats import headings
from kintag.formats.grid import Grid
from kintag.formats.styles import Style, style_of
from kintag.settings import Reading

_SAMPLE = 20_000  # rows, spread over the file


@dataclass(frozen=True)
class Layout:
    token: int
    tag: int | None  # None in a file of tokens alone
    ids: Sequence[int]  # of rows, tokens, sentences or documents


def layout_of(source: str, grid: Grid, reading: Reading) -> Layout:
    names, columns = grid.header, grid.columns
    used = [i for i, column in enumerate(columns) if any(column)]
    token, tag = (
        None if given is None else headings.chosen(source, given, names, used)
        for given in (reading.text_column, reading.tag_column)
    )
    if token is None:
        token = next(iter(headings.named(names, [*headings.TOKEN, *headings.TEXT])), None)
    if tag is None and len(tags := headings.named(names, headings.label_patterns(reading))) == 1:
        tag = tags[0] if tags[0] in used and tags[0] != token else None
    step = len(grid.lines) // _SAMPLE + 1
    styles = {i: style_of(list(filter(None, columns[i][::step])) or ["?"]) for i in used}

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
    if tag is not None and (tag == token or rest == [tag]):
        raise InputError(source, None, f"Column {tag + 1} can't hold both the tokens and the tags.")
    if (len(rest) < 2 and tag is None) or (reading.texts_only and token is not None):
        return Layout(token if token is not None else min(rest, default=0), None, ids)
    if tag is None:
        tag = _tag_column(source, {i: styles[i] for i in rest}, token, reading)
    first = next((i for i in [*rest, *ids] if i != tag), 0)
    return Layout(first if token is None else token, tag, ids)


def openings(grid: Grid, layout: Layout) -> tuple[list[int], list[int]]:
    """The rows at which sentences begin, and those at which documents do."""
    breaks, marks = set(grid.breaks), set(grid.marks)
    has_breaks = any(0 < row < len(grid.lines) for row in breaks)
    sentence_ids = [i for i in headings.named(grid.header, headings.SENTENCE_ID) if i in layout.ids]
    if sentence_ids:  # they decide, so that an empty row among a sentence's is harmless
        breaks = set(_changes(grid.columns[sentence_ids[0]]))
    for i in layout.ids:
        if i in headings.named(grid.header, headings.DOCUMENT_ID):
            marks.update(_changes(grid.columns[i]))
        elif not has_breaks and not sentence_ids:
            breaks.update(_restarts(grid.columns[i]))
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
        if 2 * steps.count(0) < len(steps) and (min(steps) < 0 or 0 not in steps):
            return [row for row, step in enumerate(steps, 1) if step <= 0]
    changes = _changes(ids)
    return changes if len(changes) < len(ids) else []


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
