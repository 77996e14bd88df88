"""Learning from a corpus where it cuts words: at hyphens, clitics, abbreviations and so on."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate

import numpy as np

from kintag.arrays import FloatArray
from kintag.document import Document, span_offsets
from kintag.text.boundaries import N_BUCKETS, boundaries, digest
from kintag.text.spacing import likely_glued
from kintag.text.splitter import Splitter, words_at

_Chunk = tuple[str, ...]  # the tokens of one run of non-space text


def learn_splitter(documents: Iterable[Document]) -> Splitter:
    """A word splitter that follows the documents' tokens or, failing those, their spans' edges."""
    split: Counter[_Chunk] = Counter()
    edged: Counter[_Chunk] = Counter()
    for document in documents:
        if document.presplit:
            split.update(_token_chunks(document))
        else:
            edged.update(_edge_chunks(document))
    fused = _fused_words(split)
    return Splitter("word", weights=_fit(split, edged, fused), fused=fused)


def _token_chunks(document: Document) -> Iterator[_Chunk]:
    offsets = document.offsets
    if offsets is None or not len(offsets):
        return
    words = words_at(document.text, offsets)
    glued = [False, *(offsets[1:, 0] == offsets[:-1, 1]).tolist()]
    if not any(glued):
        glued = likely_glued(words)
    starts = [i for i, is_glued in enumerate(glued) if not is_glued]
    for start, stop in zip(starts, [*starts[1:], len(words)], strict=True):
        yield tuple(words[start:stop])


def _edge_chunks(document: Document) -> Iterator[_Chunk]:
    """The text on both sides of each span edge that has no space at it."""
    for edge in span_offsets(document.spans or []).ravel().tolist():
        before, after = document.text[max(edge - 30, 0) : edge], document.text[edge : edge + 30]
        if before[-1:].strip() and after[:1].strip():
            yield before.split()[-1], after.split()[0]


def _fused_words(chunks: Counter[_Chunk]) -> dict[int, int]:
    """Runs of letters that the corpus more often reads as two words than as one."""
    whole: Counter[str] = Counter()
    halves: Counter[tuple[str, int]] = Counter()
    for chunk, count in chunks.items():
        words = [word.lower() for word in chunk]
        for word, following in zip(words, [*words[1:], ""], strict=True):
            whole[word] += count
            if word.isalpha() and following.isalpha():
                halves[word + following, len(word)] += count
    return {digest(word): cut for (word, cut), count in halves.items() if count > whole[word]}


def _fit(split: Counter[_Chunk], edged: Counter[_Chunk], fused: Mapping[int, int]) -> FloatArray:
    """Logistic regression on top of the rules, so that with no evidence the rules stand."""
    rows, priors, targets, counts = [], [], [], []
    for chunks, joins_known in ((split, True), (edged, False)):
        for chunk, count in chunks.items():
            cuts = set(accumulate(map(len, chunk)))
            for boundary in boundaries("".join(chunk), fused):
                if joins_known or boundary.position in cuts:
                    rows.append(boundary.features)
                    priors.append(boundary.prior)
                    targets.append(boundary.position in cuts)
                    counts.append(count)
    table = np.zeros(N_BUCKETS, dtype=np.float16)
    if not rows:
        return table
    buckets, features = np.unique(np.array(rows), return_inverse=True)  # features: (rows, 16)
    prior, target, count_of = np.array(priors), np.array(targets), np.array(counts)
    weights, squares = np.zeros(len(buckets)), np.full(len(buckets), 1e-6)
    for _ in range(200):  # full-batch Adagrad
        chance = 0.5 + 0.5 * np.tanh((prior + weights[features].sum(axis=1)) / 2)
        errors = np.repeat(count_of * (chance - target), features.shape[1])
        gradient = np.bincount(features.ravel(), errors) + 0.3 * weights
        squares += gradient**2
        weights -= 0.3 * gradient / np.sqrt(squares)
    table[buckets] = weights
    return table
