"""The keyed hash that stands in for a vocabulary.

Saved models depend on every detail of it. A change needs a new HASH_VERSION, beside this one.
"""

import hashlib
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Final

import numpy as np

from kintag.arrays import Array, HashArray
from kintag.settings import Unit
from kintag.text.forms import fold

HASH_VERSION: Final = 1
# A token's features. Characters have only the first two.
FORM, SHAPE, CASED, SUFFIXES = 0, 1, 2, slice(7, 11)  # four prefixes lie between
_AFFIX_LENGTHS = (1, 2, 3, 4)
_LONGEST_WORD = 64  # characters that are hashed: the two ends of anything longer
_RUN = re.compile(r"(.)\1\1+")
_DIGIT = re.compile(r"\d")
# Arrays of no axes, which numpy takes up faster than numbers.
_GOLDEN, _FIRST, _SECOND, *_SHIFTS = (
    np.array(constant, dtype=np.uint64)
    for constant in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 30, 27, 31)
)


def chain(first: HashArray, second: Array | int) -> HashArray:
    """The hash of one thing followed by another, by the finaliser of SplitMix64."""
    mixed: HashArray = first * _GOLDEN + np.asarray(second, dtype=np.uint64)
    mixed ^= mixed >> _SHIFTS[0]
    mixed *= _FIRST
    mixed ^= mixed >> _SHIFTS[1]
    mixed *= _SECOND
    mixed ^= mixed >> _SHIFTS[2]
    return mixed


class Hasher:
    """BLAKE2b under a model's key. `variants` maps traditional characters to simplified ones."""

    def __init__(self, key: bytes, unit: Unit, variants: Mapping[int, int]) -> None:
        self.key = key
        self.unit = unit
        self.variants = variants
        self._keyed = hashlib.blake2b(key=key, digest_size=8, person=b"kintag-%d" % HASH_VERSION)
        self._cached_digest = lru_cache(maxsize=1 << 15)(self._digest)
        self._cached_features = lru_cache(maxsize=1 << 15)(self._features)
        self._n_features = SHAPE + 1 if unit == "character" else SUFFIXES.stop
        # What lexicons match on: among words, "us" and "US" are different terms.
        self.matched = FORM if unit == "character" else CASED

    def names(self, names: Iterable[str]) -> HashArray:
        return np.frombuffer(b"".join(map(self._cached_digest, names)), dtype="<u8")

    def tokens(self, words: list[str]) -> HashArray:
        """(tokens, features)"""
        if words and max(map(len, words)) > _LONGEST_WORD:
            half = _LONGEST_WORD // 2
            words = [w if len(w) <= _LONGEST_WORD else w[:half] + w[-half:] for w in words]
        hashes = np.frombuffer(b"".join(map(self._cached_features, words)), dtype="<u8")
        return hashes.reshape(-1, self._n_features)

    def _digest(self, name: str) -> bytes:
        state = self._keyed.copy()
        state.update(name.encode(errors="surrogatepass"))
        return state.digest()

    def _features(self, word: str) -> bytes:
        digest, shared = self._digest, self._cached_digest
        if self.unit == "character" and len(word) == 1 and "\u4e00" <= word <= "\u9fa5":
            return digest("form " + word.translate(self.variants)) + shared("shape h")  # as below
        cased = fold(word).strip()
        form = cased.lower()
        shape = shared("shape " + _RUN.sub(r"\1\1", "".join(map(_class_of, cased))))
        if self.unit == "character":
            return digest("form " + form.translate(self.variants)) + shape
        form = _DIGIT.sub("0", form)
        prefixes = [
            shared(f"prefix {cased[:1] if n == 1 else form[:n]} {n}") for n in _AFFIX_LENGTHS
        ]
        suffixes = [shared(f"suffix {form[-n:]} {n}") for n in _AFFIX_LENGTHS]
        return b"".join(
            [digest("form " + form), shape, digest("cased " + cased), *prefixes, *suffixes]
        )


def _class_of(character: str) -> str:
    if character.isalpha():
        return "X" if character.isupper() else "x" if character.islower() else "h"
    return "d" if character.isdigit() else character
