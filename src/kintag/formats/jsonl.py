"""The native format: one JSON object a line, with `text` and `spans`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from json.encoder import encode_basestring as _quoted
from typing import get_args

from kintag.document import Discontinuous, Document, Evidence, Source, Span, as_offsets
from kintag.formats.checking import in_order, trimmed
from kintag.formats.corpus import Stream
from kintag.formats.records import (
    Fields,
    Record,
    dumps,
    each,
    label_of,
    list_of,
    one_line,
    others,
    text_of,
    whole_numbers,
)
from kintag.formats.remarks import Remarks
from kintag.settings import Reading

OWN_KEYS = ("text", "spans", "discontinuous", "tokens", "partial", "outside")
_COUNTING = "Offsets count code points, and the end is exclusive."
_BLOCK = 1000  # spans written at once, so that a long document never needs them all as JSON
_SOURCES = get_args(Source)
_number = lru_cache(maxsize=1 << 14)(dumps)  # scores have four decimals; 0.0 and -0.0 would clash


def read(source: str, records: Iterable[Record], reading: Reading) -> Stream:
    remarks = Remarks()
    documents = each(source, records, lambda record, line: from_record(record, line, remarks))
    return Stream(
        source=source, format="jsonl", documents=documents, remarks=remarks, has_offsets=True
    )


def from_record(record: object, line: int | None, remarks: Remarks) -> Document:
    """Check a parsed line and build its document. Raises ValueError with the fix."""
    if not isinstance(record, dict):
        raise ValueError('Each record needs to be a JSON object with a string under "text".')
    text = text_of(record, "text")
    partial = record.get("partial") or False
    if not isinstance(partial, bool):
        raise ValueError('"partial" must be true or false.')
    spans: list[Span] | None = [] if partial else None
    if record.get("spans") is not None:
        listed = [_span(item, text) for item in list_of(record, "spans")]
        spans = in_order([trimmed(span, line, remarks) for span in listed], line, remarks)
    offsets = None
    if record.get("tokens") is not None:
        tokens = _stretches(record, "tokens", text, "token")
        offsets = as_offsets(tokens)
    outside = tuple(_stretch(item, text, "stretch") for item in list_of(record, "outside"))
    broken = tuple(_discontinuous(item, text) for item in list_of(record, "discontinuous"))
    extra = others(record, OWN_KEYS)
    presplit = offsets is not None
    return Document(
        text, spans, offsets, presplit, partial, outside, extra, line, discontinuous=broken
    )


def _stretch(pair: object, text: str, name: str) -> tuple[int, int]:
    start, end = whole_numbers(pair, name)
    if not 0 <= start < end <= len(text):
        raise ValueError(
            f"The {name} {start}-{end} is empty or outside the text, which has {len(text)} "
            f"characters. {_COUNTING}"
        )
    return start, end


def _stretches(record: Fields, key: str, text: str, name: str) -> list[tuple[int, int]]:
    stretches = [_stretch(item, text, name) for item in list_of(record, key)]
    if any(before[1] > after[0] for before, after in pairwise(stretches)):
        raise ValueError(f'"{key}" must be in order and must not overlap.')
    return stretches


def _discontinuous(item: object, text: str) -> Discontinuous:
    fragments = _stretches(item, "fragments", text, "fragment") if isinstance(item, dict) else []
    if not isinstance(item, dict) or len(fragments) < 2:
        raise ValueError('A discontinuous span has a "label" and two or more "fragments".')
    return Discontinuous.of(text, fragments, label_of(item.get("label")))


def _span(item: object, text: str) -> Span:
    if not isinstance(item, dict) or not isinstance(item.get("label"), str):
        raise ValueError('A span is an object such as {"start": 0, "end": 4, "label": "SITE"}.')
    start, end = _stretch((item.get("start"), item.get("end")), text, "span")
    surface = text[start:end]
    if item.get("text") not in (None, surface):
        raise ValueError(
            f"The span {start}-{end} covers {surface[:60]!r}, but its text is {item['text']!r:.60}."
            f" {_COUNTING}"
        )
    score = item["score"] if type(item.get("score")) in (int, float) else None
    evidence = None
    if item.get("evidence") is not None:
        try:
            evidence = [Evidence(**reason) for reason in list_of(item, "evidence")]
        except TypeError as error:
            raise ValueError(
                'A span\'s "evidence" is not as kintag writes it. Remove it.'
            ) from error
    cited = item.get("source"), item.get("source_id")
    source, source_id = cited if cited[0] in _SOURCES else (None, None)
    return Span(start, end, label_of(item["label"]), surface, score, evidence, source, source_id)


def encoded(document: Document) -> str:
    """As `dumps(document.to_dict())`. A plain tagged text is spelled out, which is quicker."""
    d, parts = document, []
    if d.spans is None or d.presplit or d.partial or d.outside or d.extra or d.discontinuous:
        return dumps(d.to_dict())
    for s in d.spans:
        if s.evidence is not None or s.source is not None or type(s.score) is not float:
            return dumps(d.to_dict())
        parts.append(
            f'{{"start": {s.start}, "end": {s.end}, "label": {_quoted(s.label)}, '
            f'"text": {_quoted(s.text)}, "score": {_number(s.score) if s.score else s.score}}}'
        )
    return one_line(f'{{"text": {_quoted(d.text)}, "spans": [{", ".join(parts)}]}}')


def write(documents: Iterable[Document]) -> Iterator[str]:
    for document in documents:
        if len(spans := document.spans or []) <= _BLOCK:
            yield encoded(document) + "\n"
            continue
        rest = replace(document, spans=None).to_dict()
        yield f'{{"text": {dumps(rest.pop("text"))}, "spans": ['
        for start in range(0, len(spans), _BLOCK):
            block = dumps([span.to_dict() for span in spans[start : start + _BLOCK]])
            yield ", " * bool(start) + block[1:-1]
        yield f"], {dumps(rest)[1:]}\n" if rest else "]}\n"
