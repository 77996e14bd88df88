"""Checking new corrections, and recognising those that a model holds already."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from kintag.document import Document, Span, as_offsets, labels_in, span_offsets
from kintag.errors import InputError, KintagError
from kintag.formats import jsonl
from kintag.formats.checking import check
from kintag.formats.remarks import Remarks
from kintag.limits import LONGEST_CORRECTION
from kintag.memory.corrections import Correction
from kintag.memory.encoded import Encoded
from kintag.runtime.edition import Edition
from kintag.text.graphemes import inside_graphemes
from kintag.text.phrases import overlap, squeeze


def parsed(given: object, source: str, number: int) -> Document:
    """Through the native format, so that objects are checked as files are."""
    try:
        record = given.to_dict() if isinstance(given, Document | Correction) else given
        document = jsonl.from_record(record, number, Remarks())
        "".join([document.text, *labels_in([document])]).encode()
    except UnicodeError as error:
        raise InputError(source, number, "The text is not valid Unicode.") from error
    except (ValueError, AttributeError, TypeError) as error:
        raise InputError(source, number, str(error)) from error
    return document


def check_correction(document: Document, edition: Edition, source: str) -> None:
    spans = document.spans
    if len(document.text) > LONGEST_CORRECTION:
        raise KintagError(f"A correction has at most {LONGEST_CORRECTION:,} characters. Split it.")
    if spans is None:
        raise KintagError('This text has no labels. If it holds no entity, give it "spans": [].')
    if document.partial and not spans and not (document.outside and edition.tagset.task == "ner"):
        raise KintagError('This partial correction marks nothing. Add "spans" or "outside".')
    for a, b in pairwise(spans):
        if b.start < a.end:
            raise KintagError(f'The spans "{a.text[:40]}" and "{b.text[:40]}" overlap. Keep one.')
    is_outside = np.zeros(len(document.text), dtype=bool)
    for start, end in document.outside:
        is_outside[start:end] = True
    for span in spans:
        if not (document.presplit or squeeze(span.text)):
            raise KintagError(f"The span {span.start}-{span.end} holds nothing visible.")
        if is_outside[span.start : span.end].any():
            raise KintagError(f'The span "{span.text[:40]}" is also marked as "outside".')
    _check_graphemes(document)
    check(source, document, edition.tagset.task, Remarks())


def _check_graphemes(document: Document) -> None:
    """Tokens that came with the text may be cut as their source likes."""
    edges = np.union1d(span_offsets(document.spans or []), as_offsets(document.outside))
    if document.given_offsets is not None:
        edges = np.setdiff1d(edges, document.given_offsets)
    if len(cuts := edges[inside_graphemes(document.text, edges)]):
        raise KintagError(
            f"The offset {cuts[0]} lies inside one character, such as an emoji or a letter with "
            "its accent. Move it to either side."
        )


def as_stored(document: Document, annotated: frozenset[str]) -> Document:
    """As the store gives it back."""
    return replace(
        document,
        spans=[Span(s.start, s.end, s.label, s.text) for s in document.spans or ()],
        outside=document.outside if document.partial else (),
        extra={},
        line=None,
        annotated=annotated,
    )


def already_held(documents: Sequence[Document], edition: Edition) -> dict[int, Correction]:
    """By position, the documents that repeat a correction, and so would change nothing.

    One that a later correction of the same text may have overruled must be added again.
    """
    twins = edition.overlay.twins(documents)
    if not any(twins):
        return {}
    repeated = {twin.correction.id for twin in twins if twin}
    rivals = [own for own in edition.overlay.corrections if own.correction.id not in repeated]
    held: dict[int, Correction] = {}
    fresh: list[str] = []  # like the next, from earlier in this batch
    passed: list[Encoded] = []
    newest = 0
    for i, (document, twin) in enumerate(zip(documents, twins, strict=True)):
        letters = squeeze(document.text)
        if twin is not None:
            id_ = twin.correction.id
            others = rivals if id_ >= newest else rivals + passed
            later = [own.text.letters for own in others if own.correction.id > id_]
            if not any(overlap(letters, other) for other in (*later, *fresh)):
                held[i], newest = twin.correction, max(newest, id_)
                passed.append(twin)
                continue
        fresh.append(letters)
    return held
