"""doccano's JSON lines. Offsets count UTF-16 units, and an empty label may be an unopened text."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from kintag.document import Document, span_offsets
from kintag.formats.corpus import Stream
from kintag.formats.counting import Counting
from kintag.formats.marks import Mark, Marked, read_marked
from kintag.formats.records import (
    Fields,
    Record,
    dumps,
    each,
    label_of,
    list_of,
    others,
    text_of,
    whole_numbers,
)
from kintag.formats.remarks import UNREVIEWED, Remarks
from kintag.settings import Reading

SPAN_KEYS = ("entities", "label", "labels")
# doccano keeps other keys as a text's metadata, so these two outlast an import.
_REVIEWED, _SPAN_TEXTS = "reviewed", "span_texts"
_OWN_KEYS = ("text", *SPAN_KEYS, "relations", _REVIEWED, _SPAN_TEXTS)
_USUAL = Counting(utf16=True)


def read(source: str, records: Iterable[Record], reading: Reading) -> Stream:
    remarks = Remarks()

    def parse(record: Fields, line: int) -> Marked:
        text = text_of(record, "text", "data")
        extra = others(record, [*_OWN_KEYS, *["data"] * (record.get("text") is None)])
        if reading.texts_only:
            return Marked(text, None, line, extra)
        listed = [list_of(record, key) for key in SPAN_KEYS if record.get(key) is not None]
        # Beside the spans, a label may list the whole text's categories.
        items = next((own for own in listed if own and not isinstance(own[0], str)), [])
        marks = _with_texts(text, list(map(_mark, items or chain(*listed))), record)
        remarks.add("relations, left out", line, len(list_of(record, "relations")))
        is_known = marks or record.get(_REVIEWED) is True or (listed and reading.true_negatives)
        remarks.add(UNREVIEWED, line, bool(listed) and not is_known)
        return Marked(text, marks if is_known else None, line, extra)

    texts = list(each(source, records, parse))
    return read_marked(source, "doccano", texts, reading, remarks, usual=_USUAL)


def _mark(item: object) -> Mark:
    if isinstance(item, dict) and "start_offset" in item:
        item = [item["start_offset"], item.get("end_offset"), item.get("label")]
    if not isinstance(item, list | tuple) or len(item) != 3:
        raise ValueError(
            f'A doccano span is [0, 4, "SITE"], or an object with "start_offset", "end_offset" '
            f'and "label", not {str(item)[:60]}.'
        )
    return Mark([whole_numbers(item[:2], "span")], label_of(item[2]))


def _with_texts(text: str, marks: list[Mark], record: Fields) -> list[Mark]:
    """The spans' texts, unless someone has changed the spans since they were written."""
    recorded = record.get(_SPAN_TEXTS)
    if isinstance(recorded, list) and len(recorded) == len(marks):
        edges = _USUAL.read(text, [n for mark in marks for n in mark.fragments[0]]) or []
        if [text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)] == recorded:
            return [mark._replace(text=own) for mark, own in zip(marks, recorded, strict=True)]
    return marks


def write(documents: Iterable[Document], *, predicted: bool) -> Iterator[str]:
    for document in documents:
        text, spans = document.text, document.spans or []
        edges = _USUAL.write(text, span_offsets(spans).ravel().tolist())
        triples = [[*edges[2 * i : 2 * i + 2], span.label] for i, span in enumerate(spans)]
        record: dict[str, Any] = {"text": text, "label": triples}
        if document.spans == [] and not predicted:
            record[_REVIEWED] = True
        if spans and ("\r\n" in text or _USUAL.changes(text)):
            record[_SPAN_TEXTS] = [span.text for span in spans]
        yield dumps(record | others(document.extra, _OWN_KEYS)) + "\n"
