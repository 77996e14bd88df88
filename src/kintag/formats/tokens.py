"""From tokens with a tag each to documents, whichever format held them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Any

import numpy as np

from kintag.arrays import IntArray
from kintag.document import OUTSIDE, Document, Span, as_offsets
from kintag.errors import InputError
from kintag.formats.corpus import Stream
from kintag.formats.names import label_names
from kintag.formats.remarks import ILL_FORMED, REPAIRED, Remarks
from kintag.formats.styles import Tagging
from kintag.settings import Format, Reading, Scheme
from kintag.text.forms import unit_of
from kintag.text.schemes import Tag, Tagged, parse
from kintag.text.spacing import is_gap, join, locate

MISSING = ""  # the tag of a token that nobody has labelled
_MISSING_IDS = ("-1", "-100")
_NO_SPAN: Tag = (OUTSIDE, "")
_SAMPLE = 2000  # sentences, spread over the file, that decide its unit
_ID = re.compile(r"-?[0-9]{1,9}")


@dataclass(slots=True)
class Sentence:
    line: int
    words: list[str]
    tags: list[str] | None = None
    lines: Sequence[int] = ()  # of each token, if they have their own
    extra: Mapping[str, Any] = field(default_factory=dict)
    text: str | None = None  # with its spacing, if the file has that

    def line_of(self, token: int) -> int:
        return self.lines[token] if self.lines else self.line


def read_tokens(
    source: str,
    format: Format,
    sentences: Sequence[Sentence],
    reading: Reading,
    remarks: Remarks,
) -> Stream:
    placed = list(_placed(sentences, remarks))
    stream = Stream(source=source, format=format, documents=(), remarks=remarks)
    spans: Sequence[list[Span] | None] = [None] * len(sentences)
    if not reading.texts_only and (tagging := _tagging(source, sentences, reading)):
        tagged = _parsed(source, sentences, tagging)
        stream.task = tagging.task
        spans, stream.scheme = spans_of(
            sentences, placed, tagged, reading, remarks, has_scheme=tagging.has_scheme
        )
    stream.documents = [
        _document(sentence, text, offsets, own)
        for sentence, (text, offsets), own in zip(sentences, placed, spans, strict=True)
    ]
    return stream


def spans_of(
    sentences: Sequence[Sentence],
    placed: Sequence[tuple[str, IntArray]],
    tags: Sequence[Sequence[Tag]],
    reading: Reading,
    remarks: Remarks,
    *,
    has_scheme: bool,
) -> tuple[list[list[Span]], Scheme | None]:
    """Each sentence's spans and the file's scheme, noting the spans that it doesn't allow."""
    tagged = Tagged(tags)
    scheme = (reading.scheme or tagged.scheme()) if has_scheme else None
    lone_begin = scheme in ("bioes", "bmes", "bilou") and not tagged.has_role("SU").any()
    chunks = tagged.chunks(scheme or "bio", lone_begin=lone_begin)
    owners = np.searchsorted(tagged.bounds, chunks.firsts, side="right") - 1
    offsets = np.concatenate([offsets for _, offsets in placed])
    columns = owners, offsets[chunks.firsts, 0], offsets[chunks.stops - 1, 1], chunks.well_formed
    spans: list[list[Span]] = [[] for _ in sentences]
    rows = zip(*(column.tolist() for column in columns), chunks.labels, strict=True)
    for i, (owner, start, end, is_well_formed, label) in enumerate(rows):
        if scheme and not is_well_formed:
            line = sentences[owner].line_of(chunks.firsts[i] - tagged.bounds[owner])
            remarks.add(ILL_FORMED if reading.strict else REPAIRED, line)
            if reading.strict:
                continue
        spans[owner].append(Span(start, end, label, placed[owner][0][start:end]))
    return spans, scheme


def tags_in(cell: str) -> list[str]:
    """Tags between spaces or commas or, as PaddleNLP has them, a control character."""
    parts = cell.split("\2") if "\2" in cell else cell.split()
    has_commas = len(cell) > 2 and all(len(own) > 1 and own[-1] == "," for own in parts[:-1])
    return [own.strip() for own in cell.split(",") if own.strip()] if has_commas else parts


def words_for(text: str, n_tags: int) -> list[str]:
    """The words between spaces or, if Chinese text has a tag for each, its characters."""
    words = text.split("\2") if "\2" in text else text.split()
    if len(words) == n_tags or text.isascii():
        return words
    wide = list(filter(None, text.split(" ")))  # a wide space may be a token
    options = (wide, list(text), [own for own in text if not is_gap(own)])
    return next((own for own in options if len(own) == n_tags), words)


def name_tags(source: str, sentences: Sequence[Sentence], names: Sequence[str] | None) -> None:
    """Replace the tags that are ids with their names."""
    named = {str(i): name for i, name in enumerate(names or ())}
    named |= dict.fromkeys([MISSING, *_MISSING_IDS], MISSING)
    for sentence in sentences:
        for i, tag in enumerate(sentence.tags or ()):
            if tag not in named:
                problem = (
                    f"The tag {tag[:20]} is not the id of one of the {len(names or ())} names."
                )
                if not names:
                    problem = (
                        "The tags are numbers, and the file doesn't say what they stand for. Pass "
                        "their names in order, as in --label-names O,B-SITE,I-SITE; or --task pos "
                        "to keep them as they are."
                    )
                raise InputError(source, sentence.line_of(i), problem)
        sentence.tags = sentence.tags and [named[tag] for tag in sentence.tags]


def _all_tags(sentences: Sequence[Sentence]) -> list[str]:
    return list(filter(None, chain.from_iterable(s.tags or () for s in sentences)))


def _tagging(source: str, sentences: Sequence[Sentence], reading: Reading) -> Tagging | None:
    tags = _all_tags(sentences)
    # Parts of speech alone may be called by numbers.
    needs_names = reading.label_names or reading.task != "pos"
    if tags and needs_names and all(map(_ID.fullmatch, set(tags))):
        name_tags(source, sentences, label_names(reading))
        tags = _all_tags(sentences)
    if not tags:
        return None
    if tagging := Tagging.of(tags, reading.task):
        return tagging
    problem = (
        f"The tags, such as {max(tags)[:40]}, don't suit the task {reading.task}. "
        "Check the file, or pass --tag-column."
    )
    raise InputError(source, sentences[0].line, problem)


def _parsed(source: str, sentences: Sequence[Sentence], tagging: Tagging) -> list[list[Tag]]:
    meanings = {tag: tagging.parse(tag) for tag in set(_all_tags(sentences))}
    known = {tag: meaning for tag, meaning in meanings.items() if meaning} | {MISSING: _NO_SPAN}
    for sentence in sentences if None in meanings.values() or tagging.style == "inside" else ():
        for i, (word, tag) in enumerate(zip(sentence.words, sentence.tags or (), strict=False)):
            is_swapped = tagging.style == "inside" and word == OUTSIDE != tag
            if is_swapped or tag not in known:
                problem = (
                    f'"{tag[:40]}" is not a tag like the others, such as O or B-LOC. '
                    "Correct it, or pass --tag-column."
                )
                if parse(word):
                    problem = (
                        f'"{word[:40]}" is where the other lines have their token, and '
                        f'"{tag[:40]}" where they have their tag. Swap the two, or pass '
                        "--tag-column."
                    )
                raise InputError(source, sentence.line_of(i), problem)
    return [
        list(map(known.__getitem__, s.tags)) if s.tags else [_NO_SPAN] * len(s.words)
        for s in sentences
    ]


def _placed(sentences: Sequence[Sentence], remarks: Remarks) -> Iterator[tuple[str, IntArray]]:
    """Each sentence's text, and its tokens' offsets in that."""
    for sentence in sentences:
        if not "".join(sentence.words).isascii():  # such as a no-break space before a word
            sentence.words = [word.strip() or word for word in sentence.words]
        if "" in sentence.words:
            line = sentence.line_of(sentence.words.index(""))
            remarks.add("empty tokens, read as a space", line, sentence.words.count(""))
            sentence.words = [word or " " for word in sentence.words]
    sample = sentences[:: max(len(sentences) // _SAMPLE, 1)]
    unit = unit_of(" ".join(sentence.words[:1000]) for sentence in sample)
    whole, offsets = join(list(chain.from_iterable(s.words for s in sentences)), unit)
    bounds = np.cumsum([0, *(len(sentence.words) for sentence in sentences)])
    starts, ends = np.append(offsets[:, 0], 0)[bounds[:-1]], np.append(0, offsets[:, 1])[bounds[1:]]
    offsets -= np.repeat(starts, np.diff(bounds))[:, None]
    rows = zip(sentences, pairwise(bounds.tolist()), starts.tolist(), ends.tolist(), strict=True)
    for sentence, (first, stop), start, end in rows:
        if sentence.text and (located := locate(sentence.words, sentence.text)) is not None:
            yield sentence.text, located
        else:
            yield (whole[start:end], offsets[first:stop]) if stop > first else ("", as_offsets([]))


def _document(
    sentence: Sentence, text: str, offsets: IntArray, spans: list[Span] | None
) -> Document:
    tags, partial, outside = sentence.tags, False, []
    if tags is None or (tags and not any(tags)):
        spans = None
    elif spans is not None and MISSING in tags:
        partial, in_span = True, np.zeros(len(text), dtype=bool)
        for span in spans:
            in_span[span.start : span.end] = True
        is_outside = np.array(list(map(bool, tags))) & ~in_span[offsets[:, 0]]
        edges = np.flatnonzero(np.diff(is_outside, prepend=False, append=False)).reshape(-1, 2)
        outside = [(int(offsets[a, 0]), int(offsets[b - 1, 1])) for a, b in edges]
    extra = sentence.extra
    return Document(text, spans, offsets, True, partial, tuple(outside), extra, sentence.line)
