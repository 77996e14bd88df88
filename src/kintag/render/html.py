"""Highlighted text as an HTML fragment."""

from collections.abc import Iterable
from html import escape

from kintag.render.marks import Mark, colour_index, stretches


def highlight(text: str, marks: Iterable[Mark]) -> str:
    parts = [
        escape(stretch) if label is None else _mark(stretch, label)
        for stretch, label in stretches(text, marks)
    ]
    return f'<div style="white-space:pre-wrap;line-height:2">{"".join(parts)}</div>'


def _mark(stretch: str, label: str) -> str:
    style = f"background:hsl({30 * colour_index(label, 12)} 80% 85%);color:#111"
    return (
        f'<mark style="{style};padding:.15em .3em;margin:0 .1em;border-radius:.3em">'
        f'{escape(stretch)} <small style="font-weight:600">{escape(label)}</small></mark>'
    )
