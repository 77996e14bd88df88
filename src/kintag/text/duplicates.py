"""Recognising the same sentence again."""

import hashlib

import regex

from kintag.text.forms import fold

_NOT_LETTER = regex.compile(r"[^\p{L}\p{M}]+")


def exact_key(text: str) -> bytes:
    """Equal for texts that differ only in spacing and character width."""
    return _digest("".join(fold(text).split()))


def near_key(text: str) -> bytes:
    """Equal for texts that differ only in spacing, width, case, digits and punctuation."""
    return _digest(_NOT_LETTER.sub("", fold(text)).casefold())


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=12).digest()
