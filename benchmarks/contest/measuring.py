"""Each entrant's score, which is kept between runs, and its speed, which is not."""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from contender import Contender

from contest.corpus import Corpus
from contest.entrants import Entrant
from contest.isolation import FORK, apart, together
from contest.sampling import shares
from kintag.scoring.scores import score

_N_PROBED = 64  # texts, to find roughly how fast an entrant is
_WARM_UP = 0.5  # seconds at most
_SHORTEST, _MOST_PASSES = 0.5, 4  # a round of fewer seconds is made of several passes
_SLOWER_SINGLY = 3


@dataclass(frozen=True)
class Standing:
    f1: float
    low: float
    high: float
    batch_size: int | None
    pace: float  # texts a second of CPU time; it only sizes the samples


@dataclass(frozen=True)
class Row:
    entrant: Entrant
    standing: Standing
    rates: list[float]  # tokens a second, in each round

    @property
    def rate(self) -> float:
        return statistics.median(self.rates)

    def against(self, other: "Row") -> float:
        return statistics.median(a / b for a, b in zip(self.rates, other.rates, strict=True))


@dataclass(frozen=True, kw_only=True)
class Conditions:
    cores: list[int]
    n_rounds: int
    seconds: float  # that a round may take for one entrant
    singly: bool
    texts: Path | None  # to time on, instead of the test set


def measure(
    entrants: list[Entrant], corpus: Corpus, conditions: Conditions, scores: Path
) -> list[Row]:
    rows = [Row(own, _standing(own, corpus, conditions, scores), []) for own in entrants]
    timed = corpus.with_texts(conditions.texts) if conditions.texts else corpus
    for number in range(conditions.n_rounds):
        print(f"{corpus.name}: round {number + 1}", file=sys.stderr)
        for row in rows:
            row.rates.append(_round(row, timed, conditions, seed=number))
    return rows


def _standing(entrant: Entrant, corpus: Corpus, conditions: Conditions, path: Path) -> Standing:
    known = json.loads(path.read_text()) if path.exists() else {}
    if (key := f"{corpus.name} {entrant.name} {entrant.version}") not in known:
        print(f"{corpus.name}: scoring {entrant.name}", file=sys.stderr)
        known[key] = asdict(apart(partial(_score, entrant, corpus, conditions)))
        path.write_text(json.dumps(known, indent=1))
    standing = Standing(**known[key])
    return (
        replace(standing, batch_size=1) if conditions.singly and standing.batch_size else standing
    )


def _score(entrant: Entrant, corpus: Corpus, conditions: Conditions) -> Standing:
    os.sched_setaffinity(0, conditions.cores[:1])  # so that it starts no threads
    texts = [document.text for document in corpus.test]

    def speed(batch_size: int, n_texts: int) -> float:
        """The share of the test set that it tags in a second."""
        (sample,) = shares(corpus, entrant, batch_size, n_texts=n_texts, n_shares=1, seed=0)
        contender = _loader(entrant, batch_size)()
        contender.tag(corpus.other_texts[:8])
        started = time.process_time()
        contender.tag([texts[i] for i in sample])
        return corpus.size_of(sample) / sum(corpus.sizes) / (time.process_time() - started)

    best = None
    if sizes := entrant.batch_sizes:
        n_texts = round(2 * conditions.seconds * len(texts) * speed(sizes[0], _N_PROBED))
        best = max(sizes, key=partial(speed, n_texts=n_texts))
    contender = _loader(entrant, best)()
    contender.tag(corpus.other_texts[:8])
    started = time.process_time()
    answers = contender.tag(texts)
    seconds = time.process_time() - started
    scores = score(corpus.test, contender.documents(texts, answers), "ner")
    figures = (100 * figure for figure in (scores.overall.f1, *scores.interval))
    return Standing(*figures, best, len(texts) / seconds)


def _loader(entrant: Entrant, batch_size: int | None) -> Callable[[], Contender]:
    return partial(entrant.load, batch_size=batch_size) if batch_size else entrant.load


def _round(row: Row, corpus: Corpus, conditions: Conditions, *, seed: int) -> float:
    """Tokens a second on as much of the test set as fits in the time."""
    cores, batch_size = conditions.cores, row.standing.batch_size
    # A peer gets a process a core, each with its texts at hand, and need send no answers back.
    places = [[core] for core in cores] if row.entrant.is_peer else [cores]
    pace = row.standing.pace / (_SLOWER_SINGLY if conditions.singly else 1)
    n_texts = round(conditions.seconds * pace * len(cores))
    samples = shares(
        corpus, row.entrant, batch_size, n_texts=n_texts, n_shares=len(places), seed=seed
    )
    warm_up = corpus.other_texts[: max(round(_WARM_UP * pace), 8)]
    ready = FORK.Barrier(len(places))

    def work(place: list[int], sample: list[int]) -> tuple[float, float]:
        os.sched_setaffinity(0, place)
        share = [corpus.test[i].text for i in sample]
        whole = _loader(row.entrant, batch_size)().tag
        tag = (lambda texts: [whole([text]) for text in texts]) if conditions.singly else whole
        tag(warm_up)
        ready.wait()
        started = time.monotonic()
        tag(share)
        return started, time.monotonic()

    jobs = [partial(work, *own) for own in zip(places, samples, strict=True)]
    passes = []
    while sum(passes) < _SHORTEST and len(passes) < _MOST_PASSES:
        starts, ends = zip(*together(jobs), strict=True)
        passes.append(max(ends) - min(starts))
    return sum(map(corpus.size_of, samples)) / statistics.median(passes)
