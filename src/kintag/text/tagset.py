"""A model's own tags: BIOES where spans have any length, one tag a label where each is a word."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from kintag.arrays import BoolArray, IntArray
from kintag.document import OUTSIDE
from kintag.settings import Task, Unit
from kintag.text.schemes import Range, Tag

UNKNOWN = -1  # the tag of a token that the annotation says nothing about


class TagSet:
    """Tags are ordered by label, so a label added at the end leaves earlier tags in place."""

    def __init__(self, labels: Sequence[str], task: Task, unit: Unit) -> None:
        self.labels = tuple(labels)
        self.task = task
        roles = "S" if task == "pos" and unit == "word" else "BIES"
        self.tags: list[Tag] = [(OUTSIDE, "")] if task == "ner" else []
        self.tags += [(role, label) for label in labels for role in roles]
        self._index = {tag: i for i, tag in enumerate(self.tags)}
        self.opens: BoolArray = np.array([role in "OBS" for role, _ in self.tags])
        self.closes: BoolArray = np.array([role in "OES" for role, _ in self.tags])
        self.in_span: BoolArray = np.array([role != OUTSIDE for role, _ in self.tags])

    def __len__(self) -> int:
        return len(self.tags)

    def label(self, tag: int) -> str:
        return self.tags[tag][1] or OUTSIDE

    def with_labels(self, labels: Collection[str]) -> BoolArray:
        """(tags,): whether each belongs to one of these labels."""
        return np.array([label in labels for _, label in self.tags])

    def span(self, length: int, label: str) -> IntArray:
        """The tags of one span."""
        return self.encode([(0, length, label)], np.zeros(length, dtype=bool))

    def legal_transitions(self) -> BoolArray:
        """(tags, tags): whether the column's tag may follow the row's."""
        labels = np.array([label for _, label in self.tags])
        between = self.closes[:, None] & self.opens
        within = ~self.closes[:, None] & ~self.opens & (labels[:, None] == labels)
        legal: BoolArray = between | within
        return legal

    def allowed(self, may_open: BoolArray, must_open: BoolArray) -> BoolArray:
        """(tokens, tags): the tags that respect where spans may and must begin."""
        mask: BoolArray = np.where(self.opens, may_open[:, None], ~must_open[:, None])
        mask[:-1] &= ~self.closes | may_open[1:, None]
        mask[:, ~self.in_span] = True
        return mask

    def encode(self, ranges: Iterable[Range], outside: BoolArray) -> IntArray:
        """Tags for spans that don't overlap. Other tokens are O where `outside`, else UNKNOWN."""
        tags = np.where(outside & (self.task == "ner"), 0, UNKNOWN).astype(np.int16)
        for start, stop, label in ranges:
            if stop - start == 1:
                tags[start] = self._index.get(("S", label), UNKNOWN)
            elif stop > start:
                tags[start:stop] = self._index.get(("I", label), UNKNOWN)
                tags[start] = self._index.get(("B", label), UNKNOWN)
                tags[stop - 1] = self._index.get(("E", label), UNKNOWN)
        return tags

    def ranges(self, tags: IntArray) -> tuple[IntArray, IntArray]:
        """The first and the last token of each span, where spans are whole or wholly UNKNOWN."""
        in_span = self.in_span[tags] & (tags != UNKNOWN)
        return (in_span & self.opens[tags]).nonzero()[0], (in_span & self.closes[tags]).nonzero()[0]

    def differences(self, ours: IntArray, theirs: IntArray) -> list[tuple[int, int]]:
        """The shortest stretches that hold whole spans of both, where both are known and differ."""
        is_known = (ours != UNKNOWN) & (theirs != UNKNOWN)
        opens = (self.opens[ours] | (ours == UNKNOWN)) & (self.opens[theirs] | (theirs == UNKNOWN))
        cuts = np.append(np.flatnonzero(opens), len(ours))
        differing = np.unique(
            np.searchsorted(cuts, np.flatnonzero(is_known & (ours != theirs)), "right")
        )
        return list(zip(cuts[differing - 1].tolist(), cuts[differing].tolist(), strict=True))
