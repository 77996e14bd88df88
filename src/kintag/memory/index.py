"""Nearest-neighbour search over the keys of stored tokens."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np

from kintag.arrays import Array, FloatArray, IntArray, runs
from kintag.memory.vote import K, Neighbours
from kintag.text.tagset import TagSet

# What is known of a stored token: its example's position, the mention around it, and its tag.
ENTRY = np.dtype([("example", "<i4"), ("start", "<i4"), ("end", "<i4"), ("tag", "<i2")])
INDEX_FILE, ENTRIES_FILE = "index.faiss", "entries.npy"
_LARGEST_EXACT = 2048  # tokens
_MOST_CELLS = 1024  # so that building takes time in proportion to the tokens
_PROBES, _FEWEST_PROBES, _SCANNED = 4, 2, 1250  # cells searched, and about how many keys they hold


@contextmanager
def _faiss(threads: int) -> Iterator[Any]:
    import faiss.contrib.ivf_tools  # only voting and evidence pay for loading it

    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(threads)
    try:
        yield faiss
    finally:
        faiss.omp_set_num_threads(before)


def entries_of(example: int, offsets: IntArray, tags: IntArray, tagset: TagSet) -> Array:
    entries = np.empty(len(offsets), dtype=ENTRY)
    entries["example"], entries["tag"] = example, tags
    entries["start"], entries["end"] = offsets.T
    firsts, lasts = tagset.ranges(tags)
    lengths = lasts - firsts + 1
    entries["start"][runs(firsts, lengths)] = offsets[firsts, 0].repeat(lengths)
    entries["end"][runs(firsts, lengths)] = offsets[lasts, 1].repeat(lengths)
    return entries


class TokenIndex:
    def __init__(self, index: Any, entries: Array) -> None:
        """`index` is one of faiss's, or only for searching, anything with the same `search`."""
        self._index = index
        self.entries = entries

    @classmethod
    def build(cls, keys: FloatArray, entries: Array, *, threads: int) -> Self:
        """Index keys at a byte a dimension: scanned in full if few, else by their nearest cells."""
        n_keys, width = keys.shape
        with _faiss(threads) as faiss:
            if n_keys <= _LARGEST_EXACT:
                index = faiss.IndexScalarQuantizer(width, faiss.ScalarQuantizer.QT_fp16)
                index.add(keys)
            else:
                n_cells = min(int(2 * n_keys**0.5), n_keys // 40, _MOST_CELLS)
                means = faiss.Kmeans(width, n_cells, niter=10, max_points_per_centroid=64, seed=0)
                means.train(keys)
                # A flat quantizer changes its arithmetic with the number of queries; this doesn't.
                cells = faiss.IndexScalarQuantizer(width, faiss.ScalarQuantizer.QT_fp16)
                cells.add(means.centroids)
                index = faiss.IndexIVFScalarQuantizer(
                    cells, width, n_cells, faiss.ScalarQuantizer.QT_8bit, faiss.METRIC_L2, False
                )
                index.nprobe = min(max(_SCANNED * n_cells // n_keys, _FEWEST_PROBES), _PROBES)
                index.train(keys)
                faiss.contrib.ivf_tools.add_preassigned(index, keys, means.assign(keys)[1])
        return cls(index, entries)

    def keys(self) -> FloatArray:
        """The stored keys, as they were rounded."""
        keys: FloatArray = self._index.reconstruct_n(0, len(self.entries))
        return keys

    def search(self, keys: FloatArray, *, k: int = K, threads: int = 1) -> Neighbours:
        with _faiss(threads):
            squared, rows = self._index.search(keys, k)
        found = rows >= 0
        rows = np.where(found, rows, 0)
        distances = np.where(found, np.sqrt(np.maximum(squared, 0)), np.float32(np.inf))
        return Neighbours(rows, self.entries["tag"][rows], distances)

    def search_apart(
        self, keys: FloatArray, own: IntArray, groups: IntArray, *, k: int = K, threads: int = 1
    ) -> Neighbours:
        """Search for stored tokens. `own` has each one's example, whose whole group is passed over.

        `groups` has a number for each example.
        """
        found = self.search(keys, k=2 * k, threads=threads)
        is_own = groups[self.entries["example"][found.rows]] == groups[own][:, None]
        distances = np.where(is_own, np.float32(np.inf), found.distances)
        best = np.arange(len(keys))[:, None], np.argsort(distances, axis=1, kind="stable")[:, :k]
        return Neighbours(found.rows[best], found.tags[best], distances[best])

    def windows(self, rows: IntArray, size: int) -> IntArray:
        """(..., size): the rows around each one, or -1 beyond its example."""
        examples = self.entries["example"]
        around = rows[..., None] + np.arange(size) - size // 2
        is_within = examples[around.clip(0, len(examples) - 1)] == examples[rows][..., None]
        return np.where(is_within & (around >= 0) & (around < len(examples)), around, -1)

    def save(self, folder: Path) -> None:
        with _faiss(1) as faiss:
            faiss.serialize_index(self._index).tofile(folder / INDEX_FILE)
        np.save(folder / ENTRIES_FILE, self.entries)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with _faiss(1) as faiss:
            return cls(faiss.read_index(str(folder / INDEX_FILE)), np.load(folder / ENTRIES_FILE))
