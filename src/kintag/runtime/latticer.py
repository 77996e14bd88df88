"""From tokens to their hashes, the lexicon words among them, and windows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from kintag.memory.terms import Term
from kintag.runtime.inputs import Texts
from kintag.runtime.lattices import Lattices
from kintag.runtime.manifest import Framing, Hashing, Manifest
from kintag.runtime.pieces import Piecer
from kintag.runtime.strips import Strips
from kintag.text import tables
from kintag.text.hashing import CASED, FORM, HASH_VERSION, SHAPE, Hasher, chain
from kintag.text.lexicon import GENERAL, KNOWN, LISTED, Lexicon, Words, spell
from kintag.text.mentions import label_hashes, term_kinds
from kintag.text.sentences import sentence_edges
from kintag.text.splitter import Splitter
from kintag.text.tokenized import Tokenized
from kintag.text.windows import window_table

_FILES = {GENERAL: "general.npz", LISTED: "lexicon.npz", KNOWN: "mentions.npz"}
_VARIANTS = "variants.npy"


@dataclass(frozen=True, kw_only=True)
class Latticer:
    hasher: Hasher
    window: int
    longest_gram: int = 2
    dilations: tuple[int, ...] = ()  # of the convolutional encoder
    label_hashes: Sequence[int] = ()  # by which the model knows its labels
    lexicons: Sequence[Lexicon] = ()
    terms: Lexicon | None = None  # added since training; they overrule mentions
    piecer: Piecer | None = None  # of a transformer underneath, which then decides the windows

    def __call__(self, texts: Texts) -> Lattices:
        tokens = Tokenized.of(texts)
        words, numbers = tokens.vocabulary()
        sentences = sentence_edges(tokens, words, numbers, self.hasher.unit)
        features, positions = (
            self.hasher.tokens(words).take(numbers, axis=0),
            np.arange(len(numbers) + 1),
        )
        room = sentences[1:].repeat(sentences[1:] - sentences[:-1]) - positions[:-1]
        forms, matched = features[:, FORM], features[:, self.hasher.matched].copy()

        pairs = np.zeros((2, len(forms), 2), dtype=np.uint64)  # (member, tokens, right or left)
        pairs[0, :, 0] = pairs[1, :, 1] = forms
        within = room[:-1] > 1
        pairs[1, :-1, 0], pairs[0, 1:, 1] = forms[1:] * within, forms[:-1] * within

        found = Words.joined([lexicon.match(matched, room) for lexicon in self.lexicons])
        if self.terms is not None:
            found = found.overruled_by(self.terms.match(matched, room))
        if self.piecer is None:
            pieced, table = None, window_table(positions, sentences, limit=self.window)
        else:
            pieced, table = self.piecer(tokens).widened()
        longest = self.longest_gram
        layout = partial(Strips, dilations=self.dilations) if self.dilations else Lattices
        return layout(
            forms=forms,
            shapes=features[:, SHAPE],
            grams=np.concatenate([chain(*pairs), features[:, CASED:]], axis=1),
            long_grams=tables.long_grams(forms, room, longest) if longest > 2 else None,
            matched=matched,
            room=room,
            words=found,
            n_sources=1 + max((lexicon.source for lexicon in self.lexicons), default=KNOWN),
            windows=table,
            pieced=pieced,
        )

    def with_terms(self, terms: Sequence[Term], labels: Sequence[str], splitter: Splitter) -> Self:
        """Of two terms that read alike, the later counts. An unknown label counts as none.

        `labels` are the present names of those that the model was trained with.
        """
        if not terms:
            return replace(self, terms=None)
        tokens, lengths = spell([term.text for term in terms], self.hasher, splitter)
        numbers: dict[str | None, int] = {label: i for i, label in enumerate(labels)}
        kinds = term_kinds([None] * (len(labels) + 1), self.hasher)
        kinds[:-1, 0] = self.label_hashes
        own = [numbers.get(term.label, 0 if len(labels) == 1 else -1) for term in terms]
        lexicon = Lexicon.of(tokens, lengths, kinds[own], np.arange(len(terms)), KNOWN)
        return replace(self, terms=lexicon)

    @property
    def hashing(self) -> Hashing:
        return Hashing(
            version=HASH_VERSION,
            key=self.hasher.key.hex(),
            window=self.window,
            longest_gram=self.longest_gram,
            dilations=self.dilations,
            labels=list(self.label_hashes),
        )

    @property
    def framing(self) -> Framing | None:
        return None if self.piecer is None else self.piecer.framing

    def without_private_words(self) -> Self:
        """An emptied lexicon stays, because the model has an input for each."""
        kept = [own if own.source == GENERAL else own.emptied() for own in self.lexicons]
        return replace(self, lexicons=kept, terms=None)

    def save(self, folder: Path) -> None:
        variants = np.array(sorted(self.hasher.variants.items()), dtype=np.int32).reshape(-1, 2)
        np.save(folder / _VARIANTS, variants)
        for lexicon in self.lexicons:
            lexicon.save(folder / _FILES[lexicon.source])
        if self.piecer is not None:
            self.piecer.save(folder)

    @classmethod
    def load(cls, folder: Path, manifest: Manifest, piecer: Piecer | None) -> Self:
        variants, hashing = dict(np.load(folder / _VARIANTS).tolist()), manifest.hashing
        assert hashing is not None
        hasher = Hasher(bytes.fromhex(hashing.key), manifest.unit, variants)
        return cls(
            hasher=hasher,
            label_hashes=hashing.labels or label_hashes(manifest.labels, hasher),
            window=hashing.window,
            longest_gram=hashing.longest_gram,
            dilations=hashing.dilations,
            lexicons=[Lexicon.load(folder / n) for n in _FILES.values() if n in manifest.files],
            piecer=piecer,
        )
