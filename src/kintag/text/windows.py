"""Covering a sentence of any length with overlapping windows."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kintag.arrays import IntArray


@dataclass(frozen=True, slots=True)
class Window:
    """Tokens start..stop are encoded together. The window answers for keep_start..keep_stop."""

    start: int
    stop: int
    keep_start: int
    keep_stop: int


def largest_token(limit: int) -> int:
    """The size that one token may have, such that every window makes progress."""
    return max(limit // 5, 1)


def windows(totals: Sequence[int], start: int, stop: int, *, limit: int) -> Iterator[Window]:
    """Cover tokens start..stop so that each is kept once, with context on both sides.

    `totals[i]` is the summed size of the tokens before the i-th; no window's size passes `limit`.
    """
    margin = largest_token(limit)
    keep_start = start
    while keep_start < stop:
        first = bisect_left(totals, totals[keep_start] - margin, start, keep_start)
        end = bisect_right(totals, totals[first] + limit, first, stop + 1) - 1
        if end == stop:
            # The last window reaches back as far as it can, for the context.
            first = bisect_left(totals, totals[stop] - limit, start, first)
            keep_stop = stop
        else:
            keep_stop = bisect_right(totals, totals[end] - margin, first, end) - 1
        yield Window(first, end, keep_start, keep_stop)
        keep_start = keep_stop


def window_table(totals: IntArray, sentences: IntArray, *, limit: int) -> IntArray:
    """(windows, 4): the fields of each window, for the sentences between these edges."""
    whole = np.array([sentences[:-1], sentences[1:]] * 2).T
    is_long = totals[sentences[1:]] - totals[sentences[:-1]] > limit
    if not is_long.any():
        return whole
    sums = totals.tolist()
    parts = [
        (w.start, w.stop, w.keep_start, w.keep_stop)
        for start, stop in whole[is_long, :2].tolist()
        for w in windows(sums, start, stop, limit=limit)
    ]
    table = np.concatenate([whole[~is_long], parts])
    return table[np.argsort(table[:, 2])]
