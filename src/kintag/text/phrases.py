"""Finding known strings in a text, whatever their spacing and character width."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import Generic, TypeVar

from kintag.arrays import IntArray
from kintag.text.forms import fold
from kintag.text.splitter import words_at

Value = TypeVar("Value")
_HEADS = (8, 2, 1)  # a phrase is filed under the longest of these beginnings that it has
_LONGEST_CACHED = 64


def squeeze(text: str) -> str:
    return "".join(fold(text).split())


def overlap(letters: str, others: str) -> bool:
    return letters in others or others in letters


_cached_squeeze = lru_cache(maxsize=1 << 15)(squeeze)


class Squeezed:
    """A text's tokens with nothing between them. Token i is `letters[edges[i]:edges[i + 1]]`."""

    def __init__(self, text: str, offsets: IntArray) -> None:
        self.text = text
        self.offsets = offsets
        words = words_at(text, offsets)
        is_short = max(map(len, words), default=0) <= _LONGEST_CACHED
        self.words = list(map(_cached_squeeze if is_short else squeeze, words))
        self.letters = "".join(self.words)
        self.edges = list(accumulate(map(len, self.words), initial=0))

    def __len__(self) -> int:
        return len(self.words)

    def phrase(self, first: int, stop: int) -> str:
        return self.letters[self.edges[first] : self.edges[stop]]

    def stretch(self, first: int, stop: int) -> tuple[int, int]:
        """Where these tokens start and end in the text."""
        return int(self.offsets[first, 0]), int(self.offsets[stop - 1, 1])

    def word(self, token: int) -> str:
        """Empty beyond the text's ends."""
        return self.words[token] if 0 <= token < len(self.words) else ""

    def gap(self, token: int) -> str:
        """What lies between this token and the one before it."""
        return self.text[self.offsets[token - 1, 1] : self.offsets[token, 0]]

    def tokens(self, start: int, end: int) -> tuple[int, int] | None:
        """The first and the stop of the tokens that spell exactly these letters."""
        first, stop = bisect_left(self.edges, start + 1) - 1, bisect_left(self.edges, end)
        is_exact = stop < len(self.edges) and (self.edges[first], self.edges[stop]) == (start, end)
        return (first, stop) if is_exact and first < stop else None

    def position(self, letter: int, *, is_end: bool) -> int:
        """The place in the text at which a stretch that starts or ends at this letter does."""
        token = bisect_left(self.edges, letter + (not is_end)) - 1
        start, end = self.stretch(token, token + 1)
        if letter == self.edges[token + 1]:
            return end
        wanted = letter - self.edges[token]
        places = range(start, end)
        # Marks that combine with a letter add nothing to the length, and stay with it.
        n_within = bisect_right(places, wanted, key=lambda i: len(squeeze(self.text[start:i])))
        return start + (n_within - 1 if wanted else 0)

    def stands_alone(self, first: int, stop: int) -> bool:
        """False for a part of a Latin word or a number, which a character model cuts up."""
        for token in (first, stop):
            if 0 < token < len(self.words):
                pair = self.words[token - 1][-1:] + self.words[token][:1]
                if pair.isascii() and pair.isalnum() and not self.gap(token):
                    return False
        return True


class Phrases(Generic[Value]):
    """Squeezed strings, each with a value. Adding one takes constant time."""

    def __init__(self) -> None:
        self.values: dict[str, Value] = {}
        self._lengths: dict[str, set[int]] = {}
        self._pairs: set[str] = set()  # the first two letters of each

    def __bool__(self) -> bool:
        return bool(self.values)

    def add(self, phrase: str, value: Value) -> None:
        if phrase:
            self.values[phrase] = value
            size = next(size for size in _HEADS if size <= len(phrase))
            self._lengths.setdefault(phrase[:size], set()).add(len(phrase))
            self._pairs.add(phrase[:2])

    def find(self, text: Squeezed) -> Iterator[tuple[int, int, Value]]:
        """The first token, the stop and the value of every occurrence on whole tokens."""
        letters, lengths, values, pairs = text.letters, self._lengths, self.values, self._pairs
        starts = [
            i for i in text.edges if letters[i : i + 2] in pairs or letters[i : i + 1] in pairs
        ]
        for start in dict.fromkeys(starts):  # a token with no letters repeats one
            for size in _HEADS:
                if start + size > len(letters):
                    continue
                for length in lengths.get(letters[start : start + size], ()):
                    phrase = letters[start : start + length]
                    if phrase in values:
                        tokens = text.tokens(start, start + length)
                        if tokens and text.stands_alone(*tokens):
                            yield *tokens, values[phrase]
