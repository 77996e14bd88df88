"""Lattices as the convolutional encoder reads them: windows end to end, with no padding."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kintag.arrays import Array, IntArray, runs
from kintag.runtime.inputs import batches_by_size
from kintag.runtime.lattices import Lattices

_BATCH_TOKENS = 2048


@dataclass(frozen=True, kw_only=True)
class Strips(Lattices):
    dilations: tuple[int, ...]  # how far away the tokens are that each layer reads

    def equal_batches(self) -> Iterator[IntArray]:
        return batches_by_size(self.lengths, _BATCH_TOKENS)

    def batch(self, rows: IntArray) -> tuple[dict[str, Array], IntArray]:
        start, stop, keep_start, keep_stop = self.windows[rows].T
        lengths = stop - start
        firsts = lengths.cumsum() - lengths
        # One spare row: a product with a single row would take a kernel that rounds differently.
        tokens = np.append(runs(start, lengths), start[0])
        inputs = {name: array.take(tokens, axis=0) for name, array in self._token_rows.items()}
        places, reach = np.arange(len(tokens) - 1), np.array(self.dilations)[:, None]
        around = np.zeros((len(reach), len(tokens), 3), dtype=np.int32)
        around[:, :-1, 0] = np.maximum(places - reach, firsts.repeat(lengths))
        around[:, :-1, 1] = places
        around[:, :-1, 2] = np.minimum(places + reach, (firsts + lengths - 1).repeat(lengths))
        kept = runs(firsts + keep_start - start, keep_stop - keep_start)
        return inputs | {"around": around, "kept": kept}, tokens[kept]
