"""Column files: a token and its tag a line, and a blank line between sentences."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from kintag.arrays import IntArray
from kintag.document import OUTSIDE, Document, Span
from kintag.errors import InputError
from kintag.formats.columns import DOCUMENT_MARK, Layout, Row, fields_of, is_header, layout_of
from kintag.formats.corpus import GROUP, Remarks, Stream
from kintag.formats.rows import Rows
from kintag.formats.source import Line, blocks
from kintag.settings import Reading, Scheme, Task
from kintag.text import schemes
from kintag.text.forms import unit_of
from kintag.text.schemes import Tag, parse
from kintag.text.spacing import join

_SAMPLE = 2000  # sentences, spread over the file, that decide the layout


def read(source: str, lines: Iterator[Line], reading: Reading) -> Stream:
    sentences, groups, width = _sentences(source, lines)
    sample = sentences[:: max(len(sentences) // _SAMPLE, 1)]
    layout = layout_of(source, sample, width, reading)
    unit = unit_of(" ".join(fields[layout.token] for _, fields in rows) for rows in sample)
    tagged = [_tags(source, rows, layout) for rows in sentences]
    reader = TagReader(tagged, reading, has_scheme=layout.style in ("prefixed", "roles"))
    documents = []
    for rows, tags, group in zip(sentences, tagged, groups, strict=True):
        text, offsets = join([fields[layout.token] for _, fields in rows], unit)
        line = rows[0][0]
        spans = reader.spans(text, offsets, tags, line) if tags else None
        extra = {GROUP: group} if group else {}
        documents.append(Document(text, spans, offsets, presplit=True, extra=extra, line=line))
    return Stream(
        source=source,
        format="conll",
        documents=documents,
        task=layout.task,
        scheme=reader.scheme,
        remarks=reader.remarks,
    )


class TagReader:
    """Turns one file's tags into spans, noting those that its scheme doesn't allow."""

    def __init__(
        self, tagged: Sequence[Sequence[Tag]], reading: Reading, *, has_scheme: bool
    ) -> None:
        self.scheme = (reading.scheme or schemes.detect(tagged)) if has_scheme else None
        self.remarks = Remarks()
        self._strict = reading.strict
        self._lone_begin = self.scheme in ("bioes", "bmes", "bilou") and not any(
            role in "SU" for tags in tagged for role, _ in tags
        )

    def spans(self, text: str, offsets: IntArray, tags: Sequence[Tag], line: int) -> list[Span]:
        starts, ends = offsets.T.tolist()
        spans = []
        for chunk in schemes.chunks(tags, self.scheme or "bio", lone_begin=self._lone_begin):
            if self.scheme and not chunk.well_formed:
                fate = "left out" if self._strict else "read as conlleval reads them"
                self.remarks.add(f"ill-formed spans, {fate}", line + chunk.start)
                if self._strict:
                    continue
            start, end = starts[chunk.start], ends[chunk.stop - 1]
            spans.append(Span(start, end, chunk.label, text[start:end]))
        return spans


def _sentences(source: str, lines: Iterator[Line]) -> tuple[list[list[Row]], list[int], int]:
    """Rows of equal width by sentence, the document number of each sentence, and that width."""
    parsed = [
        [(number, line, fields_of(line)) for number, line in block] for block in blocks(lines)
    ]
    widths = Counter(len(row[2]) for block in parsed for row in block if row[1][:2] != "# ")
    width = max(widths, key=lambda n: (widths[n], n == 2), default=2)
    if parsed and is_header(parsed[0][0][2]):
        del parsed[0][0]
    sentences, groups, group = [], [], 0
    for block in parsed:
        rows: list[Row] = []
        tabbed = "\t" in block[-1][1]
        for number, line, fields in block:
            if fields[0] == DOCUMENT_MARK:
                group += 1
            elif not rows and _is_comment(line, fits=len(fields) == width, tabbed=tabbed):
                continue
            elif len(fields) == width:
                rows.append((number, fields))
            elif len(fields) == width - 1 and line[0] == " ":
                rows.append((number, [" ", *fields]))
            else:
                raise InputError(
                    source,
                    number,
                    f"This row has {len(fields)} column{'s' * (len(fields) > 1)}, but most have "
                    f"{width}. Give each token one row with its tag; separate the columns with "
                    "tabs if a token holds a space.",
                )
        if rows:
            sentences.append(rows)
            groups.append(group)
    return sentences, groups, width


def _is_comment(line: str, *, fits: bool, tabbed: bool) -> bool:
    """A hash can also be a token, in a row that is like the others."""
    if line[0] != "#" or "\t" in line:
        return False
    return " = " in line or (line[1:2] == " " and (tabbed or not fits))


def _tags(source: str, rows: Sequence[Row], layout: Layout) -> list[Tag]:
    if layout.tag is None:
        return []
    tags = []
    for number, fields in rows:
        tag = layout.parse(fields[layout.tag])
        token = fields[layout.token]
        if tag is None or (layout.style == "inside" and token == OUTSIDE != fields[layout.tag]):
            problem = (
                f'"{fields[layout.tag][:40]}" is not a tag like those on the other lines, '
                "such as O or B-LOC. Correct it, or pass --tag-column."
            )
            if parse(token):
                problem = (
                    f'"{token}" is in column {layout.token + 1}, but the other lines have their '
                    f"tag in column {layout.tag + 1}. Swap the two, or pass --tag-column."
                )
            raise InputError(source, number, problem)
        tags.append(tag)
    return tags


def write(sentences: Iterable[Rows], task: Task | None, scheme: Scheme | None) -> Iterator[str]:
    for rows in sentences:
        if rows.opens_document:
            yield f"{DOCUMENT_MARK}\t{OUTSIDE}\n\n"
        if task is None:
            yield "".join(f"{word}\n" for word in rows.words) + "\n"
        else:
            pairs = zip(rows.words, rows.tags(task, scheme), strict=True)
            yield "".join(f"{word}\t{tag}\n" for word, tag in pairs) + "\n"
