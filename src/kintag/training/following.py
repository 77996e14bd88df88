"""Fitting how far similar mentions follow a correction, by correcting the dev set in order."""

from collections.abc import Mapping, Sequence

import numpy as np

from kintag.arrays import Array, BoolArray, FloatArray
from kintag.memory.corrections import Correction
from kintag.memory.similar import LEAST_LEAD, WEIGHTS, Dispute
from kintag.memory.store import COMMON
from kintag.runtime.overlay import Overlay
from kintag.runtime.studying import records_of
from kintag.scoring.counts import f1_of
from kintag.text.phrases import Squeezed
from kintag.text.tagset import UNKNOWN
from kintag.training.devset import DevSet

_PRIOR = 3.0  # how hard the weights are pulled towards their defaults
# Tried in turn until dev shows no loss: what is taken off the bias, and the least lead.
_CAUTIONS = ((0, 0), (0, 5), (0, 12), (1, 12), (1, 25), (4, 25))
_Case = tuple[FloatArray, BoolArray, bool]  # features, which places are right, whether the model is


def fit_following(dev: DevSet, scores: FloatArray, keys: Array) -> dict[str, float]:
    """Each wrong dev text is corrected once it has been scored."""
    stream = _Stream(dev, scores, keys)
    defaults = np.array(list(WEIGHTS.values()))
    _, cases = stream({})
    if not cases:
        return {}
    fitted = dict(zip(WEIGHTS, _fit(cases, defaults).round(3).tolist(), strict=True))
    tried = []
    for caution, lead in _CAUTIONS:
        following = fitted | {"bias": round(fitted["bias"] - caution, 3), LEAST_LEAD: lead}
        tried.append((following, stream(following)[0]))
        if tried[-1][1] >= 0:
            break
    return max(tried, key=lambda result: result[1])[0]


class _Stream:
    def __init__(self, dev: DevSet, scores: FloatArray, keys: Array) -> None:
        self._dev, self._scores, self._keys = dev, scores, keys
        self._decoded, self._gold = dev.decode(scores), dev.gold_tags()
        self._records = records_of(dev.prepared, scores, keys, self._decoded.path, self._gold)
        self._before = f1_of(dev.tally(self._decoded))

    def __call__(self, following: Mapping[str, float]) -> tuple[float, list[_Case]]:
        dev, prepared, gold = self._dev, self._dev.prepared, self._gold
        overlay = Overlay(dev.pipeline, following=following, is_common=self._is_common, forced={})
        draft = overlay.draft(prepared, self._decoded, self._scores, self._keys)
        cases = []
        for number, (document, tokens) in enumerate(zip(dev.documents, self._records, strict=True)):
            base = int(prepared.bounds[number])
            text = Squeezed(document.text, tokens["offsets"])
            disputes = list(overlay.similar.disputes(draft, base, text))
            overlay.similar.settle(draft, disputes)
            cases += [case for dispute in disputes if (case := self._case(dispute))]
            own = slice(base, base + len(tokens))
            answer = np.where(draft.pins[own] == UNKNOWN, draft.guess[own], draft.pins[own])
            if ((answer != gold[own]) & (gold[own] != UNKNOWN)).any():
                overlay.add(Correction(number, document), tokens)
        decoded = dev.pipeline.decoder.pinned(
            self._decoded, self._scores, prepared.bounds, prepared.allowed, draft.pins
        )
        return f1_of(dev.tally(decoded)) - self._before, cases

    def _is_common(self, string: str) -> bool:
        return sum(string in document.text for document in self._dev.data.train) >= COMMON

    def _case(self, dispute: Dispute) -> _Case | None:
        """Where neither the model nor any correction is right, it is best to change nothing."""
        gold = tuple(self._gold[dispute.first : dispute.first + len(dispute.guess)].tolist())
        if UNKNOWN in gold:
            return None
        best = gold if any(place.tags == gold for place in dispute.places) else dispute.guess
        are_right = np.array([place.tags == best for place in dispute.places])
        return dispute.features, are_right, best == dispute.guess


def _fit(cases: Sequence[_Case], defaults: FloatArray) -> FloatArray:
    """Maximum likelihood, by Fisher scoring."""
    features, are_right = (np.concatenate([case[i] for case in cases]) for i in (0, 1))
    model_is_right = np.array([case[2] for case in cases])
    owners = np.arange(len(cases)).repeat([len(case[1]) for case in cases])
    weights = defaults
    for _ in range(30):
        odds = np.exp(features @ weights)
        shares = odds / (1 + np.bincount(owners, odds))[owners]
        wanted = odds * are_right / (model_is_right + np.bincount(owners, odds * are_right))[owners]
        means = np.stack([np.bincount(owners, shares * column) for column in features.T], axis=1)
        curvature = (features.T * shares) @ features - means.T @ means
        gradient = features.T @ (wanted - shares) - _PRIOR * (weights - defaults)
        step = np.linalg.solve(curvature + _PRIOR * np.eye(len(weights)), gradient)
        weights = weights + step / max(np.abs(step).max(), 1)
    return weights
