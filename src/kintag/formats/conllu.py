"""CoNLL-U. Words and their parts of speech are read; entities travel as NER= in MISC."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from kintag.arrays import IntArray
from kintag.document import OUTSIDE, WORD, Document, Span, as_offsets
from kintag.errors import InputError
from kintag.formats.conll import TagReader
from kintag.formats.corpus import GROUP, Remarks, Stream
from kintag.formats.rows import Rows
from kintag.formats.source import Line, blocks
from kintag.settings import Reading, Scheme, Task, Unit
from kintag.text.forms import unit_of
from kintag.text.schemes import Tag, parse

ROW_ID = re.compile(r"([0-9]{1,9})(?:([-.])([0-9]{1,9}))?")
_ENTITY = re.compile(r"(?:^|\|)(?:NER|NE|ner|name)=([^|]+)")
_SPACES = re.compile(r"\s*")
_UPOS, _MISC, _BLANK = 3, 9, "_"


@dataclass
class _Sentence:
    line: int
    text: str | None = None
    opens_document: bool = False
    words: list[list[str]] = field(default_factory=list)
    spaced: list[bool] = field(default_factory=list)  # whether a space follows each word
    contractions: set[int] = field(default_factory=set)  # words that the next is not written after


def read(source: str, lines: Iterator[Line], reading: Reading) -> Stream:
    sentences = [s for block in blocks(lines) if (s := _sentence(source, block)).words]
    unit = unit_of(" ".join(word[1] for word in sentence.words) for sentence in sentences)
    column = _UPOS if reading.tag_column is None else reading.tag_column - 1
    if not 0 <= column <= _MISC:
        raise InputError(source, None, "CoNLL-U has columns 1 to 10: UPOS is 4 and XPOS is 5.")
    task = reading.task or _task(sentences, column, unit)
    tagged = [_entity_tags(source, sentence) for sentence in sentences] if task == "ner" else []
    if task == "ner" and not any(tagged):
        problem = "No word has NER= in its MISC column, so there are no entities to read."
        raise InputError(source, None, problem)
    reader = TagReader(tagged, reading, has_scheme=task == "ner")
    documents, group = [], 0
    for i, sentence in enumerate(sentences):
        text, offsets = _text(sentence, unit, reader.remarks)
        spans, partial = None, False
        if task == "ner":
            spans = reader.spans(text, offsets, tagged[i], sentence.line)
        elif task is not None:
            labels = [WORD if task == "cws" else word[column] for word in sentence.words]
            pairs = zip(offsets.tolist(), labels, strict=True)
            known = [Span(a, b, label, text[a:b]) for (a, b), label in pairs if label != _BLANK]
            spans, partial = known or None, 0 < len(known) < len(labels)
        group += sentence.opens_document
        extra = {GROUP: group} if group else {}
        documents.append(Document(text, spans, offsets, True, partial, (), extra, sentence.line))
    return Stream(
        source=source,
        format="conllu",
        documents=documents,
        task=task,
        scheme=reader.scheme,
        remarks=reader.remarks,
    )


def _sentence(source: str, block: list[Line]) -> _Sentence:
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
            if not sentence.words:
                sentence.line = number
            sentence.words.append(row)
            if int(match[1]) != len(sentence.words):
                problem = (
                    f"Expected word {len(sentence.words)}. Put a blank line between sentences."
                )
                raise InputError(source, number, problem)
            n = len(sentence.words)
            misc = (multiword if n == last else row)[_MISC]
            sentence.spaced.append(not first <= n < last and "SpaceAfter=No" not in misc)
            if n == last and "".join(w[1] for w in sentence.words[first - 1 :]) != multiword[1]:
                sentence.contractions.update(range(first - 1, last - 1))
    return sentence


def _task(sentences: list[_Sentence], column: int, unit: Unit) -> Task | None:
    words = [word for sentence in sentences for word in sentence.words]
    if any(word[column] != _BLANK for word in words):
        return "pos"
    if any(_ENTITY.search(word[_MISC]) for word in words):
        return "ner"
    return "cws" if unit == "character" else None


def _entity_tags(source: str, sentence: _Sentence) -> list[Tag]:
    found = [_ENTITY.search(word[_MISC]) for word in sentence.words]
    tags = []
    for i, match in enumerate(found if any(found) else []):
        if not (tag := parse(match[1] if match else OUTSIDE)):
            problem = "The value of NER= is not an entity tag such as O or B-LOC."
            raise InputError(source, sentence.line + i, problem)
        tags.append(tag)
    return tags


def _text(sentence: _Sentence, unit: Unit, remarks: Remarks) -> tuple[str, IntArray]:
    """The sentence's own text if it spells out every word, else one rebuilt from the words."""
    forms = [word[1] for word in sentence.words]
    if sentence.text and (offsets := _locate(forms, sentence.text)) is not None:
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


def _locate(forms: list[str], text: str) -> IntArray | None:
    pairs, end = [], 0
    for form in forms:
        start = text.find(form, end)
        if start < 0 or not _SPACES.fullmatch(text, end, start):
            return None
        end = start + len(form)
        pairs.append((start, end))
    return as_offsets(pairs)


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
