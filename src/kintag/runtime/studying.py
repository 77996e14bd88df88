"""Running the model on corrections, to learn where it errs in them and what they look like."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from kintag.arrays import Array, FloatArray, IntArray
from kintag.document import Document, span_offsets
from kintag.memory.encoded import encode, leads
from kintag.runtime.build import Build
from kintag.runtime.pipeline import Pipeline, Prepared
from kintag.text.flat import as_input, fitted
from kintag.text.splitter import cut_at
from kintag.text.tagset import TagSet

_CHUNK = 256  # corrections


def study(
    documents: Sequence[Document], build: Build, pipeline: Pipeline, tagset: TagSet
) -> list[Array]:
    """Each document's TOKEN records. `tagset` has all of their labels."""
    records = []
    for start in range(0, len(documents), _CHUNK):
        own = documents[start : start + _CHUNK]
        # Shown as raw text, so that a character model's mistakes about words show too.
        shown = [as_input(document, tagset.task, raw=True) for document in own]
        prepared = pipeline.prepare(shown, [_tokens(document, pipeline) for document in own])
        scored = build.score(prepared, keeps_keys=True)
        guess = build.pipeline.decoder(scored.scores, prepared.bounds, None).path
        tags = prepared.tags(own, tagset)
        records += records_of(prepared, scored.scores, scored.small_keys, guess, tags)
    return records


def records_of(
    prepared: Prepared, scores: FloatArray, keys: Array, guess: IntArray, tags: IntArray
) -> list[Array]:
    tokens = encode(prepared.offsets, guess, leads(scores, guess, tags), keys)
    return [tokens[start:stop] for start, stop in pairwise(prepared.bounds.tolist())]


def _tokens(document: Document, pipeline: Pipeline) -> IntArray:
    offsets = cut_at(pipeline.tokens(document), np.array(document.outside, dtype=int).ravel())
    return fitted(offsets, span_offsets(document.spans or []), pipeline.tagset)
