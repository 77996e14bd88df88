"""Choosing the unlabelled sentences that are most worth labelling.

A sentence is worth the doubt that its labels would settle: its own, and that of the same words
elsewhere in the pool. Sentences are taken greedily, and doubt that one settles counts for no other.
"""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from kintag.document import Document
from kintag.errors import KintagError
from kintag.runtime.edition import Edition
from kintag.runtime.tagger import Tagger, as_document, chunks
from kintag.text.duplicates import near_key, resemble, shingles
from kintag.text.flat import as_input
from kintag.text.passages import passages
from kintag.text.phrases import Squeezed

_LEAST_DOUBT = 0.02
_ELSEWHERE = 0.5  # the share of a word's doubt in other sentences that one label settles
_SETTLED = 0.25  # what is left of a word's doubt once a chosen sentence has it
_READING = 10  # tokens; the cost of a sentence besides its length


@dataclass(frozen=True)
class Suggestion:
    document: Document  # unlabelled, as it was given
    score: float

    def to_dict(self) -> dict[str, Any]:
        return self.document.to_dict() | {"score": self.score}


@dataclass(frozen=True)
class _Candidate:
    document: Document
    doubts: dict[str, float]  # by word
    cost: float


def suggest(tagger: Tagger, texts: Iterable[str | Document], *, n: int) -> list[Suggestion]:
    if isinstance(texts, str) or n < 1:
        raise KintagError("suggest takes several texts, and gives at least one.")
    edition = tagger.edition()
    candidates: list[_Candidate] = []
    for chunk in chunks(_new_sentences(edition, texts)):
        candidates += _candidates(edition, chunk)
    pooled: Counter[str] = Counter()
    for candidate in candidates:
        pooled.update(candidate.doubts)
    left = dict.fromkeys(pooled, 1.0)

    def worth(candidate: _Candidate) -> float:
        settled = (
            left[word] * (own + _ELSEWHERE * np.log1p(max(pooled[word] - own, 0)))
            for word, own in candidate.doubts.items()
        )
        return float(sum(settled)) / candidate.cost

    # A sentence's worth only falls, so it need be worked out again only when it comes to the top.
    queue = [(-worth(candidate), i) for i, candidate in enumerate(candidates)]
    heapq.heapify(queue)
    chosen: list[Suggestion] = []
    seen: list[set[str]] = []
    while queue and len(chosen) < n:
        before, i = heapq.heappop(queue)
        candidate = candidates[i]
        if (now := worth(candidate)) < -before:
            heapq.heappush(queue, (-now, i))
            continue
        own = shingles(candidate.document.text)
        if not any(resemble(own, other) for other in seen):
            seen.append(own)
            chosen.append(Suggestion(candidate.document, round(now, 4)))
            left.update({word: left[word] * _SETTLED for word in candidate.doubts})
    return chosen


def _new_sentences(edition: Edition, texts: Iterable[str | Document]) -> Iterator[Document]:
    """Those that repeat neither an example, a complete correction nor an earlier one."""
    corrections = (own.correction.document for own in edition.overlay.corrections)
    known = [*edition.examples("train"), *edition.examples("dev"), *corrections]
    splitter = edition.pipeline.splitter
    seen = {near_key(p.text) for d in known if not d.partial for p in passages(d, splitter)}
    for text in texts:
        document = replace(
            as_document(text), spans=None, partial=False, outside=(), discontinuous=()
        )
        for part in passages(document, splitter):
            if (key := near_key(part.text)) not in seen and part.text.strip():
                seen.add(key)
                yield replace(part, spans=None)


def _candidates(edition: Edition, documents: list[Document]) -> Iterator[_Candidate]:
    task, by_character = edition.tagset.task, edition.pipeline.splitter.unit == "character"
    prepared, _, decoded, _ = edition.decode([as_input(document, task) for document in documents])
    doubts = decoded.doubts
    for document, (start, stop) in zip(documents, pairwise(prepared.bounds.tolist()), strict=True):
        text, own = Squeezed(document.text, prepared.offsets[start:stop]), doubts[start:stop]
        if not len(text):
            continue
        words: Counter[str] = Counter()
        for token in {int(own.argmax()), *np.flatnonzero(own > _LEAST_DOUBT).tolist()}:
            word = text.word(token) + (text.word(token + 1) if by_character else "")
            words.update({word.casefold(): own[token]})
        yield _Candidate(document, dict(sorted(words.items())), (len(text) + _READING) ** 0.5)
