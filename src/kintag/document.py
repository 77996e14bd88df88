"""A text with its tokens and spans. Offsets count code points of the text as given."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields, replace
from itertools import repeat
from typing import Any, Literal, TypeVar

import numpy as np

from kintag.arrays import IntArray
from kintag.render import html

OUTSIDE = "O"  # the label of text that is in no entity
WORD = "WORD"  # the one label of segmentation

# What set a span, if not the model: a correction of its sentence or of a similar one, or a term.
Source = Literal["correction", "similar", "term"]
EvidenceKind = Literal["example", "correction", "term"]


@dataclass(frozen=True, slots=True)
class Evidence:
    """A mention in a stored example, a correction or a term, that resembles a span."""

    id: int  # of the example, correction or term
    text: str  # the whole example; `start` and `end` index it
    start: int
    end: int
    label: str
    weight: float  # its share of the span's neighbour weight
    voted: bool  # False if it is only similar, and had no say in the answer
    kind: EvidenceKind = "example"


@dataclass(frozen=True, slots=True)
class Span:
    start: int
    end: int
    label: str
    text: str
    score: float | None = None
    evidence: list[Evidence] | None = field(default=None, hash=False)
    source: Source | None = None
    source_id: int | None = None  # of the correction or the term

    def to_dict(self) -> dict[str, Any]:
        record: dict[str, Any] = {
            "start": self.start,
            "end": self.end,
            "label": self.label,
            "text": self.text,
        }
        if self.score is not None:
            record["score"] = self.score
        if self.source is not None:
            record |= {"source": self.source, "source_id": self.source_id}
        if self.evidence is not None:
            record["evidence"] = [
                {name: getattr(item, name) for name in item.__slots__} for item in self.evidence
            ]
        return record


@dataclass(frozen=True, slots=True)
class Discontinuous(Span):
    """An annotation in several fragments, which `text` joins with spaces. No model gives one."""

    fragments: tuple[tuple[int, int], ...] = ()

    @classmethod
    def of(cls, text: str, fragments: Sequence[tuple[int, int]], label: str) -> "Discontinuous":
        joined = " ".join(text[start:end] for start, end in fragments)
        return cls(fragments[0][0], fragments[-1][1], label, joined, fragments=tuple(fragments))

    def to_dict(self) -> dict[str, Any]:
        fragments = [list(fragment) for fragment in self.fragments]
        return {"fragments": fragments, "label": self.label, "text": self.text}


@dataclass(frozen=True, slots=True)
class Token:
    start: int
    end: int
    text: str
    label: str | None  # of the span that covers it


@dataclass(frozen=True, slots=True)
class Document:
    """A text that is unlabelled (`spans` is None), partly labelled or complete."""

    text: str
    spans: Sequence[Span] | None = None  # ordered by start
    offsets: IntArray | None = field(default=None, compare=False, repr=False)  # (tokens, 2)
    presplit: bool = False  # the offsets came with the input
    partial: bool = False  # only `spans` and `outside` are known
    outside: tuple[tuple[int, int], ...] = ()  # stretches known to hold no entity
    extra: Mapping[str, Any] = field(default_factory=dict)  # other keys of its JSON line
    line: int | None = field(default=None, compare=False)  # where it starts in its file
    annotated: frozenset[str] = field(default=frozenset(), compare=False)  # by its source
    discontinuous: tuple[Discontinuous, ...] = ()  # scored, but not learned

    @property
    def given_offsets(self) -> IntArray | None:
        return self.offsets if self.presplit else None

    @property
    def tokens(self) -> list[Token]:
        if self.offsets is None:
            return []
        labels: list[str | None] = [None] * len(self.offsets)
        spans = self.spans or []
        for span, (first, stop) in zip(spans, token_ranges(self.offsets, spans), strict=True):
            labels[first:stop] = [span.label] * (stop - first)
        return [
            Token(start, end, self.text[start:end], label)
            for (start, end), label in zip(self.offsets.tolist(), labels, strict=True)
        ]

    def to_dict(self) -> dict[str, Any]:
        """The document as a line of the native format."""
        record: dict[str, Any] = {"text": self.text}
        if self.spans is not None:
            record["spans"] = [span.to_dict() for span in self.spans]
        if self.discontinuous:
            record["discontinuous"] = [span.to_dict() for span in self.discontinuous]
        if self.given_offsets is not None:
            record["tokens"] = self.given_offsets.tolist()
        if self.partial:
            record["partial"] = True
        if self.outside:
            record["outside"] = [list(stretch) for stretch in self.outside]
        return record | dict(self.extra)

    def relabelled(self, rename: Callable[[str], str]) -> "Document":
        spans = self.spans and [replace(span, label=rename(span.label)) for span in self.spans]
        broken = tuple(replace(span, label=rename(span.label)) for span in self.discontinuous)
        annotated = frozenset(map(rename, self.annotated))
        return replace(self, spans=spans, annotated=annotated, discontinuous=broken)

    def _repr_html_(self) -> str:
        return html.document(self)


_Record = TypeVar("_Record", Span, Document)


def many(kind: type[_Record], n: int, **columns: Iterable[Any]) -> list[_Record]:
    """`n` objects from their fields' values. A frozen class's own __init__ takes twice as long."""
    made = list(map(object.__new__, repeat(kind, n)))
    for own in fields(kind):
        values = columns[own.name] if own.default is MISSING else columns.get(own.name)
        setter = getattr(kind, own.name).__set__
        deque(map(setter, made, repeat(own.default) if values is None else values), maxlen=0)
    return made


def labels_in(documents: Iterable[Document]) -> list[str]:
    """In the order of their first use."""
    return list(dict.fromkeys(s.label for document in documents for s in document.spans or ()))


def as_offsets(pairs: Sequence[Sequence[int]]) -> IntArray:
    return np.array(pairs, dtype=np.int32).reshape(-1, 2)


def span_offsets(spans: Iterable[Span]) -> IntArray:
    return as_offsets([(span.start, span.end) for span in spans])


def token_ranges(offsets: IntArray, spans: Iterable[Span]) -> list[tuple[int, int]]:
    """For each span, the first token that it touches and the one after its last."""
    edges = span_offsets(spans)
    firsts = np.searchsorted(offsets[:, 1], edges[:, 0], side="right")
    stops = np.searchsorted(offsets[:, 0], edges[:, 1], side="left")
    return list(zip(firsts.tolist(), stops.tolist(), strict=True))
