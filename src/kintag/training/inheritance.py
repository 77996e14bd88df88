"""What a new model takes over from earlier ones: their corrections, terms and label changes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from math import inf
from pathlib import Path

from kintag.document import Document, labels_in
from kintag.errors import KintagError
from kintag.memory.corrections import Correction
from kintag.memory.labels import Rename, renamer, translator
from kintag.memory.terms import Term
from kintag.render.progress import Reporter
from kintag.runtime.folder import ModelFolder
from kintag.settings import MOST_LABELS, Task
from kintag.text.duplicates import exact_key
from kintag.text.passages import passages
from kintag.text.phrases import squeeze
from kintag.text.splitter import Splitter
from kintag.training.data import Data

_SHOWN = 60  # characters of a text in a note


@dataclass(frozen=True)
class Inheritance:
    own: ModelFolder  # the one being trained into
    other: ModelFolder | None = None

    @classmethod
    def of(cls, output: Path, other: Path | None) -> "Inheritance":
        if other is None or other.resolve() == output.resolve():
            return cls(ModelFolder(output))
        folder = ModelFolder(other)
        folder.check_memory(folder.manifest(verify=False))
        return cls(ModelFolder(output), folder)

    @property
    def folders(self) -> list[ModelFolder]:
        return [f for f in (self.own, self.other) if f is not None and f.stamp() is not None]

    def check(self, task: Task) -> None:
        """Corrections are never thrown away, and mean nothing to a model of another task."""
        for folder in self.folders:
            its_task = folder.manifest(verify=False).task
            if its_task != task and (folder.corrections.all() or folder.terms.forced()):
                raise KintagError(
                    f"{folder.name} holds corrections or forced terms for the task {its_task}, and "
                    f"this model's is {task}. Remove them, or use another folder."
                )

    def renames(self) -> list[Rename]:
        """A folder that holds a model keeps its own names."""
        return self.folders[0].labels.renames() if self.folders else []

    def corrections(self, ends: Sequence[int] | None = None) -> list[list[Correction]]:
        """Those of each folder that the new model will have, up to these ids."""
        own = self.own.corrections.all() if self.own.stamp() is not None else []
        found = [own, [] if self.other is None else self._offered(self.other, own)]
        limits = zip(found, ends or repeat(inf), strict=False)
        return [[correction for correction in part if correction.id <= end] for part, end in limits]

    def hand_over(self) -> None:
        """Copy the other folder's part into ours, as it is now."""
        own, other = self.own, self.other
        if other is None:
            return
        own.create()
        if own.stamp() is None:
            own.labels.set_dropped(other.labels.dropped(), is_dropped=True)
            for old, new in other.labels.renames()[len(own.labels.renames()) :]:
                own.labels.rename(old, new, rewrites=False)
        own.corrections.add([c.document for c in self._offered(other, own.corrections.all())])
        held, name = {term.text for term in own.terms.all()}, self.names(other)
        terms = [Term(text, label and name(label)) for text, label in other.terms.all()]
        forced = {term.text for term in other.terms.forced().values()}
        own.terms.add([term for term in terms if term.text not in held], forced - held)

    def _offered(self, other: ModelFolder, own: Sequence[Correction]) -> list[Correction]:
        """The other folder's corrections, of the texts that ours has none for."""
        held, name = {exact_key(c.document.text) for c in own}, self.names(other)
        return [
            Correction(id_, document.relabelled(name))
            for id_, document in other.corrections.all()
            if exact_key(document.text) not in held
        ]

    def names(self, other: ModelFolder) -> Callable[[str], str]:
        """Our name for each of the other folder's labels."""
        return translator(other.labels.renames(), self.renames())


def with_corrections(
    data: Data, corrections: Sequence[Correction], renames: Sequence[Rename], reporter: Reporter
) -> Data:
    """The data under its labels' present names, with the corrections to be learned from too."""
    rename = renamer(data.labels, renames[data.n_renames :])
    if changed := [
        f"{label} as {rename(label)}" for label in data.labels if rename(label) != label
    ]:
        reporter.note(f"Reading the renamed labels: {', '.join(changed)}.")
        data = replace(data.relabelled(rename), labels=sorted(map(rename, data.labels)))
    data = replace(data, n_renames=len(renames))
    if not corrections:
        return data

    by_text: dict[bytes, list[Correction]] = defaultdict(list)
    for id_, whole in corrections:
        for part in passages(whole, Splitter(data.unit)):
            same = by_text[exact_key(part.text)]
            same[:] = [older for older in same if not _disagree(older.document, part)]
            same.append(Correction(id_, part))
    overruled = set()
    for position, document in enumerate([*data.train, *data.dev]):
        for id_, correction in by_text.get(exact_key(document.text), ()):
            if _disagree(document, correction):
                overruled.add(position)
                line = "" if document.line is None else f" at line {document.line}"
                reporter.note(
                    f"Correction {id_} conflicts with the training data{line}, and overrules it: "
                    f"{' '.join(document.text.split())[:_SHOWN]}"
                )

    standing = sorted((c for same in by_text.values() for c in same), key=lambda c: c.id)
    taught = [c.document for c in standing if not data.is_in_dev(c.document)]
    n_held = len(standing) - len(taught)
    reporter.note(
        f"Keeping {len(corrections):,} corrections, and learning from them"
        + (f", except {n_held:,} whose text is in dev." if n_held else ".")
    )
    if new := sorted(set(labels_in(taught)) - set(data.labels)):
        reporter.note(f"Labels that only corrections have: {', '.join(new)}.")
    if len(data.labels) + len(new) > MOST_LABELS:
        raise KintagError(f"With those of the corrections, there are over {MOST_LABELS} labels.")
    return replace(
        data,
        labels=[*data.labels, *new],
        corrections=taught,
        overruled=frozenset(position for position in overruled if position < len(data.train)),
    )


def _disagree(one: Document, other: Document) -> bool:
    """Whether either of two labellings of a text has a span that the other rules out."""
    return _rules_out(one, other) or _rules_out(other, one)


def _rules_out(judge: Document, other: Document) -> bool:
    own, theirs = _spans(judge, None), _spans(other, judge.annotated)
    known = [(_letter(judge, a), _letter(judge, b)) for a, b in judge.outside]
    known += [span[:2] for span in own] if judge.partial else [(0, len(squeeze(judge.text)))]
    return any(a < end and start < b for start, end, _ in theirs - own for a, b in known)


def _spans(document: Document, labels: Collection[str] | None) -> set[tuple[int, int, str]]:
    return {
        (_letter(document, span.start), _letter(document, span.end), span.label)
        for span in document.spans or ()
        if labels is None or span.label in labels
    }


def _letter(document: Document, offset: int) -> int:
    return len(squeeze(document.text[:offset]))
