"""Making training text look like text that the model has never seen.

A hashed table has no row for "unknown": a new word lands on the rows of other words. So rare
features are often swapped for random ones, and the model learns when not to trust them.
"""

from dataclasses import replace

import numpy as np

from kintag.arrays import BoolArray, FloatArray, HashArray
from kintag.runtime.lattices import Lattices
from kintag.text.hashing import Hasher, chain
from kintag.text.lexicon import KNOWN, Words
from kintag.text.mentions import term_kinds
from kintag.text.tables import N_PAIRED

_RARITY = 1.5  # a feature that occurs this often is swapped half of the time
_HIDDEN_TOKENS = 0.1
_WITHOUT_MENTIONS = 0.1  # of sentences, so that the model also works where it knows no mention
_AS_TERMS = 0.05  # of mention strings, so that the model learns what an added term is worth


class Noise:
    def __init__(self, lattices: Lattices, as_terms: Words, hasher: Hasher) -> None:
        self._lattices = lattices
        self._as_terms = as_terms
        self._untyped = term_kinds([None], hasher)
        self._form_odds = _odds(lattices.forms)
        self._gram_odds = np.stack([_odds(column) for column in lattices.grams.T], axis=1)

    def __call__(self, random: np.random.Generator) -> Lattices:
        lattices, words = self._lattices, self._lattices.words
        n_tokens = len(lattices.forms)
        bare = random.random(n_tokens + 1)[np.arange(n_tokens) + lattices.room] < _WITHOUT_MENTIONS
        words = words[(words.sources != KNOWN) | ~bare[words.heads]]

        draws = chain(self._as_terms.hashes, int(random.integers(2**63))) / 2**64  # one a string
        untyped = (draws < _AS_TERMS / 2)[:, None]
        terms = replace(
            self._as_terms, kinds=np.where(untyped, self._untyped, self._as_terms.kinds)
        )
        words = words.overruled_by(terms[draws < _AS_TERMS])

        noisy = replace(
            lattices,
            forms=_swapped(lattices.forms, self._form_odds, random),
            grams=_swapped(lattices.grams, self._gram_odds, random),
            words=replace(words, hashes=_swapped(words.hashes, _odds(words.hashes), random)),
        )
        return hide(noisy, random.random(n_tokens) < _HIDDEN_TOKENS, random)


def hide(
    lattices: Lattices,
    hidden: BoolArray,
    random: np.random.Generator,
    *,
    with_affixes: bool = False,
) -> Lattices:
    """Swap these tokens' forms, and the bigrams that would give them away."""
    grams = np.zeros(lattices.grams.shape, dtype=bool)
    grams[:, : None if with_affixes else N_PAIRED] = hidden[:, None]
    grams[:-1, 0] |= hidden[1:]
    grams[1:, 1] |= hidden[:-1]
    forms = _swapped(lattices.forms, hidden, random)
    return replace(lattices, forms=forms, grams=_swapped(lattices.grams, grams, random))


def _odds(hashes: HashArray) -> FloatArray:
    _, numbers, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    odds: FloatArray = (_RARITY / (_RARITY + counts)).astype(np.float32)[numbers]
    return odds


def _swapped(
    hashes: HashArray, odds: FloatArray | BoolArray, random: np.random.Generator
) -> HashArray:
    chosen = random.random(hashes.shape, dtype=np.float32) < odds
    swapped = hashes.copy()
    swapped[chosen] = random.integers(2**64, size=int(chosen.sum()), dtype=np.uint64)
    return swapped
