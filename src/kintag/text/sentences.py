"""Where sentences end. That only limits what the encoder sees together; spans may cross."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from kintag.arrays import IntArray
from kintag.settings import Unit
from kintag.text.tokenized import FEW, Tokenized

_ENDS: dict[Unit, str] = {"word": ".!?．！？。｡", "character": "!?！？。｡"}
_END_MARK = {unit: re.compile(f"[{marks}]") for unit, marks in _ENDS.items()}
_CLOSERS = frozenset("”’)]}）］｝」』》")
_QUOTES = frozenset("\"'＂＇")
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n|\u2029")
_SHORTEST = 3  # tokens; keeps list numbers such as "1 ." with what follows
_MOST_CLOSERS = 8  # after a full stop
_PAIRED = ('"', "＂")


def ends_clause(words: Sequence[str], stop: int) -> bool:
    """Whether the words before `stop` end in a full stop or the like, closing quotes aside."""
    least = max(stop - _MOST_CLOSERS, 0)
    while stop > least and (words[stop - 1] in _CLOSERS or words[stop - 1] in _QUOTES):
        stop -= 1
    return stop > 0 and not words[stop - 1].strip(_ENDS["word"] + ";")


def open_quote(text: str, start: int, end: int) -> int | None:
    """The place of a straight quote that this part of a text leaves open."""
    is_open = sum(text.count(quote, start, end) for quote in _PAIRED) % 2
    return max(text.rfind(quote, start, end) for quote in _PAIRED) if is_open else None


def sentence_stops(text: str, starts: IntArray, words: Sequence[str], unit: Unit) -> list[int]:
    """The index after each sentence's last token. `starts` are the words' offsets in the text."""
    marks = _ENDS[unit]
    has_paragraphs = _BLANK_LINE.search(text) is not None
    if words and not has_paragraphs and not _END_MARK[unit].search(text, 0, starts[-1]):
        return [len(words)]
    stops = []
    begun = 0
    ended = in_quote = False
    notable = marks + "".join(_PAIRED)
    for i, word in enumerate(words):
        if not (ended or has_paragraphs or word[:1] in notable):
            continue
        is_end = not word.strip(marks)
        closes = word in _CLOSERS or (in_quote and word in _QUOTES)
        opens_sentence = ended and not (is_end or closes or word[0].islower())
        if (opens_sentence and i - begun >= _SHORTEST) or (
            has_paragraphs and i and _BLANK_LINE.search(text, starts[i - 1], starts[i])
        ):
            stops.append(i)
            begun = i
        in_quote ^= word in _PAIRED
        ended = is_end or (ended and closes)
    return [*stops, len(words)] if words else []


def sentence_edges(tokens: Tokenized, words: list[str], numbers: IntArray, unit: Unit) -> IntArray:
    """Each sentence's first token, and then the stop of the last. See `Tokenized.vocabulary`."""
    texts, bounds = tokens.texts, tokens.bounds.tolist()
    doubtful: Iterable[int] = range(len(texts))  # those that may hold several sentences
    if len(numbers) >= FEW:
        marks = _ENDS[unit]
        is_end = np.array([not word.strip(marks) for word in words])[numbers]
        is_end[tokens.bounds - 1] = False
        doubtful = set((tokens.bounds.searchsorted(is_end.nonzero()[0], "right") - 1).tolist())
        if "\n" in (whole := "".join(texts)) or "\u2029" in whole:
            doubtful.update(i for i, text in enumerate(texts) if _BLANK_LINE.search(text))
    edges = set(bounds)
    for i in doubtful:
        own = slice(bounds[i], bounds[i + 1])
        its_words = list(map(words.__getitem__, numbers[own].tolist()))
        stops = sentence_stops(texts[i], tokens.offsets[own, 0], its_words, unit)
        edges.update(own.start + stop for stop in stops)
    return np.array(sorted(edges))
