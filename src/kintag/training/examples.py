"""Labelled documents as a model sees them: windows, and a tag for each token."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from kintag.arrays import Array, IntArray
from kintag.document import Document
from kintag.memory.index import ENTRY
from kintag.runtime.inputs import Texts, Windows
from kintag.text.flat import align, as_input
from kintag.text.schemes import Range
from kintag.text.splitter import Splitter
from kintag.text.tagset import TagSet
from kintag.text.units import units_of

AnyWindows = TypeVar("AnyWindows", bound=Windows, covariant=True)


@dataclass(frozen=True)
class Examples(Generic[AnyWindows]):
    windows: AnyWindows
    entries: Array  # (tokens,) of ENTRY; the tag is UNKNOWN where the annotation is silent

    def sample(self, n_tokens: int, *, seed: int) -> AnyWindows:
        """Random whole windows that hold at most `n_tokens`, or one window if none fits."""
        sizes = self.windows.n_kept
        order = np.random.default_rng(seed).permutation(len(sizes))
        n_rows = np.searchsorted(sizes[order].cumsum(), n_tokens, side="right")
        return self.windows.only(np.sort(order[: max(n_rows, 1)]))


def examples_of(
    documents: Sequence[Document],
    tagset: TagSet,
    splitter: Splitter,
    reader: Callable[[Texts], AnyWindows],
) -> Examples[AnyWindows]:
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
    return Examples(reader(texts), np.concatenate(entries))


def tags_of(document: Document, offsets: IntArray, ranges: list[Range], tagset: TagSet) -> IntArray:
    outside = np.full(len(offsets), not document.partial)
    for start, end in document.outside:
        outside |= (offsets[:, 0] >= start) & (offsets[:, 1] <= end)
    return tagset.encode(ranges, outside)
