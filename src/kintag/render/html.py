"""Highlighted text as HTML: a fragment for notebooks, and pages that need no other file."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import Protocol

from kintag.render.marks import HUES, Mark, around, colour_index, colour_of, stretches

_UNNAMED = "WORD"  # every span of a segmentation has this label, so it is not shown
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_STYLE = """
:root{color-scheme:light dark;--faint:#8883;--dim:#777}
body{font:16px/1.5 system-ui,sans-serif;max-width:62rem;margin:2rem auto;padding:0 1rem}
h1{font-size:1.4rem;overflow-wrap:anywhere}h2{font-size:1.1rem;margin:2.2rem 0 .4rem}
article{padding:.6rem 0;border-top:1px solid var(--faint)}
table{border-collapse:collapse;font-variant-numeric:tabular-nums}
th,td{padding:.25rem .7rem;text-align:right;border-bottom:1px solid var(--faint)}
th:first-child,td:first-child,.left{text-align:left}
p{margin:.3rem 0 .8rem}.dim{color:var(--dim)}.wide{overflow-x:auto}
"""


class Cited(Mark, Protocol):
    @property
    def id(self) -> int: ...
    @property
    def text(self) -> str: ...
    @property
    def kind(self) -> str: ...
    @property
    def weight(self) -> float: ...


class Answer(Mark, Protocol):
    @property
    def text(self) -> str: ...
    @property
    def score(self) -> float | None: ...
    @property
    def evidence(self) -> Sequence[Cited] | None: ...


class Tagged(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def spans(self) -> Sequence[Answer] | None: ...


def document(tagged: Tagged) -> str:
    """The text with its spans, and any evidence beneath. It brings its own styles."""
    spans = tagged.spans or []
    cited = "".join(_evidence(span) for span in spans if span.evidence)
    return highlight(tagged.text, spans) + cited


def highlight(text: str, spans: Sequence[Answer]) -> str:
    scores = {(span.start, span.end, span.label): span.score for span in spans}
    parts, start = [], 0
    for stretch, label in stretches(text, spans):
        end = start + len(stretch)
        parts.append(mark(stretch, label, scores[start, end, label]) if label else escape(stretch))
        start = end
    style = "white-space:pre-wrap;overflow-wrap:anywhere;line-height:2"
    return f'<div dir="auto" style="{style}">{"".join(parts)}</div>'


def mark(stretch: str, label: str, score: float | None = None) -> str:
    hue, shade = HUES[colour_of(label)], colour_index(label, 2 * len(HUES)) // len(HUES)
    style = f"background:hsl({hue + 20 * shade} 80% {87 - 7 * shade}%);color:#111"
    title = "" if score is None else f' title="confidence {score:.2f}"'
    small = "font-weight:600;margin-left:.35em;user-select:none"
    name = f'<small style="{small}"><bdi>{escape(label)}</bdi></small>'
    return (
        f'<mark style="{style};padding:.15em .3em;margin:0 .1em;border-radius:.3em"{title}>'
        f"<bdi>{escape(stretch)}</bdi>{name * (label != _UNNAMED)}</mark>"
    )


def page(title: str, body: Iterable[str]) -> Iterator[str]:
    yield (
        '<!doctype html>\n<html><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width,initial-scale=1">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style></head>\n"
        f"<body><h1>{escape(title)}</h1>\n"
    )
    yield from body
    yield "</body></html>\n"


def page_of_documents(documents: Iterable[Tagged], *, title: str) -> Iterator[str]:
    return page(title, (f"<article>{document(own)}</article>\n" for own in documents))


def _evidence(span: Answer) -> str:
    rows = []
    for item in span.evidence or ():
        before, after = around(item.text, item.start, item.end)
        found = mark(item.text[item.start : item.end], item.label)
        origin = f"{escape(item.kind)} {item.id}, weight {item.weight:.2f}"
        rows.append(f"<li>{escape(before)}{found}{escape(after)} <small>({origin})</small></li>")
    score = "" if span.score is None else f" {span.score:.2f}"
    return (
        f'<details style="font-size:.9em;line-height:2"><summary>{mark(span.text, span.label)}'
        f'{score}</summary><ul style="margin:0">{"".join(rows)}</ul></details>'
    )
