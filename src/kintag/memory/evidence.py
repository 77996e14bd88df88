"""From the neighbours of a span's tokens to the stored mentions that stand behind it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping

from kintag.arrays import Array, BoolArray, FloatArray, IntArray
from kintag.document import Evidence, EvidenceKind
from kintag.text.tagset import TagSet

Texts = Callable[[Collection[int]], Mapping[int, tuple[int, str]]]  # position -> (id, text)
_Mention = tuple[int, int, int, str]  # an example's position, a start, an end and a label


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
    labels = [tagset.label(tag) for tag in range(len(tagset))]
    ranked: list[list[tuple[_Mention, float, bool]]] = []
    first = 0
    for length in lengths.tolist():
        totals: dict[_Mention, float] = defaultdict(float)
        voters: set[_Mention] = set()
        for token in range(first, first + length):
            pairs = zip(entries[token].tolist(), shares[token].tolist(), strict=True)
            found = [((*entry[:3], labels[entry[3]]), share) for entry, share in pairs if share > 0]
            for mention, share in found:
                totals[mention] += share / length
            if voted[token]:
                voters.update(dict(found))
        best = sorted(totals, key=lambda mention: (-totals[mention], mention))[:n]
        ranked.append([(mention, totals[mention], mention in voters) for mention in best])
        first += length
    examples = texts({mention[0] for best in ranked for mention, _, _ in best})
    return [
        [
            Evidence(*examples[example], start, end, label, round(weight, 4), has_voted, kind)
            for (example, start, end, label), weight, has_voted in best
        ]
        for best in ranked
    ]
