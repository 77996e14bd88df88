"""Highlighted text and tables for a terminal. Users' text never acts as markup or escapes."""

import re
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from kintag.render.marks import Mark, around, colour_of, stretches

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def labelled(text: str, label: str) -> Text:
    colour = colour_of(label)
    return Text.assemble(
        (f"[{printable(text)}", f"bold {colour}"), (f" {printable(label)}]", colour)
    )


def highlight(text: str, marks: Iterable[Mark]) -> Text:
    parts = stretches(text, marks)
    return Text.assemble(*(labelled(s, label) if label else printable(s) for s, label in parts))


def in_context(text: str, start: int, end: int) -> Text:
    """One mention, bracketed, with a little of the text around it."""
    before, after = around(text, start, end)
    parts = [(before, "dim"), (f"[{text[start:end]}]", "bold"), (after, "dim")]
    return Text.assemble(*((printable(part.replace("\n", " ")), style) for part, style in parts))


def table(header: Sequence[str], rows: Iterable[Sequence[str]], *, n_left: int = 1) -> Table:
    """A borderless table whose first `n_left` columns hold text, and the others numbers."""
    grid = Table(box=None, pad_edge=False)
    for i, name in enumerate(header):
        grid.add_column(name, justify="left" if i < n_left else "right", overflow="fold")
    for row in rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    return grid
