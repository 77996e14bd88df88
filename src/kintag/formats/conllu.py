"""CoNLL-U. Words and their parts of speech are read; entities travel as NER= in MISC."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from kintag.arrays import IntArray
from kintag.document import OUTSIDE, WORD, Document, Span, as_offsets
from kintag.errors import InputError
from kintag.formats import headings
from kintag.formats.corpus import GROUP, Stream
from kintag.formats.remarks import Remarks
from kintag.formats.rows import Rows
from kintag.formats.source import Line, Source, blocks
from kintag.formats.tokens import Sentence, spans_of
from kintag.settings import Reading, Scheme, Task, Unit
from kintag.text.forms import unit_of
from kintag.text.schemes import Tag, parse
from kintag.text.spacing import locate

ROW_ID = re.compile(r"([0-9]{1,9})(?:([-.])([0-9]{1,9}))?")
_ENTITY = re.compile(r"(?:^|\|)(?:NER|NE|ner|name)=([^|]+)")
_COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_UPOS, _MISC, _BLANK = 3, 9, "_"


@dataclass
class _Sentence:
    line: int
    text: str | None = None
    opens_document: bool = False
    forms: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    miscs: list[str] = field(default_factory=list)
    spaced: list[bool] = field(default_factory=list)  # whether a space follows each word
    contractions: set[int] = field(default_factory=set)  # words that the next is not written after


def read(source: Source, reading: Reading) -> Stream:
    name, remarks, column = source.name, Remarks(), _UPOS
    if reading.tag_column is not None:
        column = headings.chosen(name, reading.tag_column, _COLUMNS, range(len(_COLUMNS)))
    parsed = (_sentence(name, block, column) for block in blocks(source.lines()))
    sentences = [sentence for sentence in parsed if sentence.forms]
    unit = unit_of(" ".join(sentence.forms) for sentence in sentences)
    task = reading.task or _task(sentences, unit)
    placed = [_text(sentence, unit, remarks) for sentence in sentences]
    stream = Stream(source=name, format="conllu", documents=(), task=task, remarks=remarks)
    if task == "ner" and sentences:
        if not _has_entities(sentences):
            problem = "No word has NER= in its MISC column, so there are no entities to read."
            raise InputError(name, None, problem)
        tags = [_entity_tags(name, sentence) for sentence in sentences]
        rows = [Sentence(sentence.line, sentence.forms) for sentence in sentences]
        entities, stream.scheme = spans_of(rows, placed, tags, reading, remarks, has_scheme=True)
    documents, group = [], 0
    for i, (sentence, (text, offsets)) in enumerate(zip(sentences, placed, strict=True)):
        spans, partial = None, False
        if task == "ner":
            spans = entities[i]
        elif task is not None:
            labels = [WORD] * len(sentence.forms) if task == "cws" else sentence.tags
            words = zip(*offsets.T.tolist(), labels, sentence.forms, strict=True)
            known = [Span(*word) for word in words if word[2] not in (_BLANK, "")]
            spans, partial = known or None, 0 < len(known) < len(labels)
        group += sentence.opens_document
        extra = {GROUP: group} if group else {}
        documents.append(Document(text, spans, offsets, True, partial, (), extra, sentence.line))
    stream.documents = documents
    return stream


def _sentence(source: str, block: list[Line], column: int) -> _Sentence:
    sentence = _Sentence(block[0][0])
    multiword: list[str] = []
    first = last = 0  # the ids that `multiword` stands for
    for number, line in block:
        if line[0] == "#":
            key, _, value = line[1:].partition("=")
            sentence.opens_document |= key.strip().startswith("newdoc")
            if key.strip() == "text":
                sentence.text = value.strip()
            continue
        row = line.rstrip("\t ").split("\t")
        if len(row) != 10 or not row[1] or not (match := ROW_ID.fullmatch(row[0])):
            problem = (
                "A CoNLL-U row has an id, a form and eight more fields, separated by tabs; "
                f"this one has {len(row)} fields. Write _ for an empty one."
            )
            raise InputError(source, number, problem)
        if match[2] == "-":
            multiword, first, last = row, int(match[1]), int(match[3])
        elif not match[2]:  # rows such as 4.1 are empty nodes, not words
            if not sentence.forms:
                sentence.line = number
            sentence.forms.append(row[1])
            sentence.tags.append(row[column])
            sentence.miscs.append(row[_MISC])
            if int(match[1]) != (n := len(sentence.forms)):
                problem = f"Expected word {n}. Put a blank line between sentences, and only there."
                raise InputError(source, number, problem)
            misc = (multiword if n == last else row)[_MISC]
            sentence.spaced.append(not first <= n < last and "SpaceAfter=No" not in misc)
            if n == last and "".join(sentence.forms[first - 1 :]) != multiword[1]:
                sentence.contractions.update(range(first - 1, last - 1))
    return sentence


def _task(sentences: list[_Sentence], unit: Unit) -> Task | None:
    if any(tag != _BLANK for sentence in sentences for tag in sentence.tags):
        return "pos"
    if _has_entities(sentences):
        return "ner"
    return "cws" if unit == "character" else None


def _has_entities(sentences: list[_Sentence]) -> bool:
    return any(_ENTITY.search(misc) for sentence in sentences for misc in sentence.miscs)


def _entity_tags(source: str, sentence: _Sentence) -> list[Tag]:
    tags = []
    for i, match in enumerate(map(_ENTITY.search, sentence.miscs)):
        if not (tag := parse(match[1] if match else OUTSIDE)):
            problem = "The value of NER= is not an entity tag such as O or B-LOC."
            raise InputError(source, sentence.line + i, problem)
        tags.append(tag)
    return tags


def _text(sentence: _Sentence, unit: Unit, remarks: Remarks) -> tuple[str, IntArray]:
    """The sentence's own text if it spells out every word, else one rebuilt from the words."""
    forms = sentence.forms
    if sentence.text and (offsets := locate(forms, sentence.text)) is not None:
        return sentence.text, offsets
    remarks.add(
        "contractions written out as their words", sentence.line, len(sentence.contractions)
    )
    spaced = sentence.spaced
    if unit == "character" and all(spaced):  # a file that doesn't record its spacing
        spaced = [False] * len(forms)
    text, pairs = "", []
    for i, form in enumerate(forms):
        pairs.append((len(text), len(text) + len(form)))
        text += form + " " * (spaced[i] or i in sentence.contractions)
    return text[: pairs[-1][1]], as_offsets(pairs)


def write(sentences: Iterable[Rows], task: Task | None, scheme: Scheme | None) -> Iterator[str]:
    for number, rows in enumerate(sentences, 1):
        lines = ["# newdoc"] * rows.opens_document
        lines += [f"# sent_id = {number}", f"# text = {rows.text.strip()}"]
        blanks = [_BLANK] * len(rows.offsets)
        tags = rows.tags(task, scheme) if task in ("pos", "ner") else blanks
        glued = [*(rows.offsets[:-1, 1] == rows.offsets[1:, 0]).tolist(), False]
        for i, (word, tag) in enumerate(zip(rows.words, tags, strict=True)):
            misc = [f"NER={tag}"] * (task == "ner") + ["SpaceAfter=No"] * glued[i]
            upos = tag if task == "pos" else _BLANK
            fields = [str(i + 1), word, _BLANK, upos, *[_BLANK] * 5, "|".join(misc) or _BLANK]
            lines.append("\t".join(fields))
        yield "\n".join(lines) + "\n\n"
