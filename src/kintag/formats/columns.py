"""The layout of a column file: which column holds the token, which the tag, and what tags mean."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from kintag.document import OUTSIDE, WORD
from kintag.errors import InputError
from kintag.settings import Reading, Task
from kintag.text.schemes import Tag, parse

# prefixed: B-LOC. roles: a bare B or E. inside: a bare LOC or O. words: a part of speech.
Style = Literal["prefixed", "roles", "inside", "words"]
Row = tuple[int, list[str]]  # a line number and its fields

DOCUMENT_MARK = "-DOCSTART-"
_UNNAMED = "ENTITY"  # the label of entities tagged with a bare B, I and O
_SEGMENT_LABELS = {WORD, "CWS", "SEG", "W"}
_BARE_ROLES = frozenset("BIMESLU")
_TOKEN_HEADER = re.compile(r"(?i)tokens?|words?|char|character|form|text|字|词")
_TAG_HEADER = re.compile(r"(?i:(ner_)?tags?|labels?|ner|upos|标签)|[Pp]os")


@dataclass(frozen=True)
class Layout:
    token: int
    tag: int | None  # None in a file of tokens alone
    style: Style = "words"
    task: Task | None = None

    def parse(self, tag: str) -> Tag | None:
        if self.style == "prefixed":
            parsed = parse(tag)
            if parsed and self.task == "cws":
                return parsed[0], WORD
            return parsed
        if self.style == "words":
            return "S", WORD if self.task == "cws" else tag
        if tag == OUTSIDE:
            return OUTSIDE, ""
        if self.style == "inside":
            return "I", tag
        label = WORD if self.task == "cws" else _UNNAMED
        return (tag.upper(), label) if tag.upper() in _BARE_ROLES else None


def fields_of(line: str) -> list[str]:
    """Split at tabs if there are any, else at spaces. The first field may itself be a space."""
    line = line.rstrip(" \t")
    if "\t" in line:
        return [field.strip(" ") or field for field in line.split("\t") if field]
    fields = line.split(" ")
    return [field for field in fields if field] if "" in fields else fields


def is_header(fields: Sequence[str]) -> bool:
    return all(any(map(name.fullmatch, fields)) for name in (_TOKEN_HEADER, _TAG_HEADER))


def style_of(tags: Sequence[str]) -> Style:
    counts = Counter(tags)
    n_outside = counts[OUTSIDE]
    n_parsed = sum(count for tag, count in counts.items() if parse(tag))
    n_roles = sum(count for tag, count in counts.items() if tag.upper() in _BARE_ROLES)
    if n_roles and n_roles + n_outside >= 0.99 * len(tags):
        return "roles"
    n_others = len(tags) - n_parsed
    if 2 * n_parsed >= len(tags) and n_parsed - n_outside >= n_others:
        return "prefixed"
    if 2 * n_outside >= len(tags):
        return "prefixed" if n_parsed > n_outside or n_others <= 1 else "inside"
    return "words"


def layout_of(
    source: str, sentences: Sequence[Sequence[Row]], width: int, reading: Reading
) -> Layout:
    """Work out the layout from rows that all have `width` fields."""
    rows = [fields for sentence in sentences for _, fields in sentence]
    if width == 1 or not rows:
        return Layout(0, None)
    columns = list(zip(*rows, strict=True))
    styles = [style_of(column) for column in columns]
    first = 0
    while width - first > 2 and styles[first] == "words" and _holds_ids(columns[first]):
        first += 1
    tag = _tag_column(source, styles, first=first, reading=reading) % width
    token = next(i for i in range(first, width) if i != tag)
    style, tags = styles[tag], set(columns[tag])
    task = reading.task or task_of(style, tags)
    marks_entities = OUTSIDE in tags and style != "words"
    if task == "ner" and style == "words":
        fits = OUTSIDE in tags or any(map(has_role, tags))
        style = "prefixed" if any(map(has_role, tags)) else "inside"
    elif task == "pos" and style != "prefixed":
        fits, style = True, "words"
    else:
        fits = task == "ner" or not marks_entities
    if not fits:
        problem = (
            f"The tags in column {tag + 1}, such as {max(tags)}, don't suit the task {task}. "
            "Check the file, or pass --tag-column."
        )
        raise InputError(source, sentences[0][0][0], problem)
    return Layout(token, tag, style, task)


def has_role(tag: str) -> bool:
    return (parse(tag) or ("", ""))[1] != ""


def _holds_ids(column: Sequence[str]) -> bool:
    """Token numbers are digits, and sentence ids repeat from row to row."""
    n_repeats = sum(above == below for above, below in pairwise(column))
    return all(map(str.isdigit, column)) or 2 * n_repeats >= len(column)


def _tag_column(source: str, styles: Sequence[Style], *, first: int, reading: Reading) -> int:
    width = len(styles)
    if reading.tag_column is not None:
        if not 0 < abs(reading.tag_column) <= width:
            problem = f"There is no column {reading.tag_column}; the rows have {width}."
            raise InputError(source, None, problem)
        return reading.tag_column - (reading.tag_column > 0)
    marked = [i for i in range(first, width) if styles[i] != "words"]
    plain = [i for i in range(first + 1, width) if styles[i] == "words"]
    if reading.task == "pos" and len(plain) == 1:
        return plain[0]
    if reading.task != "pos" and (width - 1 in marked or len(marked) == 1):
        return marked[-1]
    if width - first == 2 or not (plain or marked[:-1]):
        return width - 1
    raise InputError(
        source,
        None,
        f"Any of columns {first + 2} to {width} could hold the tags. Pass --tag-column to choose.",
    )


def task_of(style: Style, tags: set[str]) -> Task:
    if style == "words":
        return "pos"
    if OUTSIDE in tags:
        return "ner"
    labels = {parsed[1].upper() for parsed in map(parse, tags) if parsed}
    return "cws" if labels <= _SEGMENT_LABELS else "ner"
