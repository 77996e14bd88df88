"""The commonest errors, by kind."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from kintag.document import Span

Kind = Literal["missed", "spurious", "label", "boundary"]


@dataclass(frozen=True)
class Mistake:
    kind: Kind
    gold: str
    predicted: str
    count: int
    examples: list[str]


def kind_of(gold: list[Span], found: list[Span]) -> Kind:
    """Of one cluster of wrong spans."""
    if not (gold and found):
        return "missed" if gold else "spurious"
    return "label" if [s.text for s in gold] == [s.text for s in found] else "boundary"


def commonest(pairs: Iterable[tuple[list[Span], list[Span]]], n: int = 10) -> list[Mistake]:
    """Group wrong spans by kind and labels. Each pair holds one document's unmatched spans."""
    examples: dict[tuple[Kind, str, str], Counter[str]] = defaultdict(Counter)
    for gold, found in pairs:
        for truth, guess in clusters(gold, found):
            labels = [" ".join(sorted({span.label for span in side})) for side in (truth, guess)]
            wanted, got = ("|".join(span.text for span in side) for side in (truth, guess))
            kind = kind_of(truth, guess)
            example = f"{wanted} → {got}" if kind == "boundary" else wanted or got
            examples[kind, labels[0], labels[1]][example] += 1
    mistakes = [
        Mistake(*key, texts.total(), [text for text, _ in texts.most_common(5)])
        for key, texts in examples.items()
    ]
    return sorted(mistakes, key=lambda mistake: -mistake.count)[:n]


def clusters(gold: list[Span], found: list[Span]) -> Iterator[tuple[list[Span], list[Span]]]:
    """Spans that overlap one another make one mistake."""
    marked = [(span, side) for side, spans in enumerate((gold, found)) for span in spans]
    cluster: tuple[list[Span], list[Span]] = ([], [])
    end = 0
    for span, side in sorted(marked, key=lambda item: item[0].start):
        if span.start >= end and any(cluster):
            yield cluster
            cluster = ([], [])
        cluster[side].append(span)
        end = max(end, span.end)
    if any(cluster):
        yield cluster
