"""Scoring predictions. Entities, words and parts of speech are all spans, matched exactly."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

import numpy as np

from kintag.document import Document
from kintag.scoring.counts import Counts, bootstrap, identity, scorable, unmatched
from kintag.scoring.mistakes import Mistake, commonest
from kintag.settings import Task

SCORE_COLUMNS = ("", "precision", "recall", "F1", "gold", "found")


@dataclass(frozen=True, kw_only=True)
class Scores:
    """For parts of speech on given words, precision, recall and F1 all equal the accuracy."""

    task: Task
    overall: Counts
    interval: tuple[float, float]  # 95%, of F1
    labels: dict[str, Counts]
    seen: Counts | None  # spans whose text was a span in training, if that is known
    unseen: Counts | None
    mistakes: list[Mistake]

    def headline(self) -> str:
        on_given_words = self.task == "pos" and self.overall.found == self.overall.gold
        low, high = self.interval
        figure = f"{'Accuracy' if on_given_words else 'F1'} {100 * self.overall.f1:.2f}"
        return f"{figure} (95% interval {100 * low:.2f} to {100 * high:.2f})"

    def rows(self) -> list[list[str]]:
        """A table, under SCORE_COLUMNS."""
        groups = [*(self.labels.items() if self.task != "cws" else ()), ("all", self.overall)]
        if self.seen is not None and self.unseen is not None:
            kind = "mentions" if self.task == "ner" else "words"
            groups += [(f"seen {kind}", self.seen), (f"unseen {kind}", self.unseen)]
        rows = []
        for name, own in groups:
            rates = (f"{100 * rate:.2f}" for rate in (own.precision, own.recall, own.f1))
            rows.append([name, *rates, f"{own.gold:,}", f"{own.found:,}"])
        return rows

    def to_dict(self) -> dict[str, Any]:
        def rates(counts: Counts) -> dict[str, float]:
            return ({"accuracy": counts.recall} if self.task == "pos" else {}) | counts.to_dict()

        record: dict[str, Any] = {"task": self.task, **rates(self.overall)}
        record["interval"] = list(self.interval)
        record["labels"] = {label: rates(counts) for label, counts in self.labels.items()}
        if self.seen is not None and self.unseen is not None:
            record |= {"seen": rates(self.seen), "unseen": rates(self.unseen)}
            if self.task == "cws":
                record["oov_rate"] = self.unseen.gold / max(self.overall.gold, 1)
                record |= {"oov_recall": self.unseen.recall, "iv_recall": self.seen.recall}
        return record | {"errors": [asdict(mistake) for mistake in self.mistakes]}


def metric_of(task: Task) -> str:
    """The name of a task's dev score."""
    return "accuracy" if task == "pos" else "F1"


def mention_key(text: str) -> str:
    """As in the SIGHAN scorer, forms of different width are different words."""
    return "".join(text.split())


def mentions(documents: Iterable[Document]) -> set[str]:
    """What counts as seen after training on these documents."""
    texts = {span.text for document in documents for span in document.spans or ()}
    return {mention_key(text) for text in texts}


def score(
    gold: Sequence[Document],
    predicted: Sequence[Document],
    task: Task,
    *,
    seen: Collection[str] | None = None,
) -> Scores:
    """Score documents that pair up one to one, with offsets into the same texts."""
    labels: dict[str, Counts] = defaultdict(Counts)
    familiar = {True: Counts(), False: Counts()}
    was_seen = cache(lambda text: seen is not None and mention_key(text) in seen)
    rows, wrong = [], []
    for truths, guesses in scorable(gold, predicted):
        matched = set(map(identity, truths)) & set(map(identity, guesses))
        for span in truths:
            for counts in (labels[span.label], familiar[was_seen(span.text)]):
                counts.gold += 1
                counts.correct += identity(span) in matched
        for span in guesses:
            labels[span.label].found += 1
            familiar[was_seen(span.text)].found += 1
        rows.append((len(truths), len(guesses), len(matched)))
        if not len(truths) == len(guesses) == len(matched):
            wrong.append(unmatched(truths, guesses))
    table = np.array(rows, dtype=np.int64).reshape(-1, 3)
    return Scores(
        task=task,
        overall=Counts(*table.sum(axis=0).tolist()),
        interval=bootstrap(table),
        labels=dict(sorted(labels.items())),
        seen=None if seen is None else familiar[True],
        unseen=None if seen is None else familiar[False],
        mistakes=commonest(wrong),
    )
