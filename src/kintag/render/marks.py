"""What the renderers share: text cut at its spans, and a stable colour for each label."""

import zlib
from collections.abc import Iterable, Iterator
from typing import Protocol

# A terminal's colours, and their hues on a page.
HUES = {"cyan": 185, "green": 130, "yellow": 48, "magenta": 305, "blue": 220, "red": 0}
_SEED = 4977  # with which PER, ORG, LOC and MISC all get different colours
_CONTEXT = 40  # characters shown on either side of a mention


class Mark(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...
    @property
    def label(self) -> str: ...


def stretches(text: str, marks: Iterable[Mark]) -> Iterator[tuple[str, str | None]]:
    """Cut text into (stretch, label or None), skipping a mark that overlaps an earlier one."""
    done = 0
    for mark in marks:
        if mark.start >= done:
            yield text[done : mark.start], None
            yield text[mark.start : mark.end], mark.label
            done = mark.end
    yield text[done:], None


def around(text: str, start: int, end: int) -> tuple[str, str]:
    """A little of the text before a stretch, and after it."""
    before = ("…" if start > _CONTEXT else "") + text[max(start - _CONTEXT, 0) : start]
    return before, text[end : end + _CONTEXT] + ("…" if len(text) > end + _CONTEXT else "")


def colour_index(label: str, n_colours: int = len(HUES)) -> int:
    return zlib.crc32(label.encode(errors="replace"), _SEED) % n_colours


def colour_of(label: str) -> str:
    return [*HUES][colour_index(label)]
