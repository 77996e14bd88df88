"""Runs of tokens laid side by side, so that one array operation takes a step in all of them."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from kintag.arrays import IntArray


class Lanes:
    """Arrays are in step-major order: every lane's first token, then every second, and so on.

    Lanes come longest first, so each step is one slice, and the lanes that go on are its front.
    """

    def __init__(self, starts: IntArray, lengths: IntArray) -> None:
        self.lengths = lengths
        self.firsts = lengths.cumsum() - lengths  # among the tokens, taken lane after lane
        numbers = np.arange(len(lengths)).repeat(lengths)
        places = np.arange(len(numbers)) - self.firsts[numbers]
        edges = [0, *np.bincount(places).cumsum().tolist()]
        # Lane after lane: each token's number, and its row in step-major order.
        self.tokens: IntArray = starts[numbers] + places
        self.rows: IntArray = np.array(edges)[places] + numbers
        self.last_rows = self.rows[self.firsts + lengths - 1]
        self.stepped = np.empty_like(self.tokens)  # the token in each row
        self.stepped[self.rows] = self.tokens
        triples = zip(edges, edges[1:], edges[2:], strict=False)
        # For each step after the first, the rows of the tokens before it and of its own.
        self.steps = [(slice(a, a + c - b), slice(b, c)) for a, b, c in triples]


def grouped(edges: IntArray, *, most_lanes: int, most_tokens: int) -> Iterator[Lanes]:
    """The lanes between these rising edges. Those of like length go together, to save steps."""
    lengths = edges[1:] - edges[:-1]
    order = (-lengths).argsort(kind="stable")[: np.count_nonzero(lengths)]
    starts, lengths = edges[order], lengths[order]
    totals, cuts = lengths.cumsum(), [0]
    while (first := cuts[-1]) < len(order):
        cuts.append(min(int(totals.searchsorted(totals[first] + most_tokens)), first + most_lanes))
    for first, stop in pairwise(cuts):
        yield Lanes(starts[first:stop], lengths[first:stop])
