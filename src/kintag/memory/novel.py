"""Labels that the network has not learned: the corrections' tokens vote for them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from kintag.arrays import Array, BoolArray, FloatArray, IntArray, log_softmax
from kintag.document import Evidence
from kintag.memory.encoded import KEY_HALF, KEY_SCALE, Encoded
from kintag.memory.evidence import explain
from kintag.memory.index import entries_of
from kintag.memory.vote import Neighbours, vote, weights
from kintag.text.tagset import UNKNOWN, TagSet

_K, _TEMPERATURE = 16, 0.06
_IDENTITY, _BESIDE = 0.6, 0.2  # the weights of a token and of those beside it; its context has 1
# The model's own answer votes too, as a neighbour at some distance. That grows with the number
# of corrections, and is up to _STRANGE more for a token unlike any in training.
_NEAREST, _DOUBLING, _FARTHEST, _STRANGE = 0.6, 0.1, 1.2, 0.3
_FAMILIAR = 0.5  # a key's distance from training, up to which it counts as known
_FEW = 3  # corrections
_LEAST = 1e-4  # of a new tag's probability, so that no span is ruled out by one token
_CELLS = 1 << 21  # distances computed at once


def features(keys: Array, bounds: IntArray) -> FloatArray:
    """Small whole numbers, whose products are exact, so that a batch can't change a distance."""
    identities = keys[:, KEY_HALF:].astype(np.float32)
    before, after = (np.roll(identities, shift, axis=0) * _BESIDE for shift in (1, -1))
    edges = bounds[(bounds >= 0) & (bounds <= len(keys))]
    before[edges % len(keys)], after[edges - 1] = 0, 0
    parts = [keys[:, :KEY_HALF], identities * _IDENTITY, before, after]
    rounded: FloatArray = np.rint(np.concatenate(parts, axis=1, dtype=np.float32))
    return rounded


@dataclass(frozen=True)
class _Table:
    points: FloatArray  # (tokens, features)
    squares: FloatArray
    entries: Array


class NewLabels:
    def __init__(self, tagset: TagSet, labels: Collection[str]) -> None:
        self._tagset = tagset
        self._labels = set(labels)
        self.tags = tagset.with_labels(labels)
        self._corrections: list[Encoded] = []
        self._table: _Table | None = None
        self._n_tabled = 0
        self.is_active = False

    def add(self, encoded: Encoded) -> None:
        """A correction made before any of these labels existed says nothing about them."""
        if self._labels & encoded.correction.document.annotated:
            self._corrections.append(encoded)
            self.is_active |= bool(self.tags[encoded.tags[encoded.tags != UNKNOWN]].any())

    def vote(
        self,
        scores: FloatArray,
        keys: Array,
        bounds: IntArray,
        strangeness: Callable[[FloatArray], FloatArray] | None,
    ) -> None:
        """Mix the votes into `scores`. `strangeness` gives keys' distances from training."""
        nearest = min(
            _NEAREST + _DOUBLING * max(np.log2(len(self._corrections) / _FEW), 0), _FARTHEST
        )
        step = max(_CELLS // len(self._current().points), 16)
        for start in range(0, len(keys), step):
            tokens = np.arange(start, min(start + step, len(keys)))
            near, found = self._search(keys, bounds, tokens, nearest + _STRANGE + 4 * _TEMPERATURE)
            if not len(tokens := tokens[near]):
                continue
            model_at = np.full((len(tokens), 1), nearest + _STRANGE / 2)
            if strangeness is not None:
                distances = strangeness(keys[tokens] / np.float32(KEY_SCALE))[:, None]
                model_at = nearest + ((distances - _FAMILIAR) * _IDENTITY).clip(0, _STRANGE)
            # The neighbours' weight, where the model's is 1.
            own = np.exp((model_at - found.distances) / _TEMPERATURE).sum(axis=1, keepdims=True)
            votes = vote(found, n_tags=len(self.tags), temperature=_TEMPERATURE)
            votes = votes * self.tags * own / (own + 1)
            total = votes.sum(axis=1, keepdims=True)
            kept = np.log(np.maximum(1 - total, _LEAST)) + log_softmax(scores[tokens])
            with np.errstate(divide="ignore"):
                scores[tokens] = np.logaddexp(kept, np.log(votes + _LEAST * self.tags))

    def explain(
        self, keys: Array, bounds: IntArray, first: int, stop: int, n: int
    ) -> list[Evidence]:
        """The corrections' mentions that stand behind a span."""
        _, found = self._search(keys, bounds, np.arange(first, stop), np.inf)
        shares = weights(found, temperature=_TEMPERATURE) * self.tags[found.tags]
        corrections = self._corrections
        return explain(
            self._current().entries[found.rows],
            shares,
            np.ones(stop - first, dtype=bool),
            np.array([stop - first]),
            tagset=self._tagset,
            texts=lambda ids: {
                i: (corrections[i].correction.id, corrections[i].text.text) for i in ids
            },
            n=n,
            kind="correction",
        )[0]

    def _search(
        self, keys: Array, bounds: IntArray, tokens: IntArray, reach: float
    ) -> tuple[BoolArray, Neighbours]:
        """Which of these consecutive tokens have a new label within reach, and their neighbours."""
        table, low = self._current(), max(tokens[0] - 1, 0)
        points = features(keys[low : tokens[-1] + 2], bounds - low)[tokens - low]
        squared = (points**2).sum(axis=1, keepdims=True) + table.squares
        squared -= 2 * (points @ table.points.T)
        is_new = self.tags[table.entries["tag"]]
        near = squared[:, is_new].min(axis=1) < (reach * KEY_SCALE) ** 2
        squared, k = squared[near], min(_K, len(is_new))
        rows = np.argpartition(squared, k - 1, axis=1)[:, :k]
        order = np.take_along_axis(squared, rows, axis=1).argsort(axis=1, kind="stable")
        rows = np.take_along_axis(rows, order, axis=1)
        distances = np.sqrt(np.take_along_axis(squared, rows, axis=1)) / KEY_SCALE
        return near, Neighbours(rows, table.entries["tag"][rows], distances)

    def _current(self) -> _Table:
        if self._table is None or self._n_tabled < len(self._corrections):
            old = self._table
            points, entries = ([], []) if old is None else ([old.points], [old.entries])
            for i, encoded in enumerate(self._corrections[self._n_tabled :], self._n_tabled):
                known, offsets = encoded.tags != UNKNOWN, encoded.text.offsets
                points.append(features(encoded.tokens["key"], np.array([0, len(known)]))[known])
                entries.append(entries_of(i, offsets, encoded.tags, self._tagset)[known])
            joined = np.concatenate(points)
            self._table = _Table(joined, (joined**2).sum(axis=1), np.concatenate(entries))
            self._n_tabled = len(self._corrections)
        return self._table
