"""Nearest-neighbour search over the keys of stored tokens."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np

from kintag.arrays import Array, FloatArray
from kintag.memory.vote import K, Neighbours

# What is known of a stored token: its example's position, the mention around it, and its tag.
ENTRY = np.dtype([("example", "<i4"), ("start", "<i4"), ("end", "<i4"), ("tag", "<i2")])
INDEX_FILE, _ENTRIES_FILE = "index.faiss", "entries.npy"
_LARGEST_EXACT = 2048  # tokens
_PROBES = 8


@contextmanager
def _faiss(threads: int) -> Iterator[Any]:
    import faiss  # only voting and evidence pay for loading it

    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(threads)
    try:
        yield faiss
    finally:
        faiss.omp_set_num_threads(before)


class TokenIndex:
    def __init__(self, index: Any, entries: Array) -> None:
        self._index = index
        self.entries = entries

    @classmethod
    def build(cls, keys: FloatArray, entries: Array, *, threads: int) -> Self:
        """Index keys at a byte a dimension: scanned in full if few, else by their nearest cells."""
        n_keys, width = keys.shape
        with _faiss(threads) as faiss:
            if n_keys <= _LARGEST_EXACT:
                index = faiss.IndexScalarQuantizer(width, faiss.ScalarQuantizer.QT_fp16)
            else:
                n_cells = min(int(2 * n_keys**0.5), n_keys // 40)
                means = faiss.Kmeans(width, n_cells, niter=10, max_points_per_centroid=64, seed=0)
                means.train(keys)
                # A flat quantizer changes its arithmetic with the number of queries; this doesn't.
                cells = faiss.IndexScalarQuantizer(width, faiss.ScalarQuantizer.QT_fp16)
                cells.add(means.centroids)
                index = faiss.IndexIVFScalarQuantizer(
                    cells, width, n_cells, faiss.ScalarQuantizer.QT_8bit, faiss.METRIC_L2, False
                )
                index.nprobe = _PROBES
                index.train(keys)
            index.add(keys)
        return cls(index, entries)

    def search(self, keys: FloatArray, *, k: int = K, threads: int = 1) -> Neighbours:
        with _faiss(threads):
            squared, rows = self._index.search(keys, k)
        found = rows >= 0
        rows = np.where(found, rows, 0)
        distances = np.where(found, np.sqrt(np.maximum(squared, 0)), np.float32(np.inf))
        return Neighbours(rows, self.entries["tag"][rows], distances)

    def save(self, folder: Path) -> None:
        with _faiss(1) as faiss:
            faiss.serialize_index(self._index).tofile(folder / INDEX_FILE)
        np.save(folder / _ENTRIES_FILE, self.entries)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with _faiss(1) as faiss:
            return cls(faiss.read_index(str(folder / INDEX_FILE)), np.load(folder / _ENTRIES_FILE))
