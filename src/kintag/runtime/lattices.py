"""Flat lattices: each window's tokens, followed by the lexicon words in it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from kintag.arrays import Array, HashArray, IntArray
from kintag.runtime.inputs import batches_by_shape
from kintag.runtime.pieces import Pieced
from kintag.text import tables
from kintag.text.lexicon import Words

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
