"""From the neighbours of a span's tokens to the stored mentions that stand behind it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

from kintag.arrays import Array, FloatArray, IntArray
from kintag.document import Evidence
from kintag.text.tagset import TagSet

Texts = Callable[[Collection[int]], Mapping[int, tuple[int, str]]]  # position -> (id, text)
_Mention = tuple[int, int, int, str]  # an example's position, a start, an end and a label


def explain(
    entries: Array,
    shares: FloatArray,
    lengths: IntArray,
    *,
    tagset: TagSet,
    texts: Texts,
    n: int,
    voted: bool,
) -> list[list[Evidence]]:
    """The `n` weightiest mentions for each span.

    `entries` and `shares` are (tokens, k): the neighbours of the spans' tokens, span after span.
    """
    labels = [tagset.label(tag) for tag in range(len(tagset))]
    ranked: list[Sequence[tuple[_Mention, float]]] = []
    first = 0
    for length in lengths.tolist():
        totals: dict[_Mention, float] = defaultdict(float)
        own = slice(first, first + length)
        pairs = zip(entries[own].ravel().tolist(), shares[own].ravel().tolist(), strict=True)
        for (example, start, end, tag), share in pairs:
            if share > 0:
                totals[example, start, end, labels[tag]] += share / length
        ranked.append(sorted(totals.items(), key=lambda item: (-item[1], item[0]))[:n])
        first += length
    examples = texts({mention[0] for best in ranked for mention, _ in best})
    return [
        [
            Evidence(*examples[example], start, end, label, round(weight, 4), voted)
            for (example, start, end, label), weight in best
        ]
        for best in ranked
    ]
