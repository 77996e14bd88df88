"""Tagging a long document a stretch at a time, so that only its tokens and spans are held whole.

Stretches overlap as windows do. Two are joined in the middle of their overlap, at a token where
neither has a span open.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from kintag.arrays import Array, BoolArray, IntArray
from kintag.document import Document
from kintag.runtime.pipeline import Pipeline
from kintag.runtime.spans import Packer
from kintag.text.sentences import open_quote

_LONGEST_WHOLE = 1 << 17  # characters
# Tokens: from one stretch to the next; the least on either side of a seam; the choice of seams.
_STEP, _MARGIN, _SEAMS = 1 << 15, 512, 512
_MOST_LISTED = 250_000  # spans; more stay packed


def is_long(document: Document) -> bool:
    return len(document.text) > _LONGEST_WHOLE


def tag_in_stretches(
    document: Document,
    pipeline: Pipeline,
    tag: Callable[[Document, IntArray], Document],
    *,
    reach: int,
) -> Document:
    """`tag` takes a stretch and its tokens. What lies `reach` tokens away may decide an answer."""
    tokens, given = pipeline.tokens(document), document.given_offsets
    keeps_tokens = given is None and pipeline.tagset.task == "ner"
    packer, kept_tokens = Packer(), bytearray()
    rows, recut = packer.rows([], shift=0), tokens[:0]
    for own, seams in _stretches(document.text, tokens, max(reach, _MARGIN)):
        start, end = int(own[0, 0]), int(own[-1, 1])
        stretch = _part(document, start, end)
        tagged = tag(stretch, own - start)
        assert tagged.offsets is not None
        before, rows = rows, packer.rows(tagged.spans or [], shift=start)
        seam = 0
        if len(seams):
            edges = None if stretch.offsets is None else stretch.offsets[:, 0] + start
            before, rows, seam = _joined(before, rows, seams, edges)
        packer.keep(before)
        if keeps_tokens:  # a correction may have cut them further
            kept_tokens += recut[recut[:, 0] < seam].tobytes()
            recut = tagged.offsets[tagged.offsets[:, 0] + start >= seam] + start
    packer.keep(rows)
    spans = packer.kept(document.text)
    if keeps_tokens:
        kept_tokens += recut.tobytes()
        tokens = np.frombuffer(kept_tokens, dtype=tokens.dtype).reshape(-1, 2)
    elif given is None:
        tokens = np.stack([spans.rows["start"], spans.rows["end"]], axis=1)
    return replace(
        document,
        spans=list(spans) if len(spans) <= _MOST_LISTED else spans,
        offsets=tokens if given is None else given,
        partial=False,
        discontinuous=(),
        outside=(),
    )


def _stretches(text: str, tokens: IntArray, margin: int) -> Iterator[tuple[IntArray, IntArray]]:
    """Each one's tokens, and those among which it can be joined to the one before."""
    overlap, step = 2 * margin + _SEAMS, max(_STEP, margin + _SEAMS)
    first = 0
    for low in range(0, max(len(tokens) - overlap, min(len(tokens), 1)), step):
        # Quotes pair up from the start of a text, and decide where its sentences end.
        quote = open_quote(text, tokens[first, 0], tokens[low, 0])
        first = low if quote is None else bisect_left(tokens[:, 1], quote + 1)
        first = first if low - first <= _MARGIN else low
        seams = tokens[low + margin : low + margin + _SEAMS if low else 0]
        yield tokens[first : low + step + overlap], seams


def _part(document: Document, start: int, end: int) -> Document:
    text, given = document.text[start:end], document.given_offsets
    if given is None:
        return Document(text)
    own = given[bisect_left(given[:, 1], start + 1) : bisect_left(given[:, 0], end)]
    return Document(text, offsets=own.clip(start, end) - start, presplit=True)


def _joined(
    left: Array, right: Array, tokens: IntArray, given: IntArray | None
) -> tuple[Array, Array, int]:
    """The spans of each side up to and from the best seam between these tokens, and its place.

    `given` has the starts of the tokens that the text came in. Where every seam lies in a span on
    one side, that span is cut short; where on both, the two become one.
    """
    starts = tokens[1:, 0]
    in_left, in_right = _are_inside(starts, left), _are_inside(starts, right)
    costs = in_left.astype(int) + in_right
    if given is not None:
        costs += 2 * ((costs > 0) & ~np.isin(starts, given))
    best = int(costs.argmin())
    seam = int(starts[best])
    left, right = left[left["start"] < seam], right[right["end"] > seam]
    if in_left[best] and in_right[best]:
        end, score = right[0]["end"], min(left[-1]["score"], right[0]["score"])
        right[0] = left[-1]
        right[0]["end"], right[0]["score"] = end, score
        left = left[:-1]
    elif in_left[best]:
        left[-1]["end"] = tokens[best, 1]
    elif in_right[best]:
        right[0]["start"] = seam
    return left, right, seam


def _are_inside(places: IntArray, rows: Array) -> BoolArray:
    n_begun = np.searchsorted(rows["start"], places)
    inside: BoolArray = n_begun > np.searchsorted(rows["end"], places, side="right")
    return inside
