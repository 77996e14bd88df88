"""Labelled documents as a model sees them: subword windows, and a tag for each token."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kintag.arrays import Array, IntArray
from kintag.document import Document
from kintag.memory.index import ENTRY
from kintag.runtime.pieces import Pieced, Piecer
from kintag.text.flat import align, as_input
from kintag.text.schemes import Range
from kintag.text.splitter import Splitter
from kintag.text.tagset import TagSet
from kintag.text.units import units_of


@dataclass(frozen=True)
class Examples:
    pieced: Pieced
    entries: Array  # (tokens,) of ENTRY; the tag is UNKNOWN where the annotation is silent

    def sample(self, n_tokens: int, *, seed: int) -> "Examples":
        """Random whole windows that hold at most `n_tokens`, or one window if none fits."""
        if len(self.entries) <= n_tokens:
            return self
        order = np.random.default_rng(seed).permutation(len(self.pieced.windows))
        n_rows = np.searchsorted(self.pieced.n_kept[order].cumsum(), n_tokens, side="right")
        pieced, tokens = self.pieced.subset(np.sort(order[: max(n_rows, 1)]))
        return Examples(pieced, self.entries[tokens])


def examples_of(
    documents: Sequence[Document], tagset: TagSet, splitter: Splitter, piecer: Piecer
) -> Examples:
    texts, entries = [], [np.empty(0, dtype=ENTRY)]
    for position, document in enumerate(documents):
        units = units_of(as_input(document, tagset.task), splitter, tagset.task)
        offsets, ranges = align(document, units.offsets)
        own = np.empty(len(offsets), dtype=ENTRY)
        own["example"], own["tag"] = position, tags_of(document, offsets, ranges, tagset)
        starts, ends = own["start"], own["end"]
        starts[:], ends[:] = offsets.T
        for first, stop, _ in ranges:
            starts[first:stop], ends[first:stop] = starts[first], ends[stop - 1]
        texts.append((document.text, offsets))
        entries.append(own)
    return Examples(piecer(texts), np.concatenate(entries))


def tags_of(document: Document, offsets: IntArray, ranges: list[Range], tagset: TagSet) -> IntArray:
    outside = np.full(len(offsets), not document.partial)
    for start, end in document.outside:
        outside |= (offsets[:, 0] >= start) & (offsets[:, 1] <= end)
    return tagset.encode(ranges, outside)
