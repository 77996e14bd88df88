"""Correcting a trained model, and changing its labels."""

import builtins
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from kintag.document import Document, labels_in
from kintag.errors import InputError, KintagError
from kintag.formats.reading import read_corpus
from kintag.formats.source import StrPath
from kintag.limits import LONGEST_CORRECTION
from kintag.memory.corrections import Correction
from kintag.render.progress import Reporter
from kintag.runtime.edition import Edition
from kintag.runtime.intake import (
    already_held,
    as_stored,
    check_correction,
    parsed,
)
from kintag.runtime.labels import announce, check_new_label, check_not_dropped, check_not_renamed
from kintag.settings import Reading
from kintag.text.phrases import squeeze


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
        return self._add([parsed(d, source, n) for n, d in enumerate(documents, 1)], source)

    def add_file(self, path: StrPath, **options: Any) -> builtins.list[Correction]:
        """Add a labelled file of any format. Options are the fields of `Reading`."""
        reading = Reading.checked(**options | {"task": self._current().tagset.task})
        corpus = read_corpus(path, reading, labelled=True)
        corpus.remarks.report(corpus.source)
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
        given = [d for d in given if len(d.text) > LONGEST_CORRECTION or squeeze(d.text)]
        new: builtins.list[str] = []
        for document in given:
            try:
                check_correction(document, edition, source)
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
        documents = [as_stored(document, annotated) for document in given]
        held = already_held(documents, edition)
        fresh = [document for i, document in enumerate(documents) if i not in held]
        studied = edition.study(fresh) if edition.build.device is None else []  # see Edition._take
        encodings = [record.tobytes() for record in studied]
        store, build = edition.build.folder.corrections, edition.build.manifest.build
        added = iter(store.add(fresh, build, encodings) if fresh else ())
        announce(new, edition)
        return [held[i] if i in held else next(added) for i in range(len(documents))]


def _several(labels: Iterable[str]) -> list[str]:
    if isinstance(labels, str):
        raise KintagError("This takes several labels. Put a single one in a list.")
    return list(labels)
