"""Segmented text: one sentence a line, with spaces between its words."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from kintag.document import WORD, Document, Span
from kintag.errors import InputError
from kintag.formats.corpus import Stream
from kintag.formats.source import Source
from kintag.settings import Reading, Unit
from kintag.text.forms import unit_of
from kintag.text.spacing import join

_WORD_AND_TAG = re.compile(r".+[/_][A-Za-z]{1,20}")


def read(source: Source, reading: Reading) -> Stream:
    lines = source.lines()
    head = list(islice(lines, 200))
    filled = [line for line in head if line[1].strip()]
    if carries_tags([line for _, line in filled]):
        raise InputError(
            source.name,
            filled[0][0],
            f'The words carry tags, as in "{filled[0][1].split()[0]}". Remove those, '
            "or write one word and its tag a line.",
        )
    unit = unit_of(line for _, line in head)
    wanted = (line for line in chain(head, lines) if reading.texts_only or line[1].strip())
    documents = (_document(line.split(), unit, number) for number, line in wanted)
    return Stream(source=source.name, format="segmented", documents=documents, task="cws")


def carries_tags(lines: Iterable[str]) -> bool:
    words = [word for line in lines for word in line.split()]
    return sum(bool(_WORD_AND_TAG.fullmatch(word)) for word in words) > 0.8 * len(words)


def _document(words: list[str], unit: Unit, line: int) -> Document:
    text, offsets = join(words, unit, space_latin=False)  # where words end is the question
    spans = [
        Span(start, end, WORD, word)
        for start, end, word in zip(*offsets.T.tolist(), words, strict=True)
    ]
    return Document(text, spans, offsets, presplit=True, line=line)


def write(documents: Iterable[Document]) -> Iterator[str]:
    for document in documents:
        yield " ".join(part for span in document.spans or () for part in span.text.split()) + "\n"
