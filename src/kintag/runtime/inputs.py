"""What a pipeline needs of the text that an encoder reads, whichever encoder that is."""

from collections.abc import Iterable, Iterator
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


def batches_by_shape(shapes: IntArray, lengths: IntArray, size: int) -> Iterator[IntArray]:
    """Windows of one shape in batches of about `size` positions, the largest shape first."""
    order = np.argsort(-shapes, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(shapes[order])) + 1):
        if len(rows):
            n_batches = -(-len(rows) * int(lengths[rows[0]]) // size)
            yield from np.array_split(rows, min(n_batches, len(rows)))
