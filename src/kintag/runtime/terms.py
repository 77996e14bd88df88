"""Adding terms to a trained model, checked against what it can use."""

import builtins
from collections.abc import Callable, Iterable, Sequence

from kintag.errors import InputError, KintagError, ModelError
from kintag.formats.source import StrPath, name_of
from kintag.formats.wordlist import read_word_list
from kintag.limits import LONGEST_TERM_TEXT
from kintag.memory.terms import Term
from kintag.runtime.edition import Edition
from kintag.runtime.labels import (
    announce,
    check_new_label,
    check_not_dropped,
    check_not_renamed,
)
from kintag.text.lexicon import LONGEST_TERM, crowding

_Given = str | tuple[str, str | None]


class Terms:
    """Hints and rules that take effect at once, in every tagger that has the folder open."""

    def __init__(self, current: Callable[[], Edition]) -> None:
        self._current = current

    def add(self, terms: Iterable[_Given], *, force: bool = False) -> builtins.list[Term]:
        """Add terms, each alone or with a label; all of them or none."""
        if isinstance(terms, str):
            raise KintagError("add takes several terms. For a word list, use add_file.")
        edition = self._current()
        new: builtins.list[str] = []
        checked = [_checked(term, edition, new, force=force) for term in terms]
        return _stored(checked, [force] * len(checked), edition, new)

    def add_file(
        self, path: StrPath, *, encoding: str = "utf-8", force: bool = False
    ) -> builtins.list[Term]:
        """Add a word list. Unless forced, its types must be the model's labels, or none be."""
        edition = self._current()
        labels = edition.tagset.labels
        entries = read_word_list(path, encoding, labels)
        folded = {label.casefold() for label in labels}
        has_labels = any(entry.type and entry.type.casefold() in folded for entry in entries)
        are_forced = [force or entry.is_forced for entry in entries]
        new: builtins.list[str] = []
        checked = []
        for entry, is_forced in zip(entries, are_forced, strict=True):
            is_typed = has_labels or (is_forced and edition.tagset.task != "cws")
            try:
                term = entry.term, entry.type if is_typed else None
                checked.append(_checked(term, edition, new, force=is_forced))
            except KintagError as error:
                raise InputError(name_of(path), entry.line, str(error)) from error
        return _stored(checked, are_forced, edition, new)

    def remove(self, texts: Iterable[str]) -> None:
        """Remove terms, and erase their text from the folder; all of them or none."""
        if isinstance(texts, str):
            raise KintagError("remove takes several terms. Put a single one in a list.")
        folder = self._current().build.folder
        wanted = [" ".join(text.split()) for text in texts]
        held = {term.text for term in self.list()}
        for text in wanted:
            if text not in held:
                raise KintagError(f'"{text}" is not a term of {folder.name}.')
        folder.terms.remove(wanted)

    def list(self) -> builtins.list[Term]:
        """Oldest first."""
        return self._current().build.folder.terms.all()

    def forced(self) -> builtins.list[Term]:
        """Those of them that are forced."""
        return [*self._current().build.folder.terms.forced().values()]


def _checked(given: _Given, edition: Edition, new: list[str], *, force: bool) -> Term:
    """A forced term's label may be new, and is then added to `new`."""
    match (given, None) if isinstance(given, str) else given:
        case (str(text), _) if len(text) > LONGEST_TERM_TEXT:
            raise KintagError(f"A term has at most {LONGEST_TERM_TEXT:,} characters.")
        case (str(text), str() | None as label):
            text = " ".join(text.split())
        case _:
            raise KintagError("A term is a string, or a pair of a string and a label.")
    labels = edition.tagset.labels
    if force and label is None:
        if len(labels) > 1:
            raise KintagError(f'A forced term needs a label, and "{text[:40]}" has none.')
        label = labels[0]
    if label is not None and label not in labels and label not in new:
        if not force:
            raise KintagError(
                f'The model has no label "{label}". Its labels are {", ".join(labels)}.'
            )
        check_not_renamed(label, edition)
        check_new_label(label, edition, new)
        new.append(label)
    if force and label is not None:
        check_not_dropped(label, edition)
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise KintagError("A term is not valid Unicode.")
    splitter = edition.pipeline.splitter
    n_tokens = len(splitter.split(text))
    if not 0 < n_tokens <= LONGEST_TERM:
        raise KintagError(
            f"A term has 1 to {LONGEST_TERM} {splitter.unit}s, and this has {n_tokens:,}."
        )
    if force and n_tokens > 1 and edition.tagset.closes.all():
        raise KintagError(f'This model tags single words, and "{text[:40]}" is {n_tokens}.')
    return Term(text, label)


def _stored(
    terms: list[Term], are_forced: Sequence[bool], edition: Edition, new: Sequence[str]
) -> list[Term]:
    folder = edition.build.folder
    if edition.build.manifest.hashing is None and not all(are_forced):
        raise ModelError(
            f"{folder.name} has no lattice, so it can't take terms as hints. "
            "Add them with --force, or train it with --lattice or --encoder lattice."
        )
    texts = [term.text for term in (*folder.terms.all(), *terms)]
    if fault := crowding(texts, edition.pipeline.splitter):
        raise KintagError(f"{fault} Leave some out, or remove some that the model has.")
    pairs = zip(terms, are_forced, strict=True)
    folder.terms.add(terms, forced=[term.text for term, is_forced in pairs if is_forced])
    announce(new, edition)
    return terms
