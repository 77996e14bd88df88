"""Where graphemes begin and end, in time that is linear for any text."""

import re

import numpy as np
import regex

from kintag.arrays import BoolArray, IntArray

_GRAPHEME = regex.compile(r"\X")
_MANY_FLAGS = re.compile("[\U0001f1e6-\U0001f1ff]{64,}")
_LIKE_A_FLAG = "§\U0001f3fb"  # a symbol and a modifier


def without_flag_runs(text: str) -> str:
    r"""A text with the same graphemes, in which \X is quick.

    At each letter of a flag, \X counts back to the start of the run.
    """

    def replace(run: re.Match[str]) -> str:
        n_flags = len(run[0]) // 2
        return _LIKE_A_FLAG * n_flags + run[0][2 * n_flags :]

    return _MANY_FLAGS.sub(replace, text)


def inside_graphemes(text: str, positions: IntArray) -> BoolArray:
    """Whether each position would cut a grapheme in two."""
    is_inside = np.ones(len(text) + 1, dtype=bool)
    is_inside[[0, *(match.end() for match in _GRAPHEME.finditer(without_flag_runs(text)))]] = False
    return is_inside[positions]
