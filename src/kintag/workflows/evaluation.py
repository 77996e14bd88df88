"""Scoring a tagger on a labelled file."""

from dataclasses import dataclass, field, replace
from typing import Any

from kintag.document import Document, labels_in
from kintag.errors import InputError
from kintag.formats.corpus import Corpus
from kintag.memory.labels import renamer
from kintag.runtime.edition import Edition
from kintag.runtime.tagger import Tagger
from kintag.scoring.scores import Scores, mentions, score
from kintag.settings import MemoryMode, Scheme
from kintag.text.flat import as_input
from kintag.text.passages import passage_keys
from kintag.text.splitter import Splitter


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    scores: Scores
    joint: Scores | None  # for parts of speech over characters: words and tags from raw text
    memory: MemoryMode
    scheme: Scheme | None
    n_texts: int
    n_in_memory: int  # gold texts that are also training examples or corrections
    n_in_dev: int
    gold: list[Document] = field(repr=False)
    predicted: list[Document] = field(repr=False)

    def circumstances(self) -> str:
        joint = ""
        if self.joint:
            joint = (
                f"From raw text, words and tags together: F1 {100 * self.joint.overall.f1:.2f}.\n"
            )
        return (
            f"{joint}Memory mode {self.memory}. Of {self.n_texts:,} gold texts, "
            f"{self.n_in_memory:,} ({self.n_in_memory / self.n_texts:.1%}) are already in the "
            f"memory, and {self.n_in_dev:,} in the model's dev split."
        )

    def to_dict(self) -> dict[str, Any]:
        record = self.scores.to_dict() | {"scheme": self.scheme, "memory": self.memory}
        if self.joint:
            record["joint"] = self.joint.overall.to_dict()
        return record | {
            "texts": self.n_texts,
            "texts_in_memory": self.n_in_memory,
            "texts_in_dev": self.n_in_dev,
        }


def without_dropped(gold: list[Document], edition: Edition) -> list[Document]:
    """A model isn't asked for entities whose label has been dropped."""
    if not edition.dropped or edition.tagset.task != "ner":
        return gold
    return [
        replace(d, spans=[s for s in d.spans or () if s.label not in edition.dropped]) for d in gold
    ]


def evaluate(tagger: Tagger, corpus: Corpus, *, raw: bool = False) -> Evaluation:
    task = tagger.task
    gold = [document for document in corpus.documents if document.spans is not None]
    edition = tagger.edition()
    rename = renamer(labels_in(gold), edition.build.folder.labels.renames())
    gold = [document.relabelled(rename) for document in gold]
    gold = without_dropped(gold, edition)
    labels = {span.label for document in gold for span in document.spans or ()}
    if labels and task != "ner" and labels.isdisjoint(tagger.labels):
        problem = f"None of its labels, such as {min(labels)}, is one of this {task} model's."
        raise InputError(corpus.source, None, problem)
    examples = [*tagger.examples(), *(correction.document for correction in tagger.memory.list())]
    seen = mentions(examples) if examples else None

    def run(*, raw: bool) -> list[Document]:
        return list(tagger.tag_many(as_input(document, task, raw=raw) for document in gold))

    splitter = Splitter(tagger.unit)
    keys = [passage_keys(document, splitter) for document in gold]
    stored, dev = (
        {key for document in part for key in passage_keys(document, splitter)}
        for part in (examples, tagger.examples("dev"))
    )
    is_joint = task == "pos" and tagger.unit == "character" and not raw
    predicted = run(raw=raw)
    return Evaluation(
        scores=score(gold, predicted, task, seen=seen),
        joint=score(gold, run(raw=True), task, seen=seen) if is_joint else None,
        gold=gold,
        predicted=predicted,
        memory=tagger.memory_mode,
        scheme=corpus.scheme,
        n_texts=len(gold),
        n_in_memory=sum(own <= stored for own in keys),
        n_in_dev=sum(own <= dev for own in keys),
    )
