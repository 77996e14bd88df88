"""Reading and checking everything that a model will be made from, before any long work."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from kintag.document import Document, labels_in
from kintag.errors import InputError, KintagError
from kintag.formats.checking import task_of
from kintag.formats.corpus import GROUP, Corpus
from kintag.formats.reading import Readable, read_corpus
from kintag.render.progress import Reporter
from kintag.runtime.folder import ModelFolder
from kintag.settings import MOST_LABELS, Reading, Task, Unit
from kintag.text.conventions import learn_splitter
from kintag.text.duplicates import exact_key, near_key
from kintag.text.forms import unit_of
from kintag.text.lexicon import crowding
from kintag.text.passages import passages
from kintag.text.splitter import Splitter
from kintag.training.holdout import Split, hold_out, same_corpus, without_dev

_CORRECTIONS_SHARE, _MOST_COPIES = 0.1, 5  # a few corrections are repeated, or they would be lost
_TRAIN = re.compile(r"(?i)(?<![a-z])train(ing)?(?![a-z])")
_HELD_OUT = re.compile(r"(?i)(?<![a-z])(test[ab]?|dev|val|valid|validation)(?![a-z])")
_SURE_ABSENCE = 20  # mentions that a file of its size would have had, by the other files


@dataclass(frozen=True, kw_only=True)
class Data:
    task: Task
    unit: Unit
    labels: list[str]  # of `train` and `corrections`
    train: list[Document]
    dev: list[Document]
    dev_source: str | None = None  # None if dev was held out
    corrections: Sequence[Document] = ()  # learned from, but not stored with the build
    overruled: frozenset[int] = frozenset()  # positions in `train` that a correction contradicts
    untrained: Sequence[str] = ()  # labels that the network lacks, or has no examples of
    n_renames: int = 0  # of the output folder's, that the labels reflect
    given_splitter: Splitter | None = None  # a student splits text as its teacher does

    def taught(self) -> list[Document]:
        """The training examples in their places, and then the corrections."""
        train = [
            replace(document, spans=[], partial=True, outside=())
            if i in self.overruled
            else document
            for i, document in enumerate(self.train)
        ]
        n_copies = int(_CORRECTIONS_SHARE * len(train) / max(len(self.corrections), 1))
        return [*train, *list(self.corrections) * min(max(n_copies, 1), _MOST_COPIES)]

    def unannotated(self, document: Document) -> set[str]:
        """The labels whose absence from a document says nothing."""
        return set(self.labels) - document.annotated

    @cached_property
    def sparse_labels(self) -> list[str]:
        """Those that most of the training examples were not annotated for."""
        counts = Counter(label for document in self.train for label in self.unannotated(document))
        return [label for label in self.labels if 2 * counts[label] > len(self.train)]

    def relabelled(self, rename: Callable[[str], str]) -> "Data":
        train, dev = ([own.relabelled(rename) for own in part] for part in (self.train, self.dev))
        labels, untrained = (list(map(rename, part)) for part in (self.labels, self.untrained))
        return replace(self, train=train, dev=dev, labels=labels, untrained=untrained)

    def crowding(self) -> str | None:
        """The fault, if the examples' mentions nest too deeply to be a lexicon."""
        known = sorted({span.text for document in self.train for span in document.spans or ()})
        return crowding(known, Splitter(self.unit))

    @cached_property
    def _dev_keys(self) -> set[bytes]:
        return {near_key(document.text) for document in self.dev}

    def is_in_dev(self, document: Document) -> bool:
        """Whether dev has this text, or nearly."""
        return near_key(document.text) in self._dev_keys

    def fingerprint(self) -> str:
        digest = hashlib.sha256(f"{self.task} {self.unit} {len(self.train)}".encode())
        for document in (*self.taught(), *self.dev):
            digest.update(json.dumps(replace(document, extra={}).to_dict()).encode())
        return digest.hexdigest()

    def splitter(self) -> Splitter:
        if self.given_splitter is not None:
            return self.given_splitter
        return learn_splitter(self.train) if self.unit == "word" else Splitter(self.unit)


def gather(
    files: Sequence[Readable],
    dev_file: Readable | None,
    reading: Reading,
    *,
    previous: Path | None,
    reporter: Reporter,
) -> Data:
    """Read the training and dev files. `previous` may hold a model whose dev split carries over."""
    paths = [*files, *([] if dev_file is None else [dev_file])]
    if not paths:
        raise KintagError("Name at least one file to train on.")
    corpora: list[Corpus] = []
    task_is_given = reading.task is not None
    for path in paths:
        corpora.append(corpus := read_corpus(path, reading, labelled=True))
        reporter.note(corpus.summary())
        # Later files are read as the first one's task, and refused if they can't be.
        if corpus.has_offsets and not task_is_given:
            _check_same_task(corpora[0], corpus)
        _check_one_split(corpus)
        reading = reading.model_copy(update={"task": corpus.task})
    task = corpora[0].labelled_task()
    for corpus in corpora[: len(files)]:
        if (n_labels := len(labels_in(corpus.documents))) > MOST_LABELS:
            raise _too_many_labels(corpus, n_labels)
    everything = [document for corpus in corpora for document in corpus.documents]
    spread = everything[:: max(len(everything) // 2000, 1)]
    unit = "character" if task == "cws" else unit_of(document.text for document in spread)

    splitter = Splitter(unit)
    labelled = _labelled(corpora, reporter)
    documents: list[Document] = []
    sources: list[object] = []
    for number, own in enumerate(labelled[: len(files)]):
        for document in own:
            parts = list(passages(document, splitter))
            group = document.extra.get(GROUP, f"line {document.line}" if parts[1:] else None)
            documents += parts
            sources += [None if group is None else (number, str(group))] * len(parts)
    if dev_file is None:
        folder = None if previous is None else ModelFolder(previous)
        train, dev = _held_out(documents, sources, task, folder, reporter)
    else:
        dev = [part for whole in labelled[-1] for part in passages(whole, splitter)]
        train = _apart_from(dev, documents, reporter)

    labels = sorted(labels_of(train))
    if files and not labels:
        raise InputError(corpora[0].source, None, "There are no labelled spans to learn from.")
    if len(labels) > MOST_LABELS:
        raise _too_many_labels(corpora[0], len(labels))
    dev_source = None if dev_file is None else corpora[-1].source
    return Data(task=task, unit=unit, labels=labels, train=train, dev=dev, dev_source=dev_source)


def labels_of(documents: Iterable[Document]) -> set[str]:
    return set(labels_in(documents))


def report_unknown_labels(data: Data, labels: Sequence[str], reporter: Reporter) -> None:
    known = set(labels)
    for document in data.dev:
        for span in document.spans or ():
            if span.label not in known:
                known.add(span.label)
                place = f"{data.dev_source}:{document.line}" if data.dev_source else "Dev"
                reporter.note(
                    f"{place}: the label {span.label} is not in the training data, "
                    "so its spans count as missed."
                )


def _too_many_labels(corpus: Corpus, n_labels: int) -> InputError:
    problem = f"{n_labels:,} labels are over the limit of {MOST_LABELS}. Check --tag-column."
    return InputError(corpus.source, None, problem)


def _check_one_split(corpus: Corpus) -> None:
    """A corpus' own folder holds its test set too."""
    folder = Path(corpus.source)
    names = [str(file.relative_to(folder)) for file in corpus.files if folder in file.parents]
    trained = [name for name in names if _TRAIN.search(name) and not _HELD_OUT.search(name)]
    held = [name for name in names if _HELD_OUT.search(name) and not _TRAIN.search(name)]
    if trained and held:
        problem = f"This folder holds both {trained[0]} and {held[0]}. Name the files to use."
        raise InputError(corpus.source, None, problem)


def _check_same_task(first: Corpus, later: Corpus) -> None:
    own = task_of(later.documents)
    if own != first.task and labels_of(later.documents).isdisjoint(labels_of(first.documents)):
        problem = f"This holds {own} labels, but {first.source} holds {first.task} labels."
        raise InputError(later.source, None, problem)


def _labelled(corpora: Sequence[Corpus], reporter: Reporter) -> list[list[Document]]:
    """Each file's labelled documents. A label is annotated unless its absence can't be chance."""
    files = [[d for d in c.documents if d.spans is not None and d.text.strip()] for c in corpora]
    counts = [Counter(span.label for d in own for span in d.spans or ()) for own in files]
    sizes = [sum(len(document.text) for document in own) for own in files]
    totals = sum(counts, Counter[str]())
    rates = {
        label: total / sum(size for size, own in zip(sizes, counts, strict=True) if own[label])
        for label, total in totals.items()
    }
    labelled = []
    for corpus, documents, own, size in zip(corpora, files, counts, sizes, strict=True):
        absent = {
            label for label in totals if not own[label] and rates[label] * size >= _SURE_ABSENCE
        }
        if not own:  # a file of texts without entities is there to teach just that
            absent = set()
        if absent:
            reporter.note(
                f"{corpus.source}: taken as not annotated for {', '.join(sorted(absent))}."
            )
        annotated = frozenset(totals.keys() - absent)
        labelled.append([replace(d, annotated=annotated, discontinuous=()) for d in documents])
    return labelled


def _apart_from(
    dev: list[Document], documents: list[Document], reporter: Reporter
) -> list[Document]:
    train = without_dev(documents, dev)
    n_shared = len(documents) - len(train)
    if 2 * n_shared > len(documents) or labels_of(train) != labels_of(documents):
        reporter.note(
            f"{n_shared:,} training texts are also in dev, too many to leave out. "
            "Dev scores will overstate the model."
        )
        return documents
    if n_shared:
        reporter.note(f"Training texts left out because they are also in dev: {n_shared:,}.")
    return train


def _held_out(
    documents: list[Document],
    sources: list[object],
    task: Task,
    previous: ModelFolder | None,
    reporter: Reporter,
) -> Split:
    earlier: list[Document] = []
    if (
        previous
        and previous.stamp() is not None
        and (manifest := previous.manifest(verify=False)).task == task
    ):
        stored_train = previous.store.documents(manifest.build, "train")
        if same_corpus(stored_train, documents):
            earlier = previous.store.documents(manifest.build, "dev")
    train, dev = hold_out(documents, sources, earlier)
    if earlier and (2 * len(train) < len(documents) or labels_of(train) != labels_of(documents)):
        earlier = []  # keeping it would cost too much of the training data
        train, dev = hold_out(documents, sources)
    if not dev:
        reporter.note("Too few distinct texts to hold any out, so there will be no dev score.")
    else:
        origin = f", {len(earlier):,} of them as in the model being replaced" if earlier else ""
        reporter.note(f"Held out {len(dev):,} texts as dev{origin}; {len(train):,} are left.")
        held = {exact_key(document.text) for document in (*train, *dev)}
        if n_unused := sum(exact_key(document.text) not in held for document in documents):
            reporter.note(f"Texts left out because they nearly repeat one in dev: {n_unused:,}.")
    return train, dev
