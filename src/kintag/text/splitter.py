"""Splitting raw text into tokens the way a model's training data was split."""

import re
from array import array
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
import regex

from kintag.arrays import Array, FloatArray, IntArray
from kintag.settings import Unit
from kintag.text.boundaries import N_BUCKETS, boundaries, digest
from kintag.text.graphemes import without_flag_runs
from kintag.text.tokenized import FEW, Tokenized, code_points, joined

_GAP = r"[\s\p{Cc}\p{Cf}]"
# Gaps are matched too, as whole graphemes, so that a mark on a space never starts a token.
# A repeat holds 130 bytes a turn until it ends, so a long one is nested.
_CHUNK = regex.compile(rf"(?={_GAP})\X|((?:(?:(?![\s\p{{Cc}}\u200b])\X){{1,256}}+)++)")
_CHARACTER = regex.compile(rf"(?={_GAP})\X|(\X)")
_ASCII_CHUNK = re.compile("([!-~]+)")
_PLAIN = re.compile("[!-~\u2010-\u2027\u3001-\u3029\u4e00-\u9fff\uff01-\uff5e]*")
# Code points that join no others into a grapheme, unless one of those others is of another kind.
_LONE = r"[\p{GCB=Other}\p{GCB=LV}\p{GCB=LVT}\p{GCB=Control}\r\n]"
_INVISIBLE, _VISIBLE, _JOINING = range(3)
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

    def split_all(self, texts: Sequence[str]) -> Tokenized:
        """As `split` would, one text after another."""
        if self.unit == "character" and len(texts) > 1 and sum(map(len, texts)) >= FEW:
            return _all_characters(texts)
        return Tokenized.of(zip(texts, map(self.split, texts), strict=True))

    def _long_cuts(self, chunk: str) -> Iterator[int]:
        steps = [0, *(match.end() for match in _STEP.finditer(chunk))]
        for first in range(0, len(steps) - 1, _BLOCK):
            start, low, high, end = (
                steps[min(max(first + n, 0), len(steps) - 1)] for n in (-1, 0, _BLOCK, _BLOCK + 1)
            )
            cuts = (start + cut for cut in self._cuts(chunk[start:end]))
            yield from (cut for cut in cuts if low < cut <= high)

    def _cuts(self, chunk: str) -> tuple[int, ...]:
        if chunk.isascii() and chunk.isalpha() and digest(chunk.lower()) not in self._fused:
            return ()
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


@cache
def _kinds() -> Array:
    """By code point. The last stands for all beyond the Basic Multilingual Plane too."""
    plane = np.arange(0xFFFF, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    kinds = np.full(len(plane) + 1, _JOINING, dtype=np.uint8)
    for kind, pattern in ((_VISIBLE, f"{_LONE}+"), (_INVISIBLE, f"(?:{_GAP}(?<={_LONE}))+")):
        for run in regex.finditer(pattern, plane):
            kinds[run.start() : run.end()] = kind
    return kinds


def _all_characters(texts: Sequence[str]) -> Tokenized:
    """Only a text in which code points may join is split by itself."""
    whole, places = joined(texts)
    kinds = _kinds().take(code_points(whole), mode="clip")
    sizes = (kinds == _VISIBLE).astype(np.int32)  # of the token that starts at each place
    odd = np.unique(places.searchsorted(np.flatnonzero(kinds == _JOINING), side="right") - 1)
    for i in odd.tolist():
        own, (starts, ends) = sizes[places[i] : places[i + 1]], characters(texts[i]).T
        own[:] = 0
        own[starts] = ends - starts
    starts = np.flatnonzero(sizes > 0)
    bounds = starts.searchsorted(places)
    offsets = np.empty((len(starts), 2), dtype=np.int32)
    offsets[:, 0] = starts - places[:-1].repeat(np.diff(bounds))
    offsets[:, 1] = offsets[:, 0] + sizes[starts]
    return Tokenized(texts, offsets, bounds)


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
