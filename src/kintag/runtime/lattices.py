"""From tokens to flat lattices: each window's tokens, followed by the lexicon words in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from kintag.arrays import Array, HashArray, IntArray
from kintag.memory.terms import Term
from kintag.runtime.inputs import Texts, batches_by_shape
from kintag.runtime.manifest import Framing, Hashing, Manifest
from kintag.runtime.pieces import Pieced, Piecer
from kintag.text import tables
from kintag.text.hashing import CASED, FORM, HASH_VERSION, SHAPE, Hasher, chain
from kintag.text.lexicon import GENERAL, KNOWN, LISTED, Lexicon, Words, spell
from kintag.text.mentions import label_hashes, term_kinds
from kintag.text.sentences import sentence_stops
from kintag.text.splitter import Splitter, words_at
from kintag.text.windows import windows

_FILES = {GENERAL: "general.npz", LISTED: "lexicon.npz", KNOWN: "mentions.npz"}
_VARIANTS = "variants.npy"
_AROUND = np.array([-1, 0, 1])
_BATCH_TOKENS = 512
# A window is padded by its own size alone, so its batch can't change how its sums are rounded.
_TOKEN_STEP, _WORD_STEP = 4, 8


@dataclass(frozen=True, kw_only=True)
class Lattices:
    forms: HashArray  # (tokens,)
    shapes: HashArray  # (tokens,)
    grams: HashArray  # (tokens, grams): the bigrams to the right and left; cased form; affixes
    long_grams: HashArray | None  # (tokens, places): see tables.long_gram_places
    matched: HashArray  # (tokens,) what lexicons match on
    room: IntArray  # (tokens,) the tokens left in each one's sentence, itself included
    words: Words  # sorted by head
    n_sources: int  # that the model may meet
    windows: IntArray  # (windows, 4): first token, stop, first kept token, kept stop
    pieced: Pieced | None  # the same windows with every token kept, for a transformer underneath

    @property
    def n_kept(self) -> IntArray:
        return self.windows[:, 3] - self.windows[:, 2]

    @property
    def lengths(self) -> IntArray:
        if self.pieced is not None:
            return self.pieced.lengths
        return self.windows[:, 1] - self.windows[:, 0]

    def only(self, rows: IntArray) -> Self:
        pieced = None if self.pieced is None else self.pieced.only(rows)
        return replace(self, windows=self.windows[rows], pieced=pieced)

    @cached_property
    def _token_rows(self) -> dict[str, IntArray]:
        shapes = tables.one_row(self.shapes[:, None], tables.KIND_ROWS)
        edges = tables.edge_rows(self.words, len(self.forms), self.n_sources)
        grams = tables.gram_rows(self.grams)
        if self.long_grams is not None:
            grams = np.concatenate([grams, tables.two_rows(self.long_grams, tables.GRAM_ROWS)], 1)
        return {
            "forms": tables.two_rows(self.forms, tables.TOKEN_ROWS),
            "grams": grams,
            "kinds": np.concatenate([shapes, edges], axis=1),
        }

    @cached_property
    def _word_rows(self) -> dict[str, IntArray]:
        """With a blank word at the end, to pad with."""
        rows = {
            "word_forms": tables.two_rows(self.words.hashes, tables.GRAM_ROWS),
            "word_kinds": tables.word_kind_rows(self.words),
            "word_spans": np.stack([self.words.heads, self.words.lengths], axis=1),
        }
        return {k: np.concatenate([v, np.zeros((1, v.shape[1]), v.dtype)]) for k, v in rows.items()}

    @cached_property
    def _layout(self) -> IntArray:
        """(windows, 4): the first word, the stop of words, and the padded numbers of both kinds."""
        first, stop = np.searchsorted(self.words.heads, self.windows[:, :2]).T
        n_tokens = -((self.windows[:, 0] - self.windows[:, 1]) // _TOKEN_STEP) * _TOKEN_STEP
        n_words = np.maximum(-((first - stop) // _WORD_STEP), 1) * _WORD_STEP
        return np.stack([first, stop, n_tokens, n_words], axis=1)

    def equal_batches(self) -> Iterator[IntArray]:
        _, _, n_tokens, n_words = self._layout.T
        shapes = (n_tokens << 20) + n_words
        if self.pieced is not None:
            shapes += self.pieced.lengths << 40
        return batches_by_shape(shapes, n_tokens, _BATCH_TOKENS)

    def batch(self, rows: IntArray) -> tuple[dict[str, Array], IntArray]:
        start, stop, keep_start, keep_stop = self.windows[rows].T[:, :, None]  # each (rows, 1)
        first_word, stop_word, n_tokens, n_words = self._layout[rows].T[:, :, None]
        tokens = start + np.arange(n_tokens.max())  # (rows, tokens)
        numbers = first_word + np.arange(n_words.max())  # (rows, words)
        real, kept = tokens < stop, (tokens >= keep_start) & (tokens < keep_stop)
        tokens, numbers = np.minimum(tokens, stop - 1), np.where(numbers < stop_word, numbers, -1)
        inputs = {name: array.take(tokens, axis=0) for name, array in self._token_rows.items()}
        inputs |= {name: array.take(numbers, axis=0) for name, array in self._word_rows.items()}
        heads, lengths = inputs.pop("word_spans").transpose(2, 0, 1)
        # Padding, and a word that runs past the window, have no length.
        lengths = np.concatenate([real, lengths * (heads + lengths <= stop)], axis=1)
        inputs["spans"] = np.stack([np.concatenate([tokens, heads], axis=1) - start, lengths])
        around = np.minimum(
            np.maximum(tokens[..., None] + _AROUND, start[..., None]), stop[..., None] - 1
        )
        inputs["around"] = (
            around + (np.arange(0, real.size, real.shape[1])[:, None] - start)[..., None]
        )
        inputs["kept"] = np.flatnonzero(kept)
        if self.pieced is not None:
            inputs |= self.pieced.batch(rows)[0]
            del inputs["owners"]
            inputs["places"] = real.cumsum().reshape(real.shape) - 1
        return inputs, tokens[kept]


@dataclass(frozen=True, kw_only=True)
class Latticer:
    hasher: Hasher
    window: int
    longest_gram: int = 2
    label_hashes: Sequence[int] = ()  # by which the model knows its labels
    lexicons: Sequence[Lexicon] = ()
    terms: Lexicon | None = None  # added since training; they overrule mentions
    piecer: Piecer | None = None  # of a transformer underneath, which then decides the windows

    def __call__(self, texts: Texts) -> Lattices:
        words: list[str] = []
        edges = [0]  # of sentences
        for text, offsets in texts:
            own = words_at(text, offsets)
            stops = sentence_stops(text, offsets[:, 0], own, self.hasher.unit)
            edges += [len(words) + stop for stop in stops]
            words += own
        features, sentences = self.hasher.tokens(words), np.array(edges)
        room = np.repeat(sentences[1:], np.diff(sentences)) - np.arange(len(words))
        forms, matched = features[:, FORM], features[:, self.hasher.matched].copy()

        pairs = np.zeros((2, len(forms), 2), dtype=np.uint64)  # (member, tokens, right or left)
        pairs[0, :, 0] = pairs[1, :, 1] = forms
        within = room[:-1] > 1
        pairs[1, :-1, 0], pairs[0, 1:, 1] = forms[1:] * within, forms[:-1] * within

        found = Words.joined([lexicon.match(matched, room) for lexicon in self.lexicons])
        if self.terms is not None:
            found = found.overruled_by(self.terms.match(matched, room))
        if self.piecer is None:
            pieced, table = None, self._windows(sentences)
        else:
            pieced, table = self.piecer(texts).widened()
        longest = self.longest_gram
        return Lattices(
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

    def _windows(self, sentences: IntArray) -> IntArray:
        whole = np.stack([sentences[:-1], sentences[1:]] * 2, axis=1)
        is_long = np.diff(sentences) > self.window
        if not is_long.any():
            return whole
        parts = [
            (w.start, w.stop, w.keep_start, w.keep_stop)
            for start, stop in whole[is_long, :2].tolist()
            for w in windows(range(stop + 1), start, stop, limit=self.window)
        ]
        table = np.concatenate([whole[~is_long], parts])
        return table[np.argsort(table[:, 2])]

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
            lexicons=[Lexicon.load(folder / n) for n in _FILES.values() if n in manifest.files],
            piecer=piecer,
        )
