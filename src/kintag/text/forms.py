"""What a token looks like to a model. The text itself is never changed."""

import unicodedata
from collections.abc import Iterable
from itertools import islice

import regex

from kintag.settings import Unit

_ALIKE = {ord(a): b for a, b in zip("‘’“”„–—―", '\'\'"""---', strict=True)}
_NARROW = _ALIKE | {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
_INVISIBLE = regex.compile(r"[\p{Cf}\p{Cc}\p{Cs}\p{Variation_Selector}]")
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED_LETTER = regex.compile(f"[{UNSPACED}]")
_SPACED_WORD = regex.compile(rf"[^\P{{L}}{UNSPACED}]+")
# Normalising sorts a run of marks in quadratic time, so an endless one is sorted in parts.
_MOST_MARKS = 256
_MARKS = regex.compile(rf"[\p{{M}}\uff9e\uff9f]{{{_MOST_MARKS}}}")

N_SHAPES = 7


def fold(token: str) -> str:
    """The token without differences of width, quote style or invisible characters."""
    if token.isascii() and token.isprintable():
        return token
    if len(token) > _MOST_MARKS:
        token = _MARKS.sub("\\g<0>\u200b", token)
    return _INVISIBLE.sub("", unicodedata.normalize("NFKC", token)).translate(_ALIKE)


def narrow(text: str) -> str:
    """Half-width forms and straight quotes, one character for one, so that offsets hold."""
    return text.translate(_NARROW)


def shape(token: str) -> int:
    """The token's case pattern, below N_SHAPES. It tells an uncased encoder what it can't see."""
    if token.islower():
        return 1
    if token.istitle():
        return 2
    if token.isupper():
        return 3
    if token.lower() != token:
        return 4
    return 5 if token.isdigit() else 6 if token.isalnum() else 0


def unit_of(texts: Iterable[str]) -> Unit:
    """Characters for scripts written without spaces, such as Chinese; otherwise words."""
    sample = " ".join(text[:2000] for text in islice(texts, 2000))
    n_unspaced = len(_UNSPACED_LETTER.findall(sample))
    return "character" if 2 * n_unspaced > len(_SPACED_WORD.findall(sample)) else "word"
