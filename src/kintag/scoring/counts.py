"""Counts of matching spans, and the rates that follow from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kintag.arrays import IntArray
from kintag.document import Document, Span

_RESAMPLES = 1000


@dataclass
class Counts:
    gold: int = 0
    found: int = 0
    correct: int = 0

    @property
    def precision(self) -> float:
        return self.correct / self.found if self.found else 0.0

    @property
    def recall(self) -> float:
        return self.correct / self.gold if self.gold else 0.0

    @property
    def f1(self) -> float:
        return 2 * self.correct / (self.gold + self.found) if self.correct else 0.0

    def to_dict(self) -> dict[str, float]:
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1} | vars(self)


def scorable(
    gold: Sequence[Document], predicted: Sequence[Document]
) -> Iterator[tuple[list[Span], list[Span]]]:
    """The gold and predicted spans of each document, as far as its annotation can judge them."""
    for truth, guess in zip(gold, predicted, strict=True):
        if truth.spans is None:
            continue
        found = [*(guess.spans or ()), *guess.discontinuous]
        if truth.partial:
            known = bytearray(len(truth.text))
            for start, end in (*((s.start, s.end) for s in truth.spans), *truth.outside):
                known[start:end] = b"\1" * (end - start)
            found = [span for span in found if any(known[span.start : span.end])]
        yield [*truth.spans, *truth.discontinuous], found


def identity(span: Span) -> tuple[int, int, str, str]:
    """The text tells a discontinuous span from one that covers its gaps too."""
    return span.start, span.end, span.label, span.text


def unmatched(truths: list[Span], guesses: list[Span]) -> tuple[list[Span], list[Span]]:
    """The gold spans that were missed, and the found ones that are wrong."""
    matched = set(map(identity, truths)) & set(map(identity, guesses))
    missed, wrong = ([s for s in own if identity(s) not in matched] for own in (truths, guesses))
    return missed, wrong


def judged(gold: Sequence[Document], predicted: Sequence[Document]) -> Iterator[tuple[Span, bool]]:
    """Each found span, and whether it is right."""
    for truths, guesses in scorable(gold, predicted):
        right = set(map(identity, truths))
        yield from ((span, identity(span) in right) for span in guesses)


def tally(gold: Sequence[Document], predicted: Sequence[Document]) -> IntArray:
    """(documents, 3): the gold, found and correct spans of each."""
    rows = [
        (len(truths), len(guesses), len(set(map(identity, truths)) & set(map(identity, guesses))))
        for truths, guesses in scorable(gold, predicted)
    ]
    return np.array(rows, dtype=np.int64).reshape(-1, 3)


def f1_of(rows: IntArray) -> float:
    return Counts(*rows.sum(axis=0).tolist()).f1


def standard_error(rows: IntArray, others: IntArray) -> float:
    """Of the difference in F1 between two tallies of the same documents, by the delta method."""
    shares = [
        (2 * own[:, 2] - f1_of(own) * own[:, :2].sum(axis=1)) / max(own[:, :2].sum(), 1)
        for own in (rows, others)
    ]
    return float(np.linalg.norm(shares[0] - shares[1]))


def bootstrap(rows: IntArray) -> tuple[float, float]:
    """A 95% interval for F1, resampling documents. Rows are (gold, found, correct)."""
    if not len(rows):
        return 0.0, 0.0
    # Few rows are distinct, so drawing their multiplicities is much cheaper than drawing rows.
    kinds, counts = np.unique(rows, axis=0, return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(rows), counts / len(rows), size=_RESAMPLES)
    gold, found, correct = (draws @ kinds).T
    low, high = np.quantile(2 * correct / np.maximum(gold + found, 1), [0.025, 0.975])
    return float(low), float(high)
