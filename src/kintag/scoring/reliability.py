"""Whether spans are right as often as their scores say."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kintag.document import Document
from kintag.scoring.counts import judged


class Bin(NamedTuple):
    confidence: float  # the mean score
    share_right: float
    n_spans: int


def bins_of(gold: Sequence[Document], predicted: Sequence[Document], n_bins: int = 10) -> list[Bin]:
    """Bins of equal width. Empty ones are left out."""
    rows = [(s.score, is_right) for s, is_right in judged(gold, predicted) if s.score is not None]
    scores, are_right = np.array(rows, dtype=float).reshape(-1, 2).T
    places = np.minimum((scores * n_bins).astype(int), n_bins - 1)
    members = (places == place for place in np.unique(places))
    return [Bin(scores[own].mean(), are_right[own].mean(), int(own.sum())) for own in members]


def calibration_error(bins: Sequence[Bin]) -> float:
    gaps = sum(abs(own.confidence - own.share_right) * own.n_spans for own in bins)
    return gaps / max(sum(own.n_spans for own in bins), 1)
