"""Starting vectors for the lattice's tables."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from kintag.arrays import FloatArray, HashArray
from kintag.errors import KintagError
from kintag.formats.word2vec import read_vectors
from kintag.nn.tables import Tables
from kintag.runtime.lattices import Lattices
from kintag.settings import Settings
from kintag.text.hashing import FORM, Hasher
from kintag.text.lexicon import LONGEST_TERM, spell, word_hashes
from kintag.text.tables import N_PAIRED, two_rows
from kintag.training.characters import describe_characters
from kintag.training.lexicons import general_words, simplified_forms
from kintag.training.recipe import Job

_FILL = 0.75  # vectors for each row; with two rows each, many more could not be told apart
_SCALE = 0.6  # of a starting vector's numbers
_MOST_READ = 500_000  # entries of a file, which lists the commonest first
_BLOCK = 10_000
# A mistyped file name must not become a request to the hub.
_FILE_SUFFIXES = {".txt", ".vec", ".w2v", ".emb", ".bin", ".gz", ".bz2", ".zip"}
_Entries = Iterable[tuple[str, FloatArray]]


@dataclass(frozen=True)
class _Vectors:
    hashes: HashArray  # distinct, the most useful first
    values: Tensor  # (hashes, any width)


def start_tables(
    tables: Tables, settings: Settings, hasher: Hasher, lattices: Lattices, job: Job
) -> None:
    """Start from the general lexicon's knowledge of characters, and from pretrained vectors."""
    sources = []
    if settings.general_lexicon:
        described = describe_characters(general_words(), hasher, _capacity(tables.tokens))
        sources.append(_Vectors(*described))
    if (entries := _entries(settings.vectors, job)) is not None:
        tokens, grams, is_met = _pretrained(entries, tables, hasher, lattices, job)
        name = settings.vectors or "The teacher"
        if settings.vectors and not is_met:
            raise KintagError(f"No word of {name} is in the training text. Check its encoding.")
        covered = np.isin(lattices.forms, tokens.hashes).mean()
        job.reporter.note(
            f"{name}: starting vectors for {covered:.0%} of the training tokens, "
            f"and for {len(grams.hashes):,} other entries."
        )
        sources += [tokens] if len(tokens.hashes) else []
        if len(grams.hashes):
            _fit(tables.grams.data, grams)
    # Sources share the width, so that each keeps its own directions.
    if sources:
        for columns, source in zip(tables.tokens.data.chunk(len(sources), 1), sources, strict=True):
            _fit(columns, source)


def _capacity(table: Tensor) -> int:
    return int(_FILL * len(table))


def _fit(table: Tensor, vectors: _Vectors) -> None:
    """Reduce the vectors to the table's width, and set rows so that each one's two add up to it."""
    values = torch.nn.functional.normalize(vectors.values, dim=1)
    width = min(table.shape[1], *values.shape)
    left, strengths, _ = torch.pca_lowrank(values, q=min(width + 16, *values.shape), niter=4)
    wanted = torch.nn.functional.normalize((left * strengths.sqrt())[:, :width], dim=1)
    wanted *= _SCALE * width**0.5
    rows = torch.from_numpy(two_rows(vectors.hashes, len(table))).long()
    loads = torch.bincount(rows.flatten(), minlength=len(table)).clamp(min=1)[:, None]
    fitted = torch.zeros(len(table), width)
    for _ in range(40):  # least squares, by damped Jacobi steps
        errors = (wanted - fitted[rows].sum(1)).repeat_interleave(2, 0)
        fitted += 0.8 * torch.zeros_like(fitted).index_add_(0, rows.flatten(), errors) / loads
    table[:, :width] = fitted


def _pretrained(
    source: _Entries, tables: Tables, hasher: Hasher, lattices: Lattices, job: Job
) -> tuple[_Vectors, _Vectors, bool]:
    """Vectors for the token table and for the gram table, and whether training meets any.

    Those that it meets come first.
    """
    grams = np.concatenate([lattices.grams[:, :N_PAIRED].ravel(), lattices.words.hashes])
    choices = _Choice(lattices.forms, tables.tokens), _Choice(grams, tables.grams)
    entries = islice(source, _MOST_READ)
    while block := list(islice(entries, _BLOCK)):
        terms, values = [term for term, _ in block], np.stack([vector for _, vector in block])
        tokens, lengths = spell(terms, hasher, job.splitter)
        single = np.flatnonzero(lengths == 1)
        choices[0].offer(hasher.tokens([terms[i] for i in single])[:, FORM], values[single])
        # A single character has no row of its own in the gram table, but a cased word does.
        shortest = 2 if hasher.unit == "character" else 1
        fits = (lengths >= shortest) & (lengths <= LONGEST_TERM)
        choices[1].offer(word_hashes(tokens[fits.repeat(lengths)], lengths[fits])[0], values[fits])
    return choices[0].vectors(), choices[1].vectors(), bool(choices[0].met or choices[1].met)


class _Choice:
    """As many vectors as a table has room for. Of two with one hash, the first counts."""

    def __init__(self, in_training: HashArray, table: Tensor) -> None:
        self._in_training = set(in_training.tolist())
        self._room = _capacity(table)
        self.met: dict[int, FloatArray] = {}
        self._others: dict[int, FloatArray] = {}

    def offer(self, hashes: HashArray, values: FloatArray) -> None:
        for key, vector in zip(hashes.tolist(), values, strict=True):
            held = self.met if key in self._in_training else self._others
            if len(held) < self._room and key not in held:
                held[key] = vector.copy()

    def vectors(self) -> _Vectors:
        best = dict(islice((self.met | self._others).items(), self._room))
        values = torch.from_numpy(np.array(list(best.values()), dtype=np.float32))
        return _Vectors(np.array(list(best), dtype=np.uint64), values)


def _entries(source: str | None, job: Job) -> _Entries | None:
    if source is None:
        vocabulary = job.teacher and job.teacher.vocabulary
        return _simplified_first(vocabulary.entries) if vocabulary else None
    path = Path(source)
    is_in_a_folder = len(path.parts) > 1 and path.parent.is_dir()
    if not path.is_dir() and (path.exists() or is_in_a_folder or path.suffix in _FILE_SUFFIXES):
        return read_vectors(source, job.encoding)
    from kintag.training.pretrained import load_embeddings  # it imports transformers

    return _simplified_first(load_embeddings(source, job.data.unit))


def _simplified_first(entries: _Entries) -> _Entries:
    """A traditional character shares the hash of its simplified form, whose vector should count."""
    return sorted(entries, key=lambda entry: entry[0].translate(simplified_forms()) != entry[0])
