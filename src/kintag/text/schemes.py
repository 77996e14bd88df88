"""The tag schemes of files: IOB1, BIO, BIOES, BMES and BILOU, to spans and back."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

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


@dataclass(frozen=True, slots=True)
class Chunk:
    start: int
    stop: int
    label: str
    well_formed: bool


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


def detect(sentences: Iterable[Sequence[Tag]]) -> Scheme:
    roles: Counter[str] = Counter()
    openers: Counter[str] = Counter()  # of spans that don't follow one of their own type
    for tags in sentences:
        previous = ""
        for role, label in tags:
            if label:
                roles[role] += 1
                openers[role] += label != previous
            previous = label
    # A stray letter among many spans is a fault in the file, not its scheme.
    n_bilou, n_bioes = roles["L"] + roles["U"], roles["E"] + roles["S"] + roles["M"]
    if max(n_bilou, n_bioes) > 0.2 * roles["B"]:
        return "bilou" if n_bilou > n_bioes else "bmes" if roles["M"] > roles["I"] else "bioes"
    return "iob1" if openers["I"] > openers["B"] else "bio"


def chunks(tags: Sequence[Tag], scheme: Scheme, *, lone_begin: bool = False) -> Iterator[Chunk]:
    """Read tags as conlleval does, and say of each span whether the scheme allows it.

    `lone_begin` accepts a B on its own as a one-token span, for files that have no S tags.
    """
    start, current, previous = 0, "", OUTSIDE
    for i, (role, label) in enumerate([*tags, (OUTSIDE, "")]):
        if label != current or role in "BSU" or previous in "ELSU":
            if current:
                roles = "".join(tag[0] for tag in tags[start:i])
                follows_own = start > 0 and tags[start - 1][1] == current
                expected = _roles(i - start, scheme, follows_own=follows_own)
                yield Chunk(start, i, current, roles == expected or (lone_begin and roles == "B"))
            start, current = i, label
        previous = role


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
