"""A correction beside what the model made of its text."""

from dataclasses import dataclass

import numpy as np

from kintag.arrays import Array, FloatArray, IntArray
from kintag.document import Evidence
from kintag.memory.corrections import Correction
from kintag.text.phrases import Squeezed
from kintag.text.tagset import UNKNOWN

KEY_HALF = 64  # a key holds a token's context, and then its identity; each has length one
KEY_SCALE = 127
# Of each token: the model's tag, how far its score was ahead of the right tag's, and its key.
TOKEN = np.dtype(
    [("offsets", "<i4", 2), ("guess", "<i2"), ("lead", "<f2"), ("key", "i1", 2 * KEY_HALF)]
)
LONGEST_LEAD = 30.0
_LONGEST_CITED, _CONTEXT = 1000, 100  # characters


def small_keys(keys: FloatArray) -> Array:
    return np.rint(keys * KEY_SCALE).astype(np.int8)


def leads(scores: FloatArray, guess: IntArray, tags: IntArray) -> FloatArray:
    """How far each token's score for `guess` is ahead of that for `tags`, which may be new.

    `tags` may have a leading axis of alternatives.
    """
    tokens, n_tags = np.arange(len(scores)), scores.shape[1]
    ahead = scores[tokens, guess] - np.where(tags < n_tags, scores[tokens, tags % n_tags], -np.inf)
    return np.where(tags == UNKNOWN, 0, ahead.clip(-LONGEST_LEAD, LONGEST_LEAD))


def encode(offsets: IntArray, guess: IntArray, lead: FloatArray, keys: Array) -> Array:
    tokens = np.empty(len(offsets), dtype=TOKEN)
    tokens["offsets"], tokens["guess"], tokens["lead"], tokens["key"] = offsets, guess, lead, keys
    return tokens


@dataclass(frozen=True, eq=False)
class Encoded:
    correction: Correction
    text: Squeezed
    tags: IntArray  # (tokens,) UNKNOWN where it says nothing
    tokens: Array  # (tokens,) of TOKEN

    def cite(self, first: int, stop: int, label: str, weight: float) -> Evidence:
        start, end = self.text.stretch(first, stop)
        text, id_ = self.text.text, self.correction.id
        if len(text) > _LONGEST_CITED:  # or each of a report's spans would repeat all of it
            cut = max(start - _CONTEXT, 0)
            text, start, end = text[cut : end + _CONTEXT], start - cut, end - cut
        return Evidence(id_, text, start, end, label, round(weight, 4), True, "correction")
