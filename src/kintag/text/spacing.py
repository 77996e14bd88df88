"""Putting tokens back together as text."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import regex

from kintag.arrays import IntArray
from kintag.settings import Unit

_LEANS_LEFT = regex.compile(r"(?i)[.,;:!?%)\]}”’]+|['’](?:s|m|d|re|ve|ll)?|n['’]t")
_GAP = regex.compile(r"(?:[\s\p{Cc}\p{Cf}][\p{GCB=Extend}\p{GCB=SpacingMark}]*+)*+")
_LEANS_RIGHT = regex.compile(r"[(\[{“‘$£€#]")


def join(tokens: Sequence[str], unit: Unit, *, space_latin: bool = True) -> tuple[str, IntArray]:
    """The text of some tokens and their offsets in it.

    Words get a space between them. Chinese tokens get none, except between two Latin words.
    """
    spaced = [f"{token} " for token in tokens] if unit == "word" else list(tokens)
    if unit == "character" and space_latin:
        for i, (a, b) in enumerate(pairwise(tokens)):
            if len(a) > 1 and len(b) > 1 and (a + b).isascii() and (a[-1] + b[0]).isalpha():
                spaced[i] += " "
    sizes, lengths = (np.fromiter(map(len, part), np.int32) for part in (spaced, tokens))
    offsets = np.empty((len(tokens), 2), dtype=np.int32)
    offsets[:, 0] = sizes.cumsum() - sizes
    offsets[:, 1] = offsets[:, 0] + lengths
    return "".join([*spaced[:-1], *tokens[-1:]]), offsets


def is_gap(text: str) -> bool:
    """Whether there are only spaces and invisible characters."""
    return text == " " or _GAP.fullmatch(text) is not None


def locate(tokens: Sequence[str], text: str) -> IntArray | None:
    """The tokens' offsets, if the text is just them and the gaps between them."""
    edges, end = list[int](), 0
    for token in tokens:
        start = text.find(token, end)
        if start != end and (start < 0 or not is_gap(text[end:start])):
            return None
        end = start + len(token)
        edges += (start, end)
    return np.array(edges, dtype=np.int32).reshape(-1, 2) if is_gap(text[end:]) else None


def likely_glued(tokens: Sequence[str]) -> list[bool]:
    """For each token, whether people would write it with no space before it.

    Column files have lost their spacing, and the word splitter needs it to learn from them.
    """
    glued = []
    holds_next = in_quote = False
    for i, token in enumerate(tokens):
        links = token in ("-", "/") and 0 < i < len(tokens) - 1
        links = links and tokens[i - 1][-1].isalnum() and tokens[i + 1][0].isalnum()
        closes = token == '"' and in_quote
        in_quote ^= token == '"'
        glued.append(
            i > 0 and (holds_next or links or closes or bool(_LEANS_LEFT.fullmatch(token)))
        )
        holds_next = links or (token == '"' and in_quote) or bool(_LEANS_RIGHT.fullmatch(token))
    return glued
