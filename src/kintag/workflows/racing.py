"""Several models' scores and speeds on one dev split."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kintag.document import Document
from kintag.errors import KintagError
from kintag.runtime.tagger import Tagger
from kintag.scoring.counts import f1_of, tally
from kintag.text.flat import as_input
from kintag.workflows.evaluation import without_dropped

_WARM_UP = 8  # texts; a model loads its graph at its first call
_MOST_TRAINING_TEXTS = 200


@dataclass(frozen=True)
class Showing:
    model: str
    score: float | None  # F1, or accuracy for parts of speech; None without a dev split
    tokens_per_second: float


def race(taggers: Sequence[Tagger]) -> list[Showing]:
    """On the last one's dev split; without one, only the speeds, on its training examples."""
    last = taggers[-1]
    examples, dev = last.examples(), last.examples("dev")
    if not examples and not dev:
        raise KintagError(f"{last.edition().build.folder.name} holds no examples to time it on.")
    if any(tagger.task != last.task for tagger in taggers):
        raise KintagError("These models are for different tasks, so can't be compared.")
    shown = [as_input(d, last.task) for d in dev or examples[-_MOST_TRAINING_TEXTS:]]
    n_tokens = sum(len(last.edition().pipeline.tokens(document)) for document in shown)
    showings = []
    for tagger in taggers:
        list(tagger.tag_many((examples or dev)[:_WARM_UP]))
        started = time.perf_counter()
        answers = list(tagger.tag_many(shown))
        rate = n_tokens / (time.perf_counter() - started)
        score = _score(dev, _in_names_of(last, tagger, answers), tagger) if dev else None
        showings.append(Showing(tagger.edition().build.folder.name, score, rate))
    return showings


def _in_names_of(last: Tagger, tagger: Tagger, answers: list[Document]) -> list[Document]:
    name = last.edition().build.folder.labels.names_for(tagger.edition().build.folder.labels)
    return [document.relabelled(name) for document in answers]


def _score(dev: list[Document], answers: list[Document], tagger: Tagger) -> float:
    """Without the spans of labels that a text was not annotated for."""
    fair = [
        replace(answer, spans=[span for span in answer.spans or () if span.label in gold.annotated])
        for gold, answer in zip(dev, answers, strict=True)
    ]
    return f1_of(tally(without_dropped(dev, tagger.edition()), fair))
