"""Reading and checking the lattice's word lists and raw text, before any long work."""

import hashlib
from dataclasses import dataclass, field

from kintag.errors import InputError, KintagError
from kintag.formats.reading import stream
from kintag.formats.source import name_of
from kintag.formats.wordlist import Entry, read_word_list
from kintag.render.progress import Reporter
from kintag.settings import Reading, Settings
from kintag.text.lexicon import LONGEST_TERM, crowding
from kintag.text.splitter import Splitter
from kintag.training.data import Data
from kintag.training.encoders import with_encoder


@dataclass(frozen=True)
class Resources:
    encoding: str  # of word lists and vectors
    listed: list[Entry] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)

    def fingerprint(self) -> str:
        return hashlib.sha256(repr((self.listed, self.texts)).encode()).hexdigest()


def gather_resources(
    settings: Settings, data: Data, reading: Reading, reporter: Reporter
) -> Resources:
    resources = Resources(settings.lexicon_encoding or reading.encoding)
    splitter = Splitter(data.unit)
    if with_encoder(settings, data).mentions and (fault := data.crowding()):
        raise KintagError(f"Of the training data's mentions, {fault} Pass --no-mentions.")
    for path in settings.lexicon:
        read = read_word_list(path, resources.encoding, data.labels, option="--lexicon-encoding")
        entries = [entry for entry in read if _fits(entry.term, splitter)]
        limit = f"longer than {LONGEST_TERM} {data.unit}s"
        if not entries:
            raise InputError(name_of(path), None, f"Every line is {limit}. Put one term on each.")
        if n_long := len(read) - len(entries):
            reporter.note(f"{name_of(path)}: terms left out for being {limit}: {n_long:,}.")
        n_typed = sum(entry.type is not None for entry in entries)
        n_weighted = sum(entry.weight is not None for entry in entries)
        reporter.note(
            f'{name_of(path)}: {len(entries):,} terms, such as "{entries[0].term}"; '
            f"{n_typed:,} with a type, {n_weighted:,} with a weight."
        )
        resources.listed.extend(entries)
        if fault := crowding([entry.term for entry in resources.listed], splitter):
            raise InputError(name_of(path), None, f"{fault} Leave some out.")
    for path in settings.text:
        documents = stream(path, Reading(encoding=reading.encoding), or_text=True).documents
        texts = [document.text for document in documents if document.text.strip()]
        if not texts:
            raise InputError(name_of(path), None, "There is no text here to learn from.")
        resources.texts.extend(texts)
    return resources


def _fits(term: str, splitter: Splitter) -> bool:
    return len(term) <= LONGEST_TERM or len(splitter.split(term)) <= LONGEST_TERM
