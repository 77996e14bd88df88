"""What a pipeline needs of the text that an encoder reads, whichever encoder that is."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Protocol, Self

import numpy as np

from kintag.arrays import Array, IntArray
from kintag.runtime.manifest import Framing, Hashing

Texts = Iterable[tuple[str, IntArray]]  # each with its tokens' offsets


class Windows(Protocol):
    """Texts cut into windows. Tokens are numbered through all of the texts."""

    @property
    def n_kept(self) -> IntArray:
        """(windows,) the number of tokens that each answers for."""

    @property
    def lengths(self) -> IntArray:
        """(windows,) the number of positions that the encoder works on."""

    def only(self, rows: IntArray) -> Self:
        """Some of the windows. Tokens keep their numbers."""

    def equal_batches(self) -> Iterator[IntArray]:
        """The windows, in batches that give each one the result it would get alone."""

    def batch(self, rows: IntArray) -> tuple[dict[str, Array], IntArray]:
        """The network's inputs for some windows, and the tokens that its output rows stand for."""


class Reader(Protocol):
    @property
    def framing(self) -> Framing | None:
        """Of a transformer."""

    @property
    def hashing(self) -> Hashing | None:
        """Of a lattice."""

    def __call__(self, texts: Texts) -> Windows: ...

    def save(self, folder: Path) -> None: ...


def batches_by_size(lengths: IntArray, size: int) -> Iterator[IntArray]:
    """Windows in batches of about `size` positions, the longest first."""
    order = (-lengths).argsort(kind="stable")
    return _alike(order, (lengths[order].cumsum() - 1) // size)


def batches_by_shape(shapes: IntArray, lengths: IntArray, size: int) -> Iterator[IntArray]:
    """Windows of one shape in batches of about `size` positions, the largest shape first."""
    order = (-shapes).argsort(kind="stable")
    for rows in _alike(order, shapes[order]):
        n_batches = min(-(-len(rows) * int(lengths[rows[0]]) // size), len(rows))
        yield from np.array_split(rows, n_batches) if n_batches > 1 else [rows]


def _alike(rows: IntArray, values: IntArray) -> Iterator[IntArray]:
    """The runs of rows with equal values."""
    cuts = ((values[1:] != values[:-1]).nonzero()[0] + 1).tolist()
    return (rows[start:stop] for start, stop in pairwise([0, *cuts, len(rows)]) if stop)
