"""How two spans of a lattice lie to each other, as a small table and a way to index it."""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from kintag.arrays import BoolArray, FloatArray, IntArray
from kintag.settings import Positions
from kintag.text.lexicon import LONGEST_TERM

ADJACENT, INCLUDE, INTERSECT, SEPARATE = RELATIONS = range(4)
NEAR, FAR = 4, 12  # where distances are clipped: between like ends, and between facing ones
_REACH = LONGEST_TERM + FAR  # heads further apart than this all look the same
_FREQUENCIES = 1.5 / 30 ** (np.arange(8) / 8)  # periods of 4 to 80 tokens


def relation(
    head: IntArray, tail: IntArray, other_head: IntArray, other_tail: IntArray
) -> IntArray:
    """Which one of the four relations holds between inclusive spans."""
    gap = np.maximum(other_head - tail, head - other_tail)
    nested = (head - other_head) * (tail - other_tail) <= 0
    return np.select([gap == 1, gap > 1, nested], [ADJACENT, SEPARATE, INCLUDE], INTERSECT)


def distances(
    head: IntArray, tail: IntArray, other_head: IntArray, other_tail: IntArray, positions: Positions
) -> tuple[IntArray, BoolArray]:
    """Signed, clipped distances, (..., slots), and which of the slots count.

    FLAT has four, which always count. ERP has two for each relation, and only those of the
    relation that holds count: both like ends for adjacent and include, else the facing ends.
    """
    like = np.stack([head - other_head, tail - other_tail], axis=-1)
    facing = np.stack([tail - other_head, head - other_tail], axis=-1).clip(-FAR, FAR)
    if positions == "flat":
        slots = np.concatenate([like.clip(-FAR, FAR), facing], axis=-1)
        return slots, np.ones(slots.shape, dtype=bool)
    holds = relation(head, tail, other_head, other_tail)[..., None] == np.repeat(RELATIONS, 2)
    starts_first = np.stack([head < other_head, head > other_head] * 2, axis=-1)
    holds[..., 2 * INTERSECT :] &= starts_first
    like = like.clip(-NEAR, NEAR)
    return np.concatenate([like, like, facing, facing], axis=-1) * holds, holds


def sinusoids(slots: IntArray, counts: BoolArray) -> FloatArray:
    """(..., slots * 16): each distance that counts as sines and cosines, the others as zeros."""
    angles = slots[..., None] * _FREQUENCIES
    waves: FloatArray = np.concatenate([np.sin(angles), np.cos(angles)], -1) * counts[..., None]
    return waves.reshape(*slots.shape[:-1], -1)


@cache
def _table(positions: Positions, longest_query: int) -> tuple[FloatArray, IntArray]:
    """The distinct encodings, and the one for each (query length, key length, head distance)."""
    length, other_length, head = np.meshgrid(
        np.arange(longest_query + 1).clip(1),
        np.arange(LONGEST_TERM + 1).clip(1),
        np.arange(-_REACH, _REACH + 1),
        indexing="ij",
    )
    slots, counts = distances(head, head + length - 1, 0 * head, other_length - 1, positions)
    slots, counts = slots.reshape(head.size, -1), counts.reshape(head.size, -1)
    codes = (slots + FAR + 1) * counts @ (2 * FAR + 2) ** np.arange(slots.shape[1])
    _, firsts, rows = np.unique(codes, return_index=True, return_inverse=True)
    return sinusoids(slots[firsts], counts[firsts]), rows


class Relations(nn.Module):
    """Equation 5. A pair's vector depends only on a relation and two distances: a table."""

    encodings: Tensor
    lookup: Tensor

    def __init__(self, width: int, positions: Positions, *, words_ask: bool) -> None:
        """Unless `words_ask`, every query is a single token, and the table is smaller."""
        super().__init__()
        self.words_ask = words_ask
        encodings, lookup = _table(positions, LONGEST_TERM if words_ask else 0)
        self.register_buffer("encodings", torch.tensor(encodings).float(), persistent=False)
        self.register_buffer("lookup", torch.tensor(lookup), persistent=False)
        self.fuse = nn.Linear(encodings.shape[1], width)

    def table(self) -> Tensor:
        """(rows, width)"""
        return torch.relu(self.fuse(self.encodings))

    def rows(self, heads: Tensor, lengths: Tensor, n_queries: int) -> Tensor:
        """(windows, queries, nodes): each pair's row. The queries are the first nodes."""
        apart = (heads[:, :n_queries, None] - heads[:, None, :]).clamp(-_REACH, _REACH)
        cells = apart + (lengths * (2 * _REACH + 1) + _REACH)[:, None, :]
        if self.words_ask:
            cells = cells + lengths[:, :n_queries, None] * ((LONGEST_TERM + 1) * (2 * _REACH + 1))
        return self.lookup.gather(0, cells.flatten()).view_as(cells)
