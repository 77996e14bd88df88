"""Cutting long labelled documents into sentences, the size at which examples are kept and shown."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from kintag.document import Document, as_offsets, span_offsets
from kintag.text.duplicates import exact_key
from kintag.text.flat import tokens_of
from kintag.text.sentences import sentence_stops
from kintag.text.splitter import Splitter, words_at

_LONGEST_WHOLE = 1000  # characters
_LONGEST_SENTENCE = 1000  # tokens; a longer one is cut this often


def passage_keys(document: Document, splitter: Splitter) -> set[bytes]:
    """The keys under which a document would be found among stored examples."""
    return {exact_key(part.text) for part in passages(document, splitter)}


def passages(document: Document, splitter: Splitter) -> Iterator[Document]:
    """The document, or its sentences if it is long. No cut falls inside a span."""
    return (
        sentences(document, splitter) if len(document.text) > _LONGEST_WHOLE else iter([document])
    )


def sentences(document: Document, splitter: Splitter) -> Iterator[Document]:
    text, spans = document.text, document.spans or []
    offsets = tokens_of(document, splitter)
    stops = sentence_stops(text, offsets[:, 0], words_at(text, offsets), splitter.unit)
    inside = np.zeros(len(text), dtype=bool)
    for start, end in span_offsets(spans).tolist():
        inside[start + 1 : end] = True
    free = np.append(0, 1 + np.flatnonzero(~inside[offsets[1:, 0]]))  # tokens that may come first
    firsts = np.intersect1d(np.array(stops[:-1], dtype=int), free).tolist()
    for first, stop in pairwise([0, *firsts, len(offsets)]):
        if stop - first > _LONGEST_SENTENCE:
            wanted = np.arange(first, stop, _LONGEST_SENTENCE)[1:]
            firsts += free[np.searchsorted(free, wanted, side="right") - 1].tolist()
    firsts = sorted(set(firsts) - {0})
    cuts = offsets[firsts, 0].tolist()
    span_starts, known = [span.start for span in spans], as_offsets(sorted(document.outside))
    known_starts, known_ends = known[:, 0].tolist(), np.maximum.accumulate(known[:, 1]).tolist()
    parts = zip(pairwise([0, *cuts, len(text)]), np.split(offsets, firsts), strict=True)
    for (start, end), tokens in parts:
        own = spans[bisect_left(span_starts, start) : bisect_left(span_starts, end)]
        near = known[bisect_left(known_ends, start) : bisect_left(known_starts, end)]
        outside = np.clip(near, start, end) - start
        yield replace(
            document,
            text=text[start:end],
            spans=[replace(span, start=span.start - start, end=span.end - start) for span in own],
            offsets=tokens - start if document.presplit else None,
            outside=tuple((a, b) for a, b in outside.tolist() if a < b),
        )
