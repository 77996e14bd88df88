"""Recognising the same sentence again."""

import hashlib
from collections.abc import Iterable

import numpy as np
import regex

from kintag.arrays import IntArray
from kintag.text.forms import fold
from kintag.text.phrases import squeeze

_ALIKE = 0.6
_NOT_LETTER = regex.compile(r"[^\p{L}\p{M}]+")


def exact_key(text: str) -> bytes:
    """Equal for texts that differ only in spacing and character width."""
    return _digest(squeeze(text))


def near_key(text: str) -> bytes:
    """Equal for texts that differ only in spacing, width, case, digits and punctuation."""
    return _digest(_letters(text))


def near_groups(texts: Iterable[str]) -> IntArray:
    """A number for each text, which near-duplicates share."""
    numbers: dict[bytes, int] = {}
    return np.array([numbers.setdefault(near_key(text), len(numbers)) for text in texts], dtype=int)


def shingles(text: str) -> set[str]:
    letters = _letters(text)
    size = 4 if letters.isascii() else 2
    return {letters[i : i + size] for i in range(max(len(letters) - size + 1, 1))}


def resemble(ours: set[str], theirs: set[str]) -> bool:
    """Whether two texts' shingles are so alike that one is an edited copy of the other."""
    return len(ours & theirs) >= _ALIKE * len(ours | theirs)


def _letters(text: str) -> str:
    return _NOT_LETTER.sub("", fold(text)).casefold()


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=12).digest()
