"""The rules for spans that come as offsets, which may overlap, repeat or cut words."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from operator import or_

import numpy as np
import regex

from kintag.document import OUTSIDE, WORD, Document, Span, span_offsets
from kintag.errors import InputError
from kintag.formats.remarks import DISCONTINUOUS, MISALIGNED, OVERLAPPING, TRIMMED, Remarks
from kintag.formats.styles import UNIVERSAL
from kintag.render.marks import stretches
from kintag.settings import Task
from kintag.text.flat import flatten, ranges_of
from kintag.text.forms import UNSPACED
from kintag.text.graphemes import inside_graphemes
from kintag.text.splitter import characters, is_plain

_SPACED = rf"[^\P{{L}}{UNSPACED}]|\d"
_INSIDE_WORD = regex.compile(rf"(?<={_SPACED}|\p{{M}})(?={_SPACED})")


def cut_words(text: str, edges: Sequence[int]) -> list[bool]:
    """Whether each edge parts two letters or digits, or cuts a grapheme."""
    cuts = [_INSIDE_WORD.match(text, edge) is not None for edge in edges]
    if not edges or text.isascii() or is_plain(text):
        return cuts
    return list(map(or_, cuts, inside_graphemes(text, np.array(edges)).tolist()))


def trimmed(span: Span, line: int | None, remarks: Remarks) -> Span:
    if (text := span.text.strip()) in (span.text, ""):
        return span
    remarks.add(TRIMMED, line)
    start = span.start + span.text.index(text)
    return replace(span, start=start, end=start + len(text), text=text)


def in_order(spans: Sequence[Span], line: int | None, remarks: Remarks) -> list[Span]:
    unique = {(span.start, span.end, span.label): span for span in spans}
    remarks.add("repeated spans, read once", line, len(spans) - len(unique))
    return [unique[key] for key in sorted(unique)]


def check(source: str, document: Document, task: Task, remarks: Remarks) -> None:
    """Count what a tagger can't represent, and refuse what makes no sense for the task."""
    spans = flatten(document.spans or [])
    remarks.add(OVERLAPPING, document.line, len(document.spans or ()) - len(spans))
    remarks.add(DISCONTINUOUS, document.line, len(document.discontinuous))
    if task == "ner":
        remarks.add(MISALIGNED, document.line, _n_misaligned(document, spans))
        n_blank = sum(span.text.isspace() for span in spans)
        remarks.add("spans of spaces alone (not learned, but scored)", document.line, n_blank)
    problem = None
    if task == "ner" and any(span.label == OUTSIDE for span in spans):
        problem = "O is not an entity label. Leave text that is no entity without a span."
    elif task == "cws" and any(span.label != WORD for span in spans):
        problem = f"For segmentation, every span is labelled {WORD}."
    elif task != "ner" and not document.partial:
        gaps = "".join(text for text, label in stretches(document.text, spans) if label is None)
        if len(left := characters(gaps)):
            problem = (
                f"For the task {task} every word needs a span, but {gaps[left[0, 0] :][:20]!r} has "
                'none. Add it, or mark the record "partial": true.'
            )
    if document.offsets is not None and len(ranges_of(document, document.offsets)) < len(spans):
        problem = 'A span lies outside all of the "tokens". Add its token.'
    if problem:
        raise InputError(source, document.line, problem)


def _n_misaligned(document: Document, spans: Sequence[Span]) -> int:
    text, tokens = document.text, document.given_offsets
    if tokens is None or not spans:
        cuts = cut_words(text, [edge for span in spans for edge in (span.start, span.end)])
        return sum(map(or_, cuts[::2], cuts[1::2]))
    edges = span_offsets(spans)
    n_open = np.searchsorted(tokens[:, 0], edges) - np.searchsorted(tokens[:, 1], edges, "right")
    return int(n_open.any(axis=1).sum())


def check_labels(labels: Iterable[str], remarks: Remarks) -> None:
    spellings: dict[str, str] = {}
    for label in labels:
        if (first := spellings.setdefault(label.casefold(), label)) != label:
            remarks.add(f"labels that differ only in case, kept apart ({first} and {label})", None)


def task_of(documents: Sequence[Document]) -> Task:
    """Words and parts of speech cover all of a text; entities leave some out."""
    labels = {span.label for document in documents for span in document.spans or ()}
    if labels == {WORD}:
        return "cws"
    complete = [doc for doc in documents if doc.spans is not None and not doc.partial]
    spans = [span for document in complete for span in document.spans or ()]
    n_covered = sum(len("".join(span.text.split())) for span in spans)
    n_visible = sum(len("".join(document.text.split())) for document in complete)
    n_phrases = sum(" " in span.text for span in spans)
    are_single = n_phrases <= 0.01 * len(spans) or labels <= UNIVERSAL
    are_words = n_covered >= 0.99 * n_visible and are_single
    are_words = are_words and all(flatten(d.spans or []) == d.spans for d in complete)
    are_several = len(spans) > len(complete) or "NOUN" in labels
    return "pos" if are_words and are_several and labels != {OUTSIDE} else "ner"
