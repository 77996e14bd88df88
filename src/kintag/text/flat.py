"""Fitting annotations to one tag a token."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from kintag.arrays import IntArray
from kintag.document import Document, Span, span_offsets, token_ranges
from kintag.settings import Task
from kintag.text.schemes import Range
from kintag.text.splitter import Splitter, cut_at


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


def align(document: Document, offsets: IntArray) -> tuple[IntArray, list[Range]]:
    """Cut tokens at span edges, so that no span is lost or widened, and index spans by token."""
    offsets = cut_at(offsets, span_offsets(flatten(document.spans or [])).ravel())
    return offsets, ranges_of(document, offsets)


def ranges_of(document: Document, offsets: IntArray) -> list[Range]:
    spans = flatten(document.spans or [])
    ranges = zip(token_ranges(offsets, spans), spans, strict=True)
    return [(first, stop, span.label) for (first, stop), span in ranges if stop > first]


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
