"""Making training text look like text that the model has never seen.

A hashed table has no row for "unknown": a new word lands on the rows of other words. So rare
features are often swapped for random ones, and the model learns when not to trust them.
"""

from dataclasses import dataclass, replace

import numpy as np

from kintag.arrays import BoolArray, FloatArray, HashArray
from kintag.runtime.inputs import Windows
from kintag.runtime.lattices import Lattices
from kintag.runtime.pieces import Pieced
from kintag.settings import Task
from kintag.text.hashing import Hasher, chain
from kintag.text.lexicon import KNOWN, Words
from kintag.text.mentions import term_kinds
from kintag.text.tables import N_PAIRED

_BLURRED = 0.05  # of the tokens
_AS_TERMS = 0.05  # of mention strings, so that the model learns what an added term is worth


@dataclass(frozen=True, kw_only=True)
class Strength:
    rarity: float  # a feature that occurs this often is swapped half of the time
    hidden: float  # the share of tokens
    hides_words: bool  # whether a hidden token takes the words that start at it along
    without_mentions: float  # the share of sentences
    least_count: int = 1  # a feature that occurs less often is always swapped


_LIGHT = Strength(rarity=1.5, hidden=0.1, hides_words=False, without_mentions=0.1)
_STRONG = Strength(rarity=2, hidden=0.15, hides_words=True, without_mentions=0.3)
_SMALL = 150_000  # tokens; fewer hold so few entities that the model soon knows them by heart


def strength_for(task: Task, n_tokens: int) -> Strength:
    return _STRONG if task == "ner" and n_tokens < _SMALL else _LIGHT


class Noise:
    def __init__(
        self, lattices: Lattices, as_terms: Words, hasher: Hasher, strength: Strength
    ) -> None:
        self._strength = strength
        self._lattices = lattices
        self._as_terms = as_terms
        self._untyped = term_kinds([None], hasher)
        self._form_odds = self._odds(lattices.forms)
        self._gram_odds = self._odds_by_column(lattices.grams)
        long_grams = lattices.long_grams
        self._long_odds = None if long_grams is None else self._odds_by_column(long_grams)

    def __call__(self, random: np.random.Generator) -> Lattices:
        lattices, words, strength = self._lattices, self._lattices.words, self._strength
        n_tokens = len(lattices.forms)
        sentences = np.arange(n_tokens) + lattices.room
        bare = random.random(n_tokens + 1)[sentences] < strength.without_mentions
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
            words=replace(words, hashes=_swapped(words.hashes, self._odds(words.hashes), random)),
        )
        if lattices.long_grams is not None and self._long_odds is not None:
            noisy = replace(
                noisy, long_grams=_swapped(lattices.long_grams, self._long_odds, random)
            )
        hidden = random.random(n_tokens) < strength.hidden
        if strength.hides_words:
            noisy = replace(noisy, words=noisy.words[~hidden[words.heads]])
        return hide(noisy, hidden, random)

    def _odds_by_column(self, hashes: HashArray) -> FloatArray:
        return np.stack([self._odds(column) for column in hashes.T], axis=1)

    def _odds(self, hashes: HashArray) -> FloatArray:
        _, numbers, counts = np.unique(hashes, return_inverse=True, return_counts=True)
        rarity, least = self._strength.rarity, self._strength.least_count
        odds = np.where(counts < least, 1, rarity / (rarity + counts))
        return odds.astype(np.float32)[numbers]


def blurred(windows: Windows, random: np.random.Generator) -> Windows:
    """The windows with some of their tokens swapped for others, for any encoder."""
    if isinstance(windows, Pieced):
        swapped = (random.random(windows.owners[-1] + 1) < _BLURRED)[windows.owners]
        # A word that a model has never met is most like one that it has seldom met.
        others = random.choice(np.unique(windows.ids), len(windows.ids))
        return replace(windows, ids=np.where(swapped, others, windows.ids))
    assert isinstance(windows, Lattices)
    hidden = random.random(len(windows.forms)) < _BLURRED
    pieced = windows.pieced and blurred(windows.pieced, random)
    assert pieced is None or isinstance(pieced, Pieced)
    words = windows.words[~hidden[windows.words.heads]]
    return hide(replace(windows, words=words, pieced=pieced), hidden, random)


def hide(
    lattices: Lattices,
    hidden: BoolArray,
    random: np.random.Generator,
    *,
    with_affixes: bool = False,
) -> Lattices:
    """Swap these tokens' forms, and the bigrams that would give them away.

    `with_affixes` leaves no trace of them: it swaps their affixes, and all longer n-grams.
    """
    if with_affixes and lattices.long_grams is not None:
        lattices = replace(lattices, long_grams=_swapped(lattices.long_grams, np.ones(1), random))
    grams = np.zeros(lattices.grams.shape, dtype=bool)
    grams[:, : None if with_affixes else N_PAIRED] = hidden[:, None]
    grams[:-1, 0] |= hidden[1:]
    grams[1:, 1] |= hidden[:-1]
    forms = _swapped(lattices.forms, hidden, random)
    return replace(lattices, forms=forms, grams=_swapped(lattices.grams, grams, random))


def _swapped(
    hashes: HashArray, odds: FloatArray | BoolArray, random: np.random.Generator
) -> HashArray:
    chosen = random.random(hashes.shape, dtype=np.float32) < odds
    swapped = hashes.copy()
    swapped[chosen] = random.integers(2**64, size=int(chosen.sum()), dtype=np.uint64)
    return swapped
