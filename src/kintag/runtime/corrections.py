"""Correcting a trained model, and changing its labels."""

import builtins
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from kintag.document import OUTSIDE, Document, Span, labels_in
from kintag.errors import InputError, KintagError
from kintag.formats import jsonl
from kintag.formats.corpus import Remarks
from kintag.formats.reading import read_corpus
from kintag.formats.source import StrPath
from kintag.memory.corrections import Correction
from kintag.memory.encoded import Encoded
from kintag.memory.labels import renamer
from kintag.render.progress import Reporter
from kintag.runtime.edition import Edition
from kintag.settings import MOST_LABELS, Reading
from kintag.text.phrases import overlap, squeeze

LONGEST_CORRECTION = 100_000  # characters


def check_new_label(label: str, edition: Edition, beside: Sequence[str] = ()) -> None:
    """Refuse a label that the model lacks and can't take on."""
    known = [*edition.tagset.labels, *beside]
    if edition.tagset.task == "cws":
        raise KintagError(f'A segmentation model has one label, {known[0]}, and no "{label}".')
    if not label.isprintable() or label != label.strip() or label in ("", OUTSIDE):
        raise KintagError(f"{label!r} can't be a label.")
    if len(known) >= MOST_LABELS:
        raise KintagError(f'The label "{label}" would pass the limit of {MOST_LABELS} labels.')


def check_not_renamed(label: str, edition: Edition) -> None:
    """For a label that the model lacks."""
    if (name := renamer([label], edition.build.folder.labels.renames())(label)) != label:
        raise KintagError(f'The label "{label}" has been renamed. Write "{name}".')


def check_not_dropped(label: str, edition: Edition) -> None:
    if label in edition.dropped:
        raise KintagError(
            f'The label "{label}" was dropped. Restore it with kintag labels restore.'
        )


def announce(labels: Sequence[str], edition: Edition) -> None:
    for label in labels:
        alike = [own for own in edition.labels if own.casefold() == label.casefold()]
        Reporter().note(f"New label: {label}." + "".join(f" It is not {own}." for own in alike))


class Memory:
    """Changes are on disk when a call returns, and in effect in every tagger of the folder."""

    def __init__(self, current: Callable[[], Edition]) -> None:
        self._current = current

    def add(
        self, documents: Iterable[Document | Correction | Mapping[str, Any]]
    ) -> builtins.list[Correction]:
        """Add labelled documents or native records; all of them or none."""
        if isinstance(documents, str | Document | Correction | Mapping):
            raise KintagError("add takes several documents. Put a single one in a list.")
        source = "corrections"
        return self._add([_parsed(d, source, n) for n, d in enumerate(documents, 1)], source)

    def add_file(self, path: StrPath, **options: Any) -> builtins.list[Correction]:
        """Add a labelled file of any format. Options are the fields of `Reading`."""
        reading = Reading.checked(**options | {"task": self._current().tagset.task})
        corpus = read_corpus(path, reading, labelled=True)
        for message in corpus.remarks.messages(corpus.source):
            Reporter().note(message)
        return self._add(corpus.documents, corpus.source)

    def remove(self, ids: Iterable[int]) -> None:
        """Remove corrections, and erase their text from the folder; all of them or none."""
        ids = [*ids] if isinstance(ids, Iterable) else ids
        if not isinstance(ids, builtins.list) or set(map(type, ids)) - {int}:
            raise KintagError("remove takes a list of the corrections' ids.")
        build = self._current().build
        folder, manifest = build.folder, build.manifest
        folder.corrections.remove(ids)
        # A build's examples are stored last, so their ids follow those of what it learned from.
        if ids and manifest.counts.get("learned_corrections"):
            ((newer, _),) = folder.store.texts(manifest.build, [0]).values()
            if min(ids) < newer:
                Reporter().note(
                    "The model was trained on what you removed. Train it again to undo that."
                )

    def list(self) -> builtins.list[Correction]:
        """Oldest first."""
        return self._current().build.folder.corrections.all()

    def rename_label(self, old: str, new: str) -> None:
        """Rename a label in answers, corrections and terms, and in later training."""
        edition = self._with_labels([old])
        if new in edition.tagset.labels:
            raise KintagError(
                f'The model has a label "{new}" already, and labels can\'t be merged.'
            )
        check_new_label(new, edition)
        edition.build.folder.labels.rename(old, new)

    def drop_labels(self, labels: Iterable[str]) -> None:
        """Stop giving these labels. Nothing is erased, so `restore_labels` undoes it."""
        edition = self._with_labels(labels := _several(labels))
        if edition.tagset.task != "ner" and set(edition.learned) <= {*labels, *edition.dropped}:
            raise KintagError("Every word needs a label, so one of the trained labels must stay.")
        edition.build.folder.labels.set_dropped(labels, is_dropped=True)

    def restore_labels(self, labels: Iterable[str]) -> None:
        edition = self._current()
        for label in (labels := _several(labels)):
            if label not in edition.dropped:
                raise KintagError(f'"{label}" is not a dropped label.')
        edition.build.folder.labels.set_dropped(labels, is_dropped=False)

    def _with_labels(self, labels: Sequence[str]) -> Edition:
        edition = self._current()
        for label in labels:
            if label not in (known := edition.tagset.labels):
                raise KintagError(f'The model has no label "{label}", only {", ".join(known)}.')
        return edition

    def _add(self, given: Sequence[Document], source: str) -> builtins.list[Correction]:
        edition = self._current()
        given = [document for document in given if squeeze(document.text[:LONGEST_CORRECTION])]
        new: builtins.list[str] = []
        for document in given:
            try:
                _check(document, edition, source)
                for label in labels_in([document]):
                    check_not_dropped(label, edition)
                    if label not in (*edition.tagset.labels, *new):
                        check_not_renamed(label, edition)
                        check_new_label(label, edition, new)
                        new.append(label)
            except InputError:
                raise
            except KintagError as error:
                raise InputError(source, document.line, str(error)) from error
        annotated = frozenset([*edition.labels, *new])
        documents = [_bare(document, annotated) for document in given]
        held = _already_held(documents, edition)
        fresh = [document for i, document in enumerate(documents) if i not in held]
        encodings = [record.tobytes() for record in edition.study(fresh)]
        store, build = edition.build.folder.corrections, edition.build.manifest.build
        added = iter(store.add(fresh, build, encodings) if fresh else ())
        announce(new, edition)
        return [held[i] if i in held else next(added) for i in range(len(documents))]


def _several(labels: Iterable[str]) -> list[str]:
    if isinstance(labels, str):
        raise KintagError("This takes several labels. Put a single one in a list.")
    return list(labels)


def _parsed(given: object, source: str, number: int) -> Document:
    """Through the native format, so that objects are checked as files are."""
    try:
        record = given.to_dict() if isinstance(given, Document | Correction) else given
        document = jsonl.from_record(record, number, Remarks())
        "".join([document.text, *labels_in([document])]).encode()
    except UnicodeError as error:
        raise InputError(source, number, "The text is not valid Unicode.") from error
    except (ValueError, AttributeError, TypeError) as error:
        raise InputError(source, number, str(error)) from error
    return document


def _check(document: Document, edition: Edition, source: str) -> None:
    spans = document.spans
    if len(document.text) > LONGEST_CORRECTION:
        raise KintagError(f"A correction has at most {LONGEST_CORRECTION:,} characters. Split it.")
    if spans is None:
        raise KintagError('This text has no labels. If it holds no entity, give it "spans": [].')
    if document.partial and not spans and not (document.outside and edition.tagset.task == "ner"):
        raise KintagError('This partial correction marks nothing. Add "spans" or "outside".')
    for a, b in pairwise(spans):
        if b.start < a.end:
            raise KintagError(f'The spans "{a.text[:40]}" and "{b.text[:40]}" overlap. Keep one.')
    for span in spans:
        if not squeeze(span.text):
            raise KintagError(f"The span {span.start}-{span.end} holds nothing visible.")
        if any(start < span.end and span.start < end for start, end in document.outside):
            raise KintagError(f'The span "{span.text[:40]}" is also marked as "outside".')
    jsonl.check(source, document, edition.tagset.task, Remarks())


def _bare(document: Document, annotated: frozenset[str]) -> Document:
    """As the store gives it back."""
    return replace(
        document,
        spans=[Span(s.start, s.end, s.label, s.text) for s in document.spans or ()],
        outside=document.outside if document.partial else (),
        extra={},
        line=None,
        annotated=annotated,
    )


def _already_held(documents: Sequence[Document], edition: Edition) -> dict[int, Correction]:
    """By position, the documents that repeat a correction, and so would change nothing.

    One that a later correction of the same text may have overruled must be added again.
    """
    twins = edition.overlay.twins(documents)
    if not any(twins):
        return {}
    repeated = {twin.correction.id for twin in twins if twin}
    rivals = [own for own in edition.overlay.corrections if own.correction.id not in repeated]
    held: dict[int, Correction] = {}
    fresh: list[str] = []  # like the next, from earlier in this batch
    passed: list[Encoded] = []
    newest = 0
    for i, (document, twin) in enumerate(zip(documents, twins, strict=True)):
        letters = squeeze(document.text)
        if twin is not None:
            id_ = twin.correction.id
            others = rivals if id_ >= newest else rivals + passed
            later = [own.text.letters for own in others if own.correction.id > id_]
            if not any(overlap(letters, other) for other in (*later, *fresh)):
                held[i], newest = twin.correction, max(newest, id_)
                passed.append(twin)
                continue
        fresh.append(letters)
    return held
