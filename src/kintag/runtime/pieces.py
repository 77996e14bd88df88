"""From tokens to the subword windows and batches that a transformer reads."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
from tokenizers import Tokenizer

from kintag.arrays import Array, IntArray, runs
from kintag.runtime.inputs import Texts, batches_by_shape, batches_by_size
from kintag.runtime.manifest import Framing
from kintag.settings import Unit
from kintag.text.forms import N_SHAPES, fold, shape
from kintag.text.sentences import sentence_edges
from kintag.text.tokenized import Tokenized
from kintag.text.windows import largest_token, window_table

_TOKENIZER = "tokenizer.json"
_NO_TOKEN = -(1 << 30)  # the owner of special tokens and padding
_LONGEST_WORD = 200  # characters that go to the tokenizer: the two ends of anything longer


@dataclass(frozen=True)
class Pieced:
    """Texts as one run of subwords. Tokens are numbered through all of the texts."""

    ids: IntArray  # (subwords,)
    shapes: IntArray  # (subwords,)
    owners: IntArray  # (subwords,) the token of each
    windows: IntArray  # (windows, 4): first subword, subword count, first kept token, kept stop
    framing: Framing

    @property
    def n_kept(self) -> IntArray:
        return self.windows[:, 3] - self.windows[:, 2]

    def only(self, rows: IntArray) -> Self:
        return replace(self, windows=self.windows[rows])

    def widened(self) -> tuple[Self, IntArray]:
        """The windows with all of their tokens kept; and each one's tokens, then its kept ones."""
        first, count = self.windows[:, :2].T
        tokens = np.stack([self.owners[first], self.owners[first + count - 1] + 1], axis=1)
        wide = replace(self, windows=np.column_stack([first, count, tokens]))
        return wide, np.column_stack([tokens, self.windows[:, 2:]])

    @property
    def lengths(self) -> IntArray:
        return self.windows[:, 1] + self.framing.n_special

    def equal_batches(self, size: int = 512) -> Iterator[IntArray]:
        """Batches of about `size` subwords; of one length each, unless the graph is packed."""
        if self.framing.is_packed:
            return batches_by_size(self.lengths, size)
        return batches_by_shape(self.lengths, self.lengths, size)

    def batch(self, rows: IntArray) -> tuple[dict[str, Array], IntArray]:
        framing = self.framing
        first, count, keep_start, keep_stop = self.windows[rows].T[:, :, None]  # each (rows, 1)
        place = np.arange(count.max() + framing.n_special) - len(framing.prefix)  # (length,)
        real = (place >= 0) & (place < count)  # (rows, length)
        source = np.where(real, first + place, 0)
        ids = np.where(real, self.ids[source], framing.padding).astype(np.int64)
        ids[:, : len(framing.prefix)] = framing.prefix
        ids[
            np.arange(len(rows))[:, None], count + np.arange(len(framing.prefix), framing.n_special)
        ] = framing.suffix
        shapes = np.where(real, self.shapes[source], 0).astype(np.int64)
        owners = np.where(real, self.owners[source], _NO_TOKEN).astype(np.int64)
        kept = (shapes <= N_SHAPES) & (owners >= keep_start) & (owners < keep_stop)
        inputs = {"ids": ids, "shapes": shapes, "owners": owners, "firsts": np.flatnonzero(kept)}
        mask = place < count + len(framing.suffix)
        if framing.is_packed:
            inputs["real"] = np.flatnonzero(mask)[None]
            inputs["sources"] = (mask.cumsum() - 1).reshape(mask.shape)
            inputs["attends"] = mask[:, None, None, :].repeat(len(place), axis=2)
        elif not mask.all():
            inputs["mask"] = mask.astype(np.int64)
        return inputs, owners[kept]


class Piecer:
    """Every token gets at least one subword, and none that the encoder takes as special."""

    hashing = None

    def __init__(self, tokenizer: Tokenizer, framing: Framing, unit: Unit) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True
        self.tokenizer = tokenizer
        self.framing = framing
        self.unit = unit
        self._limit = framing.window - framing.n_special
        added = tokenizer.get_added_tokens_decoder()
        self._special = {i for i, token in added.items() if token.special}
        self._cached_pieces = lru_cache(maxsize=1 << 14)(self._pieces)

    def __call__(self, texts: Texts) -> Pieced:
        """Cut texts, each with its tokens' offsets, into windows."""
        tokens = Tokenized.of(texts)
        words, numbers = tokens.vocabulary()
        half = _LONGEST_WORD // 2
        clipped = (w if len(w) <= _LONGEST_WORD else w[:half] + w[-half:] for w in words)
        pieces, shapes = tuple(zip(*map(self._cached_pieces, clipped), strict=True)) or ((), ())
        sizes = np.fromiter(map(len, pieces), dtype=np.intp, count=len(pieces))
        counts = sizes[numbers]
        ids = np.fromiter(chain.from_iterable(pieces), dtype=np.int32)
        ids = ids[runs((sizes.cumsum() - sizes)[numbers], counts)]
        totals = np.append(0, counts.cumsum())
        owners = np.arange(len(numbers), dtype=np.int32).repeat(counts)
        piece_shapes = np.array(shapes, dtype=np.int8)[numbers[owners]] + 1 + N_SHAPES
        piece_shapes[totals[:-1]] -= N_SHAPES
        sentences = sentence_edges(tokens, words, numbers, self.unit)
        table = window_table(totals, sentences, limit=self._limit)
        table[:, :2] = totals[table[:, :2]]
        table[:, 1] -= table[:, 0]
        return Pieced(ids, piece_shapes, owners, table, self.framing)

    def save(self, folder: Path) -> None:
        self.tokenizer.save(str(folder / _TOKENIZER), pretty=False)

    @classmethod
    def load(cls, folder: Path, framing: Framing, unit: Unit) -> Self:
        return cls(Tokenizer.from_file(str(folder / _TOKENIZER)), framing, unit)

    def _pieces(self, word: str) -> tuple[list[int], int]:
        form = fold(word).strip()
        ids = self.subwords(form)
        if self.framing.unknown in ids:  # Chinese BERT, for one, knows no capital letters
            ids = self.subwords(form.lower())
        most = largest_token(self._limit)
        if len(ids) > most:
            ids = ids[: most - 1] + ids[-1:]
        return ids or [self.framing.unknown], shape(form)

    def subwords(self, form: str) -> list[int]:
        """The ids of a token's subwords."""
        ids = []
        if self.unit == "character" and (whole := self.tokenizer.token_to_id(form)) is not None:
            ids = [whole]
        elif form:
            # Byte-level vocabularies mark the start of a word with the space before it.
            spaced = f" {form}" if self.unit == "word" else form
            ids = self.tokenizer.encode(spaced, add_special_tokens=False).ids
        return [self.framing.unknown if i in self._special else i for i in ids]
