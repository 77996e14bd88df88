"""Splitting raw text into tokens the way a model's training data was split."""

import re
from array import array
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
import regex

from kintag.arrays import FloatArray, IntArray
from kintag.settings import Unit
from kintag.text.boundaries import N_BUCKETS, boundaries
from kintag.text.graphemes import without_flag_runs

_GAP = r"[\s\p{Cc}\p{Cf}]"
# Gaps are matched too, as whole graphemes, so that a mark on a space never starts a token.
# A repeat holds 130 bytes a turn until it ends, so a long one is nested.
_CHUNK = regex.compile(rf"(?={_GAP})\X|((?:(?:(?![\s\p{{Cc}}\u200b])\X){{1,256}}+)++)")
_CHARACTER = regex.compile(rf"(?={_GAP})\X|(\X)")
_ASCII_CHUNK = re.compile("([!-~]+)")
_PLAIN = re.compile("[!-~\u2010-\u2027\u3001-\u3029\u4e00-\u9fff\uff01-\uff5e]*")
_LONGEST_CACHED = 64
# A very long chunk is cut a block of steps at a time, with a step of context on either side.
_STEP, _BLOCK = regex.compile(r"\X{1,256}+"), 16


class Splitter:
    """Cuts text into characters, or into words by rules and what was learned about them."""

    def __init__(
        self,
        unit: Unit,
        *,
        weights: FloatArray | None = None,
        fused: Mapping[int, int] | None = None,
    ) -> None:
        self.unit = unit
        self._weights = np.zeros(N_BUCKETS, np.float16) if weights is None else weights
        self._fused = fused or {}
        self._cached_cuts = lru_cache(maxsize=1 << 14)(self._cuts)

    def split(self, text: str) -> IntArray:
        """The (tokens, 2) offsets of a text. Only spaces and invisible characters are left out."""
        if self.unit == "character":
            return characters(text)
        edges = array("i")
        is_ascii = text.isascii()
        for match in (
            _ASCII_CHUNK.finditer(text) if is_ascii else _CHUNK.finditer(without_flag_runs(text))
        ):
            if chunk := match[1]:
                start, end = match.span()
                edges.append(start)
                short = len(chunk) <= _LONGEST_CACHED
                for cut in self._cached_cuts(chunk) if short else self._long_cuts(chunk):
                    edges.extend((start + cut, start + cut))
                edges.append(end)
        return np.frombuffer(edges, dtype=np.int32).reshape(-1, 2)

    def _long_cuts(self, chunk: str) -> Iterator[int]:
        steps = [0, *(match.end() for match in _STEP.finditer(chunk))]
        for first in range(0, len(steps) - 1, _BLOCK):
            start, low, high, end = (
                steps[min(max(first + n, 0), len(steps) - 1)] for n in (-1, 0, _BLOCK, _BLOCK + 1)
            )
            cuts = (start + cut for cut in self._cuts(chunk[start:end]))
            yield from (cut for cut in cuts if low < cut <= high)

    def _cuts(self, chunk: str) -> tuple[int, ...]:
        return tuple(
            boundary.position
            for boundary in boundaries(chunk, self._fused)
            if boundary.prior + self._weights[boundary.features].sum(dtype=np.float32) > 0
        )

    def without_words(self) -> "Splitter":
        """The digests of fused words could be read back by trying short strings."""
        return Splitter(self.unit, weights=self._weights)

    def save(self, path: Path) -> None:
        fused = np.array(sorted(self._fused.items()), dtype=np.int64).reshape(-1, 2)
        np.savez_compressed(path, weights=self._weights, fused=fused)

    @classmethod
    def load(cls, path: Path, unit: Unit) -> Self:
        with np.load(path) as saved:
            return cls(unit, weights=saved["weights"], fused=dict(saved["fused"].tolist()))


def is_plain(text: str) -> bool:
    """Whether each code point is sure to be a visible grapheme of its own."""
    return _PLAIN.fullmatch(text) is not None


def characters(text: str) -> IntArray:
    """The offsets of a text's visible graphemes."""
    if is_plain(text):
        return np.arange(len(text), dtype=np.int32)[:, None] + np.array([0, 1], dtype=np.int32)
    spans = (match.span() for match in _CHARACTER.finditer(without_flag_runs(text)) if match[1])
    return np.fromiter(chain.from_iterable(spans), dtype=np.int32).reshape(-1, 2)


def cut_at(offsets: IntArray, positions: IntArray) -> IntArray:
    """Split each token that has one of the positions strictly inside it."""
    if not len(offsets):
        return offsets
    positions = np.unique(positions)
    around = offsets[np.maximum(np.searchsorted(offsets[:, 0], positions) - 1, 0)]
    inside = positions[(around[:, 0] < positions) & (positions < around[:, 1])]
    edges = np.concatenate([offsets.ravel(), inside, inside])
    return np.sort(edges).astype(np.int32).reshape(-1, 2)


def words_at(text: str, offsets: IntArray) -> list[str]:
    if len(offsets) == len(text):  # each token is one code point
        return list(text)
    return [text[start:end] for start, end in zip(*offsets.T.tolist(), strict=True)]
