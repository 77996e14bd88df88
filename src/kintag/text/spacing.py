"""Putting tokens back together as text."""

from collections.abc import Sequence

import numpy as np
import regex

from kintag.arrays import IntArray
from kintag.settings import Unit

_LEANS_LEFT = regex.compile(r"(?i)[.,;:!?%)\]}”’]+|['’](?:s|m|d|re|ve|ll)?|n['’]t")
_LEANS_RIGHT = regex.compile(r"[(\[{“‘$£€#]")


def join(tokens: Sequence[str], unit: Unit) -> tuple[str, IntArray]:
    """The text of some tokens and their offsets in it: a space between words, none in Chinese."""
    gap = " " if unit == "word" else ""
    lengths = np.fromiter(map(len, tokens), dtype=np.int32, count=len(tokens))
    offsets = np.empty((len(tokens), 2), dtype=np.int32)
    offsets[:, 1] = (lengths + len(gap)).cumsum() - len(gap)
    offsets[:, 0] = offsets[:, 1] - lengths
    return gap.join(tokens), offsets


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
