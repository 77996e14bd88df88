"""Many texts with their tokens, as a few arrays, so that no step need visit each text in turn."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from kintag.arrays import Array, IntArray

FEW = 256  # characters or tokens; with fewer, a loop is quicker than setting up arrays
_NO_TOKENS = np.empty((0, 2), dtype=np.int32)


def code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype="<u4")


def joined(texts: Sequence[str]) -> tuple[str, IntArray]:
    """The texts with a line break after each, and where each starts, then where all end."""
    sizes = np.fromiter(map(len, texts), dtype=np.intp, count=len(texts))
    return "\n".join([*texts, ""]), np.append(0, (sizes + 1).cumsum())


@dataclass(frozen=True, eq=False)
class Tokenized:
    """Tokens are numbered through all of the texts."""

    texts: Sequence[str]
    offsets: IntArray  # (tokens, 2), each within its own text
    bounds: IntArray  # (texts + 1,) into the tokens

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, IntArray]]) -> Self:
        """From texts, each with its tokens' offsets."""
        if isinstance(pairs, cls):
            return pairs
        texts, offsets = tuple(zip(*pairs, strict=True)) or ((), ())
        bounds = np.array([0, *accumulate(map(len, offsets))])
        return cls(texts, np.concatenate([_NO_TOKENS, *offsets]), bounds)

    def __iter__(self) -> Iterator[tuple[str, IntArray]]:
        for text, (first, stop) in zip(self.texts, pairwise(self.bounds.tolist()), strict=True):
            yield text, self.offsets[first:stop]

    def vocabulary(self) -> tuple[list[str], IntArray]:
        """Some strings, and which of them each token is. In a large batch, few are repeated."""
        if len(self.offsets) < FEW:
            words = [text[a:b] for text, own in self for a, b in own.tolist()]
            return words, np.arange(len(words))
        whole, places = joined(self.texts)
        shifts = places[:-1].repeat(np.diff(self.bounds))
        starts, ends = self.offsets[:, 0] + shifts, self.offsets[:, 1] + shifts
        points = code_points(whole).take(starts).astype(np.intp)
        is_used = np.zeros(points.max() + 1, dtype=bool)
        is_used[points] = True
        used, by_point = np.flatnonzero(is_used), np.empty(len(is_used), dtype=np.intp)
        by_point[used] = np.arange(len(used))
        numbers = by_point[points]

        longer = np.flatnonzero(ends - starts != 1)
        edges = zip(starts[longer].tolist(), ends[longer].tolist(), strict=True)
        words = [whole[start:end] for start, end in edges]
        by_word = {word: i for i, word in enumerate(dict.fromkeys(words), len(used))}
        numbers[longer] = np.fromiter(map(by_word.__getitem__, words), np.intp, len(words))
        return [*map(chr, used.tolist()), *by_word], numbers
