"""From the neighbours of a span's tokens to the stored mentions that stand behind it."""

from collections.abc import Callable, Collection, Mapping

import numpy as np

from kintag.arrays import Array, BoolArray, FloatArray, IntArray
from kintag.document import Evidence, EvidenceKind
from kintag.text.tagset import TagSet

Texts = Callable[[Collection[int]], Mapping[int, tuple[int, str]]]  # position -> (id, text)


def explain(
    entries: Array,
    shares: FloatArray,
    voted: BoolArray,
    lengths: IntArray,
    *,
    tagset: TagSet,
    texts: Texts,
    n: int,
    kind: EvidenceKind = "example",
) -> list[list[Evidence]]:
    """The `n` weightiest mentions for each span.

    `entries` and `shares` are (tokens, k): the neighbours of the spans' tokens, span after span.
    `voted` says of each token whether its neighbours had a say.
    """
    cells = np.flatnonzero(shares > 0)
    if not len(cells):
        return [[] for _ in lengths]
    found, tokens = entries.take(cells), cells // shares.shape[1]
    spans = np.arange(len(lengths)).repeat(lengths)[tokens]
    parts = spans, found["example"], found["start"]  # no two mentions of an example start together
    pairs = np.ravel_multi_index(parts, [int(part.max()) + 1 for part in parts])
    numbers = np.unique(pairs, return_inverse=True)[1]
    totals = np.bincount(numbers, shares.take(cells).astype(float) / lengths[spans])
    has_voted = np.bincount(numbers, voted[tokens]) > 0
    witnesses = np.empty(len(totals), dtype=np.intp)  # a neighbour for each pair
    witnesses[numbers] = np.arange(len(numbers))
    owners = spans[witnesses]
    best = _greatest(totals, owners, n)

    mentions = found.take(witnesses[best])
    examples = texts(set(mentions["example"].tolist()))
    cited: list[list[Evidence]] = [[] for _ in lengths]
    columns = owners[best], mentions, totals[best], has_voted[best]
    for span, (example, start, end, tag), weight, own in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        label = tagset.label(tag)
        cited[span].append(
            Evidence(*examples[example], start, end, label, round(weight, 4), own, kind)
        )
    return cited


def _greatest(totals: Array, owners: IntArray, n: int) -> IntArray:
    """Each owner's `n` greatest totals, which are at most 1; of equals, the first. Owners rise."""
    # An exact sort is slow, so a rough one first leaves it only those that may be wanted.
    rough, counts = owners - totals / 2, np.bincount(owners)
    lasts = counts.cumsum() - counts + np.minimum(counts, min(n, len(totals))) - 1
    rows = np.flatnonzero(rough <= np.sort(rough)[lasts][owners])
    rows = rows[np.lexsort((-totals[rows], owners[rows]))]
    return rows[np.arange(len(rows)) - owners[rows].searchsorted(owners[rows]) < n]
