"""Finding a lexicon's words in a run of tokens.

A lexicon is a trie flattened into one sorted array: the hash of every prefix of every word. It
loads without being rebuilt, and a whole batch of text is matched in a few array operations.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from kintag.arrays import Array, BoolArray, HashArray, IntArray
from kintag.limits import MOST_MATCHES
from kintag.text.hashing import Hasher, chain
from kintag.text.splitter import Splitter, is_plain, words_at
from kintag.text.tokenized import FEW, code_points

LONGEST_TERM = 32  # tokens
# Where a word comes from: mentions and added terms, the general lexicon, or the user's lists.
KNOWN, GENERAL, LISTED = SOURCES = range(3)
_PROBES = 3  # of a bucket; few hold more prefixes


@dataclass(frozen=True)
class Words:
    """Matches, as parallel arrays."""

    heads: IntArray  # each one's first token
    lengths: IntArray  # in tokens
    hashes: HashArray
    kinds: HashArray  # (words, 2): its type, and how common or how trusted it is
    sources: IntArray

    def __len__(self) -> int:
        return len(self.heads)

    def __getitem__(self, which: Array) -> "Words":
        rows = which.nonzero()[0] if which.dtype == bool else which
        return Words(*(column.take(rows, axis=0) for column in vars(self).values()))

    @property
    def places(self) -> IntArray:
        """One number for each stretch of tokens, which sorts by head and then by length."""
        return self.heads * (LONGEST_TERM + 1) + self.lengths

    @staticmethod
    def joined(parts: Sequence["Words"]) -> "Words":
        """In an order that depends only on the text: by place, then by source."""
        parts = [part for part in parts if len(part)] or [NO_WORDS]
        whole = Words(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))
        return whole[np.argsort(whole.places * len(SOURCES) + whole.sources, kind="stable")]

    def overruled_by(self, others: "Words") -> "Words":
        return Words.joined([self[~np.isin(self.places, others.places)], others])


_NONE = np.empty(0, np.intp)
NO_WORDS = Words(_NONE, _NONE, np.empty(0, np.uint64), np.empty((0, 2), np.uint64), _NONE)


@dataclass(frozen=True)
class Lexicon:
    prefixes: HashArray  # sorted
    entries: IntArray  # (prefixes,) a row of `kinds`, or -1 if the prefix is no word
    kinds: HashArray  # (distinct kinds, 2)
    source: int

    @classmethod
    def of(
        cls, tokens: HashArray, lengths: IntArray, kinds: HashArray, ranks: Array, source: int
    ) -> Self:
        """From words' token hashes, word after word. Of equal words, the highest rank counts."""
        fits = (lengths > 0) & (lengths <= LONGEST_TERM)
        hashes, shorter = word_hashes(tokens[fits.repeat(lengths)], lengths[fits])
        kinds, ranks = kinds[fits], ranks[fits]
        prefixes = np.sort(np.concatenate([hashes, *shorter]))
        prefixes = prefixes[_lasts(prefixes)]
        _, firsts, numbers = np.unique(
            chain(kinds[:, 0], kinds[:, 1]), return_index=True, return_inverse=True
        )
        order = np.lexsort((numbers, ranks, hashes))
        best = order[_lasts(hashes[order])]
        entries = np.full(len(prefixes), -1, dtype=np.int32)
        entries[np.searchsorted(prefixes, hashes[best])] = numbers[best]
        return cls(prefixes, entries, kinds[firsts], source)

    def match(self, tokens: HashArray, room: IntArray) -> Words:
        """Every occurrence of every word. `room[i]` tokens are left in i's sentence, i included."""
        if not len(self.prefixes) or not len(tokens):
            return NO_WORDS
        heads, hashes, levels = np.arange(len(tokens)), tokens, []
        while len(heads):
            places = self._places(hashes)
            found = (self.prefixes.take(places, mode="clip") == hashes).nonzero()[0]
            heads, hashes = heads[found], hashes[found]
            levels.append((heads, hashes, places[found]))
            # A match that runs past its sentence is rare, and is weeded out at the end.
            hashes = chain(hashes, tokens.take(heads + len(levels), mode="clip"))
        lengths = np.arange(1, len(levels) + 1).repeat([len(level[0]) for level in levels])
        heads, hashes, places = map(np.concatenate, zip(*levels, strict=True))
        entries = self.entries[places]
        whole = ((entries >= 0) & (lengths <= room[heads])).nonzero()[0]
        kinds, sources = self.kinds.take(entries[whole], axis=0), np.full(len(whole), self.source)
        return Words(heads[whole], lengths[whole], hashes[whole], kinds, sources)

    def _places(self, hashes: HashArray) -> IntArray:
        """As `searchsorted`, which would miss the cache at most of its steps."""
        if len(hashes) < FEW:
            return self.prefixes.searchsorted(hashes)
        shift, buckets = self._buckets
        places: IntArray = buckets[(hashes >> shift).view(np.int64)].astype(np.intp)
        for _ in range(_PROBES):
            is_early = self.prefixes.take(places, mode="clip") < hashes
            places += is_early
        rest = is_early.nonzero()[0]
        places[rest] = self.prefixes.searchsorted(hashes[rest])
        return places

    @cached_property
    def _buckets(self) -> tuple[np.uint64, IntArray]:
        """A shift that leaves a hash's leading bits, and where the prefixes with those begin."""
        n_bits = len(self.prefixes).bit_length()
        shift = np.uint64(64 - n_bits)
        counts = np.bincount((self.prefixes >> shift).view(np.int64) + 1, minlength=1 << n_bits)
        return shift, counts.cumsum(dtype=np.int32)

    def emptied(self) -> Self:
        return type(self)(self.prefixes[:0], self.entries[:0], self.kinds[:0], self.source)

    def save(self, path: Path) -> None:
        np.savez(path, **{field.name: getattr(self, field.name) for field in fields(self)})

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as saved:
            return cls(saved["prefixes"], saved["entries"], saved["kinds"], int(saved["source"]))


def word_hashes(tokens: HashArray, lengths: IntArray) -> tuple[HashArray, list[HashArray]]:
    """The hash of each word, of one token or more, and those of its shorter prefixes."""
    starts = lengths.cumsum() - lengths
    hashes, shorter = tokens[starts], []
    for depth in range(1, lengths.max(initial=0)):
        longer = np.flatnonzero(lengths > depth)
        shorter.append(hashes[longer])
        hashes[longer] = chain(shorter[-1], tokens[starts[longer] + depth])
    return hashes, shorter


def crowding(terms: Sequence[str], splitter: Splitter) -> str | None:
    """The fault, if more of these terms could match at one position than the limit allows."""
    if max(map(len, terms), default=0) <= MOST_MATCHES:
        return None
    tokens, lengths = spell(terms, Hasher(b"", splitter.unit, {}), splitter)
    fits = (lengths > 0) & (lengths <= LONGEST_TERM)
    if lengths[fits].max(initial=0) <= MOST_MATCHES:
        return None
    hashes, shorter = word_hashes(tokens[fits.repeat(lengths)], lengths[fits])
    owners = np.concatenate([np.flatnonzero(lengths[fits] > n + 1) for n in range(len(shorter))])
    counts = 1 + np.bincount(owners, np.isin(np.concatenate(shorter), hashes)).astype(int)
    if counts.max() <= MOST_MATCHES:
        return None
    term = terms[np.flatnonzero(fits)[counts.argmax()]]
    return (
        f'{counts.max()} terms would match where "{term[:40]}" begins, and the limit at one '
        f"position is {MOST_MATCHES}."
    )


def _lasts(ordered: HashArray) -> BoolArray:
    """Whether each is the last of its run of equals."""
    return np.append(ordered[:-1] != ordered[1:], True)[: len(ordered)]


def spell(terms: Sequence[str], hasher: Hasher, splitter: Splitter) -> tuple[HashArray, IntArray]:
    """The hashes of the terms' tokens, term after term, and the number of tokens in each."""
    sizes = np.fromiter(map(len, terms), dtype=np.intp, count=len(terms))
    if splitter.unit == "word":
        offsets = splitter.split(text := "\n".join(terms))
        lengths = np.diff(np.searchsorted(offsets[:, 0], (sizes + 1).cumsum()), prepend=0)
        return hasher.tokens(words_at(text, offsets))[:, hasher.matched], lengths
    # Nearly every term has a token for each code point. Only the others need splitting.
    points = code_points("".join(terms))
    is_used = np.bincount(points) > 0
    words = list(map(chr, np.flatnonzero(is_used).tolist()))
    numbers = (is_used.cumsum() - 1)[points]
    owners = np.arange(len(terms)).repeat(sizes)
    is_odd = np.zeros(len(terms), dtype=bool)
    is_odd[owners[~np.array(list(map(is_plain, words)), dtype=bool)[numbers]]] = True
    parts = [np.stack([owners, numbers])[:, ~is_odd[owners]]]
    for i in np.flatnonzero(is_odd).tolist():
        own = words_at(terms[i], splitter.split(terms[i]))
        parts.append(np.stack([np.full(len(own), i), len(words) + np.arange(len(own))]))
        words += own
    owners, numbers = np.concatenate(parts, axis=1)
    tokens = hasher.tokens(words)[numbers[np.argsort(owners, kind="stable")], hasher.matched]
    return tokens, np.bincount(owners, minlength=len(terms))
