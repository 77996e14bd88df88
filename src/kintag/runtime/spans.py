"""Millions of spans in a tenth of the memory that they would take as objects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from kintag.arrays import Array
from kintag.document import Evidence, Span

# `kind` and `mention` number the distinct values of the other fields. Without evidence, `n` is -1.
_SPAN = np.dtype(
    [("start", "i4"), ("end", "i4"), ("kind", "i4"), ("score", "u2"), ("first", "i4"), ("n", "i4")]
)
_EVIDENCE = np.dtype([("mention", "i4"), ("weight", "u2")])
_SCALE = 10_000  # scores and weights have four decimals
_BLOCK = 4096  # spans unpacked at once


@dataclass(frozen=True, eq=False, repr=False)
class PackedSpans(Sequence[Span]):
    """Reads like a list, and makes each span when it is asked for."""

    text: str
    rows: Array  # of _SPAN
    kinds: list[tuple[Any, ...]]
    evidence: Array  # of _EVIDENCE
    mentions: list[tuple[Any, ...]]

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, which: int) -> Span: ...
    @overload
    def __getitem__(self, which: slice) -> list[Span]: ...
    def __getitem__(self, which: int | slice) -> Span | list[Span]:
        rows = self.rows[which].tolist()
        return [self._span(*row) for row in rows] if isinstance(which, slice) else self._span(*rows)

    def __iter__(self) -> Iterator[Span]:
        for start in range(0, len(self), _BLOCK):
            yield from self[start : start + _BLOCK]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, list | PackedSpans):
            return NotImplemented
        return len(self) == len(other) and all(a == b for a, b in zip(self, other, strict=True))

    def __repr__(self) -> str:
        return f"<{len(self):,} spans>"

    def _span(self, start: int, end: int, kind: int, score: int, first: int, n: int) -> Span:
        label, source, source_id = self.kinds[kind]
        reasons = None
        if n >= 0:
            reasons = [self._reason(*row) for row in self.evidence[first : first + n].tolist()]
        text = self.text[start:end]
        return Span(start, end, label, text, score / _SCALE, reasons, source, source_id)

    def _reason(self, mention: int, weight: int) -> Evidence:
        id_, text, start, end, label, voted, kind = self.mentions[mention]
        return Evidence(id_, text, start, end, label, weight / _SCALE, voted, kind)


class Packer:
    """Turns a tagger's spans into rows, which the caller may trim before it keeps them."""

    def __init__(self) -> None:
        self._rows, self._evidence = bytearray(), bytearray()
        self._kinds: dict[tuple[Any, ...], int] = {}
        self._mentions: dict[tuple[Any, ...], int] = {}
        self._texts: dict[str, str] = {}

    def rows(self, spans: Sequence[Span], *, shift: int) -> Array:
        kinds, first = self._kinds, len(self._evidence) // _EVIDENCE.itemsize
        rows, reasons = [], list[tuple[int, int]]()
        for span in spans:
            kind = kinds.setdefault((span.label, span.source, span.source_id), len(kinds))
            score = round((span.score or 0) * _SCALE)
            n = -1 if span.evidence is None else len(span.evidence)
            rows.append(
                (span.start + shift, span.end + shift, kind, score, first + len(reasons), n)
            )
            reasons += map(self._reason, span.evidence or ())
        self._evidence += np.array(reasons, dtype=_EVIDENCE).tobytes()
        return np.array(rows, dtype=_SPAN)

    def keep(self, rows: Array) -> None:
        self._rows += rows.tobytes()

    def kept(self, text: str) -> PackedSpans:
        rows, evidence = np.frombuffer(self._rows, _SPAN), np.frombuffer(self._evidence, _EVIDENCE)
        return PackedSpans(text, rows, [*self._kinds], evidence, [*self._mentions])

    def _reason(self, item: Evidence) -> tuple[int, int]:
        text = self._texts.setdefault(item.text, item.text)
        mention = item.id, text, item.start, item.end, item.label, item.voted, item.kind
        return self._mentions.setdefault(mention, len(self._mentions)), round(item.weight * _SCALE)
