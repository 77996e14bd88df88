"""Fitting annotations to one tag a token."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from kintag.arrays import BoolArray, IntArray
from kintag.document import Document, Span, span_offsets, token_ranges
from kintag.settings import Task
from kintag.text.schemes import Range
from kintag.text.splitter import Splitter, cut_at
from kintag.text.tagset import TagSet


def flatten(spans: Sequence[Span]) -> list[Span]:
    """Of spans that overlap, keep the longest, then the earliest."""
    if all(a.end <= b.start for a, b in pairwise(spans)):
        return list(spans)
    taken = bytearray(max(span.end for span in spans))
    kept = []
    for span in sorted(spans, key=lambda span: (span.start - span.end, span.start)):
        if not any(taken[span.start : span.end]):
            taken[span.start : span.end] = b"\1" * (span.end - span.start)
            kept.append(span)
    return sorted(kept, key=lambda span: span.start)


def aligned(document: Document, offsets: IntArray) -> IntArray:
    """Cut tokens at span edges, so that no span is lost or widened."""
    return cut_at(offsets, span_offsets(flatten(document.spans or [])).ravel())


def ranges_of(document: Document, offsets: IntArray) -> list[Range]:
    spans = flatten(document.spans or [])
    ranges = zip(token_ranges(offsets, spans), spans, strict=True)
    return [(first, stop, span.label) for (first, stop), span in ranges if stop > first]


def tags_of(document: Document, offsets: IntArray, tagset: TagSet) -> IntArray:
    """A tag for each token: UNKNOWN where a partly labelled document says nothing."""
    return tagset.encode(ranges_of(document, offsets), is_outside(document, offsets))


def is_outside(document: Document, offsets: IntArray) -> BoolArray:
    """For each token, whether it is known to be in no entity unless a span covers it."""
    outside = np.full(len(offsets), not document.partial)
    for start, end in document.outside:
        first, stop = offsets[:, 0].searchsorted(start), offsets[:, 1].searchsorted(end, "right")
        outside[first:stop] = True
    return outside


def fitted(offsets: IntArray, stretches: IntArray, tagset: TagSet) -> IntArray:
    """Tokens on which each of these ordered (spans, 2) stretches can be a span."""
    offsets = cut_at(offsets, stretches.ravel())
    if not tagset.closes.all() or not len(stretches):
        return offsets
    # Each span is one word, so the tokens of a longer one are joined.
    around = stretches[np.maximum(np.searchsorted(stretches[:, 0], offsets[:, 0]) - 1, 0)]
    opens = ~((around[:, 0] < offsets[:, 0]) & (offsets[:, 0] < around[:, 1]))
    opens[:1] = True
    return np.stack([offsets[opens, 0], offsets[np.roll(opens, -1), 1]], axis=1)


def as_input(document: Document, task: Task, *, raw: bool = False) -> Document:
    """What a model is shown of a labelled document.

    Words are the question in segmentation, and are given for parts of speech.
    """
    if raw or task == "cws":
        return replace(document, offsets=None, presplit=False)
    if task == "pos" and not document.presplit and document.spans and not document.partial:
        return replace(document, offsets=span_offsets(flatten(document.spans)), presplit=True)
    return document


def tokens_of(document: Document, splitter: Splitter) -> IntArray:
    return splitter.split(document.text) if document.offsets is None else document.offsets
