"""Adding terms to a trained lattice model, checked against what it can use."""

from collections.abc import Iterable

from kintag.errors import InputError, KintagError, ModelError
from kintag.formats.source import StrPath, name_of
from kintag.formats.wordlist import read_word_list
from kintag.memory.terms import Term
from kintag.runtime.build import Build
from kintag.runtime.folder import ModelFolder
from kintag.text.lexicon import LONGEST_TERM


class Terms:
    """Hints that take effect at once, in every tagger that has the folder open."""

    def __init__(self, folder: ModelFolder, build: Build) -> None:
        self._folder = folder
        self._build = build

    def add(self, terms: Iterable[str | tuple[str, str | None]]) -> list[Term]:
        """Add terms, each alone or with one of the model's labels; all of them or none."""
        if isinstance(terms, str):
            raise KintagError("add takes several terms. For a word list, use add_file.")
        checked = [self._checked(term) for term in terms]
        self._store(checked)
        return checked

    def add_file(self, path: StrPath, *, encoding: str = "utf-8") -> list[Term]:
        """Add a word list. Its types must be the model's labels, unless none of them is."""
        labels = self._build.manifest.labels
        entries = read_word_list(path, encoding, labels)
        folded = {label.casefold() for label in labels}
        has_labels = any(entry.type and entry.type.casefold() in folded for entry in entries)
        checked = []
        for entry in entries:
            try:
                checked.append(self._checked((entry.term, entry.type if has_labels else None)))
            except KintagError as error:
                raise InputError(name_of(path), entry.line, str(error)) from error
        self._store(checked)
        return checked

    def remove(self, texts: Iterable[str]) -> None:
        """Remove terms, and erase their text from the folder; all of them or none."""
        if isinstance(texts, str):
            raise KintagError("remove takes several terms. Put a single one in a list.")
        wanted = [" ".join(text.split()) for text in texts]
        held = {term.text for term in self.list()}
        for text in wanted:
            if text not in held:
                raise KintagError(f'"{text}" is not a term of {self._folder.name}.')
        self._folder.terms.remove(wanted)

    def _checked(self, given: str | tuple[str, str | None]) -> Term:
        match (given, None) if isinstance(given, str) else given:
            case (str(text), str() | None as label):
                term = Term(" ".join(text.split()), label)
            case _:
                raise KintagError("A term is a string, or a pair of a string and a label.")
        labels = self._build.manifest.labels
        if term.label is not None and term.label not in labels:
            raise KintagError(
                f'The model has no label "{term.label}". Its labels are {", ".join(labels)}.'
            )
        if any("\ud800" <= character <= "\udfff" for character in term.text):
            raise KintagError("A term is not valid Unicode.")
        n_tokens = len(self._build.splitter.split(term.text))
        if not 0 < n_tokens <= LONGEST_TERM:
            unit = self._build.manifest.unit
            raise KintagError(f"A term has 1 to {LONGEST_TERM} {unit}s, and this has {n_tokens:,}.")
        return term

    def _store(self, terms: list[Term]) -> None:
        if self._build.manifest.hashing is None:
            raise ModelError(
                f"{self._folder.name} has no lattice, so it can't take terms as hints. "
                "Train it with --lattice or --encoder lattice."
            )
        self._folder.terms.add(terms)

    def list(self) -> list[Term]:
        """Oldest first."""
        return self._folder.terms.all()
