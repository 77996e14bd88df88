"""The tag schemes of files: IOB1, BIO, BIOES, BMES and BILOU, to spans and back."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np

from kintag.arrays import BoolArray, IntArray
from kintag.document import OUTSIDE
from kintag.settings import Scheme

Tag = tuple[str, str]  # a role letter and a label
Range = tuple[int, int, str]  # first token, the token after the last, label

_PREFIXED = re.compile(r"([BIESMLU])[-_](.+)", re.IGNORECASE)
_SUFFIXED = re.compile(r"(.+)[-_]([BIESMLU])")
# The letters for the first, middle and last token of a span, and for a span of one token.
ROLES: dict[Scheme, str] = {
    "iob1": "IIII",
    "bio": "BIIB",
    "bioes": "BIES",
    "bmes": "BMES",
    "bilou": "BILU",
}


@lru_cache(maxsize=4096)
def parse(tag: str) -> Tag | None:
    """Split a tag such as B-LOC into its role and label. None if it has no role."""
    if tag.upper() == OUTSIDE:
        return OUTSIDE, ""
    if match := _PREFIXED.fullmatch(tag):
        return match[1].upper(), match[2]
    if match := _SUFFIXED.fullmatch(tag):
        return match[2], match[1]
    return None


@dataclass(frozen=True)
class Chunks:
    firsts: IntArray  # (spans,) tokens, numbered through all of the sentences
    stops: IntArray
    labels: list[str]
    well_formed: BoolArray


class Tagged:
    """The tags of many sentences, one after another."""

    def __init__(self, sentences: Sequence[Sequence[Tag]]) -> None:
        tags = list(chain.from_iterable(sentences))
        kinds = {tag: i for i, tag in enumerate(dict.fromkeys(tags))}
        self._names = sorted({"", *(label for _, label in kinds)})
        numbers = {name: i for i, name in enumerate(self._names)}
        codes = np.fromiter(map(kinds.__getitem__, tags), np.int32, len(tags))
        self._roles = np.array([ord(role) for role, _ in kinds], np.uint8)[codes]
        self._labels = np.array([numbers[label] for _, label in kinds], np.int32)[codes]  # 0: none
        self.bounds = np.cumsum([0, *map(len, sentences)])
        self._follows_own = self._labels == np.roll(self._labels, 1)
        self._follows_own[self.bounds[self.bounds < len(tags)]] = False

    def has_role(self, letters: str) -> BoolArray:
        return np.isin(self._roles, list(letters.encode()))

    def scheme(self) -> Scheme:
        n = {role: self.has_role(role).sum() for role in "BIESMLU"}
        # A stray letter among many spans is a fault in the file, not its scheme.
        n_bilou, n_bioes = n["L"] + n["U"], n["E"] + n["S"] + n["M"]
        if max(n_bilou, n_bioes) > 0.2 * n["B"]:
            return "bilou" if n_bilou > n_bioes else "bmes" if n["M"] > n["I"] else "bioes"
        n_by_i, n_by_b = ((self.has_role(role) & ~self._follows_own).sum() for role in "IB")
        return "iob1" if n_by_i > n_by_b else "bio"

    def chunks(self, scheme: Scheme, *, lone_begin: bool = False) -> Chunks:
        """Read the tags as conlleval does, and say of each span whether the scheme allows it.

        `lone_begin` accepts a B on its own as a one-token span, for files that have no S tags.
        """
        opens = ~self._follows_own | self.has_role("BSU") | np.roll(self.has_role("ELSU"), 1)
        closes, inside = np.roll(opens, -1), self._labels > 0
        first, middle, last, only = map(ord, ROLES[scheme])
        allowed = np.where(opens, np.where(closes, only, first), np.where(closes, last, middle))
        if scheme == "iob1":
            allowed[opens & self._follows_own] = ord("B")
        is_right = (self._roles == allowed) | (lone_begin & opens & closes & self.has_role("B"))
        n_wrong = np.concatenate([[0], np.cumsum(~is_right)])
        firsts, stops = np.flatnonzero(opens & inside), np.flatnonzero(closes & inside) + 1
        labels = [self._names[number] for number in self._labels[firsts].tolist()]
        return Chunks(firsts, stops, labels, n_wrong[firsts] == n_wrong[stops])


def detect(sentences: Iterable[Sequence[Tag]]) -> Scheme:
    return Tagged(list(sentences)).scheme()


def spell(ranges: Iterable[Range], n_tokens: int, scheme: Scheme) -> list[str]:
    """The tags for ordered spans that don't overlap. An empty label gives bare role letters."""
    tags = [OUTSIDE] * n_tokens
    previous = None
    for start, stop, label in ranges:
        roles = _roles(stop - start, scheme, follows_own=previous == (start, label))
        tags[start:stop] = [f"{role}-{label}" if label else role for role in roles]
        previous = (stop, label)
    return tags


def _roles(length: int, scheme: Scheme, *, follows_own: bool) -> str:
    first, middle, last, only = tuple(ROLES["bio" if scheme == "iob1" and follows_own else scheme])
    return only if length == 1 else first + middle * (length - 2) + last
