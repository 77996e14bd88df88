"""Column files: a token and its tag a row, and a blank line or a new id between sentences."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, compress, pairwise

from kintag.document import OUTSIDE
from kintag.errors import InputError
from kintag.formats.columns import layout_of, openings
from kintag.formats.corpus import GROUP, Stream
from kintag.formats.grid import DOCUMENT_MARK, Grid, grid_of
from kintag.formats.headings import with_task_of
from kintag.formats.remarks import Remarks
from kintag.formats.rows import Rows
from kintag.formats.source import Source
from kintag.formats.tokens import Sentence, read_tokens
from kintag.settings import Format, Reading, Scheme, Task

_LONGEST_SENTENCE = 300  # tokens, beyond which a file without breaks is remarked on


def read(source: Source, reading: Reading, delimiter: str | None = None) -> Stream:
    name, remarks = source.name, Remarks()
    format: Format = "conll" if delimiter is None else "tsv" if delimiter == "\t" else "csv"
    grid = grid_of(name, [line for _, line in source.lines()], delimiter, reading, remarks)
    if not grid.lines:
        return Stream(source=name, format=format, documents=[])
    layout = layout_of(name, grid, reading)
    if layout.tag is not None:
        _drop_empty_rows(grid, layout.token, layout.tag)
    words = grid.columns[layout.token]
    tags = None if layout.tag is None else grid.columns[layout.tag]
    if tags and layout.kind is not None:
        pairs = zip(tags, grid.columns[layout.kind], strict=True)
        tags = [role if role.upper() in (OUTSIDE, "") else f"{role}-{kind}" for role, kind in pairs]
    if tags and not reading.texts_only and (blanks := {t for t in set(tags) if not t.strip()}):
        problem = "This token has no tag. Write O for one that is in no entity."
        raise InputError(name, grid.lines[min(map(tags.index, blanks))], problem)
    starts, marks = openings(grid, layout)
    if len(starts) == 1 and len(words) > _LONGEST_SENTENCE:
        remarks.add("tokens read as one text, for want of blank lines or ids", None, len(words))
    sentences = []
    for start, stop in pairwise([*starts, len(words)]):
        group, lines = bisect_right(marks, start), grid.lines[start:stop]
        extra = {GROUP: group} if group else {}
        own = tags and tags[start:stop]
        sentences.append(Sentence(lines[0], words[start:stop], own, lines, extra))
    if grid.header and layout.tag is not None:
        reading = with_task_of(grid.header[layout.tag], reading)
    return read_tokens(name, format, sentences, reading, remarks)


def _drop_empty_rows(grid: Grid, token: int, tag: int) -> None:
    """A data frame numbers the empty rows between sentences too."""
    if "" not in grid.columns[tag]:
        return
    pairs = zip(grid.columns[token], grid.columns[tag], strict=True)
    is_kept = [bool(word or own) for word, own in pairs]
    places = [0, *accumulate(is_kept)]
    empty = [row for row, own in enumerate(is_kept) if not own]
    grid.breaks = [places[row] for row in (*grid.breaks, *empty)]
    grid.marks = [places[row] for row in grid.marks]
    grid.lines = list(compress(grid.lines, is_kept))
    grid.columns = [list(compress(column, is_kept)) for column in grid.columns]


def write(sentences: Iterable[Rows], task: Task | None, scheme: Scheme | None) -> Iterator[str]:
    for rows in sentences:
        if rows.opens_document:
            yield f"{DOCUMENT_MARK}\t{OUTSIDE}\n\n"
        if task is None:
            yield "".join(f"{word}\n" for word in rows.words) + "\n"
        else:
            pairs = zip(rows.words, rows.tags(task, scheme), strict=True)
            yield "".join(f"{word}\t{tag}\n" for word, tag in pairs) + "\n"
