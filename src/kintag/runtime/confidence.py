"""Calibrating a span's probability. A model is surer than it should be of names that are new."""

from collections.abc import Iterable

import numpy as np
from pydantic import BaseModel, ConfigDict

from kintag.arrays import Array, BoolArray, FloatArray
from kintag.scoring.scores import mention_key
from kintag.text.boundaries import digest

SEEN_FILE = "seen.npy"
_SUREST = 5e-5  # scores have four decimals
Platt = tuple[float, float]  # the slope and the intercept of the log-odds


def log_odds(probabilities: FloatArray) -> FloatArray:
    clipped = probabilities.clip(_SUREST, 1 - _SUREST)
    odds: FloatArray = np.log(clipped) - np.log1p(-clipped)
    return odds


def digests(mentions: Iterable[str]) -> Array:
    return np.array([digest(mention_key(text)) for text in mentions], dtype=np.uint32)


def are_among(mentions: Iterable[str], seen: Array) -> BoolArray:
    """`seen` holds sorted digests, and at least one."""
    own = digests(mentions)
    found: BoolArray = seen.take(seen.searchsorted(own), mode="clip") == own
    return found


class Confidence(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    overall: Platt = (1, 0)
    split: tuple[Platt, Platt] | None = None  # for mentions that training lacks, and that it has

    def apply(self, probabilities: FloatArray, is_seen: BoolArray | None = None) -> FloatArray:
        slope, intercept = np.array(self.overall)
        if self.split is not None and is_seen is not None:
            slope, intercept = np.array(self.split)[is_seen.astype(int)].T
        calibrated: FloatArray = 0.5 + 0.5 * np.tanh(
            (slope * log_odds(probabilities) + intercept) / 2
        )
        return calibrated
