"""What a file's tags mean: entities in some scheme, word boundaries or parts of speech."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from kintag.document import OUTSIDE, WORD
from kintag.settings import Task
from kintag.text.schemes import Tag, parse

# prefixed: B-LOC. roles: a bare B or E. inside: a bare LOC or O. words: a part of speech.
Style = Literal["prefixed", "roles", "inside", "words"]

PART_OF_SPEECH = re.compile(r"[!-`{-~]{1,12}|[a-z]{1,5}")  # such as NOUN, PRP$, ^ or nr
UNIVERSAL = frozenset(
    "ADJ ADP ADV AUX CCONJ CONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X".split()  # noqa: SIM905
)
_NOUN_OR_VERB = re.compile(r"NOUN|PROPN|VERB|NNP?S?|VB[DGNPZ]?|VV|[NV]|n[rstz]?|vn?")
_UNNAMED = "ENTITY"  # the label of entities tagged with a bare B, I and O
_SEGMENT_LABELS = {WORD, "CWS", "SEG", "W"}
_BARE_ROLES = frozenset("BIMESLU")
_OUTSIDES = (OUTSIDE, "o", "0", "_", "-")  # a file's own is the first of these that it has


@dataclass(frozen=True)
class Tagging:
    style: Style
    task: Task
    outside: str = OUTSIDE

    @classmethod
    def of(cls, tags: Sequence[str], task: Task | None) -> "Tagging | None":
        """None if the tags don't suit the task."""
        style, kinds = style_of(tags), set(tags)
        outside = _outside(kinds)
        task = task or task_of(style, kinds)
        if task == "ner" and style == "words":
            if any(map(has_role, kinds)):
                return cls("prefixed", task, outside)
            return cls("inside", task, outside) if outside in kinds else None
        if task == "pos" and style != "prefixed":
            return cls("words", task)
        marks_entities = outside in kinds and style != "words"
        return cls(style, task, outside) if task == "ner" or not marks_entities else None

    @property
    def has_scheme(self) -> bool:
        return self.style in ("prefixed", "roles")

    def parse(self, tag: str) -> Tag | None:
        if self.style == "words":
            return "S", WORD if self.task == "cws" else tag
        if tag == self.outside or tag.upper() == OUTSIDE:
            return OUTSIDE, ""
        if self.style == "prefixed":
            parsed = parse(tag)
            return (parsed[0], WORD) if parsed and self.task == "cws" else parsed
        if self.style == "inside":
            return "I", tag
        label = WORD if self.task == "cws" else _UNNAMED
        return (tag.upper(), label) if tag.upper() in _BARE_ROLES else None


def style_of(tags: Sequence[str]) -> Style:
    counts = Counter(tags)
    outside = _outside(set(counts))
    n_outside = counts[outside]
    n_parsed = sum(count for tag, count in counts.items() if tag == outside or parse(tag))
    n_roles = sum(count for tag, count in counts.items() if tag.upper() in _BARE_ROLES)
    if n_roles and n_roles + n_outside >= 0.99 * len(tags):
        return "roles"
    n_others = len(tags) - n_parsed
    if 2 * n_parsed >= len(tags) and n_parsed - n_outside >= n_others:
        return "prefixed"
    if 2 * n_outside >= len(tags):
        return "prefixed" if n_parsed > n_outside or n_others <= 1 else "inside"
    return "words"


def task_of(style: Style, tags: set[str]) -> Task:
    if style == "words":
        return "pos"
    if _outside(tags) in tags:
        return "ner"
    labels = {parsed[1].upper() for parsed in map(parse, tags) if parsed}
    return "cws" if labels <= _SEGMENT_LABELS else "ner"


def are_surely_tagged(tokens: Sequence[str], tags: Sequence[str]) -> bool:
    """Names with their codes, such as "Austin TX", look like tagged words too.

    But they have neither a usual tag for a noun, a verb or an entity, nor punctuation as a token.
    """
    kinds = set(tags)
    is_usual = kinds <= UNIVERSAL or any(_NOUN_OR_VERB.fullmatch(t) or has_role(t) for t in kinds)
    return is_usual or not all(any(map(str.isalnum, token)) for token in tokens)


def has_role(tag: str) -> bool:
    return (parse(tag) or ("", ""))[1] != ""


def _outside(tags: set[str]) -> str:
    """A zero or a dash can only stand for O beside tags such as B-LOC."""
    candidates = _OUTSIDES if any(map(has_role, tags)) else _OUTSIDES[:2]
    return next((tag for tag in candidates if tag in tags), OUTSIDE)
