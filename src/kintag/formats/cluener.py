"""CLUENER's JSON lines: {type: {mention: [[start, last]]}}, whose ends are inclusive."""

from collections.abc import Iterable, Iterator

from kintag.document import Document
from kintag.formats.corpus import Stream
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
from kintag.formats.remarks import Remarks
from kintag.settings import Reading

_OWN_KEYS = ("text", "label")


def read(source: str, records: Iterable[Record], reading: Reading) -> Stream:
    return read_marked(source, "cluener", list(each(source, records, _parse)), reading, Remarks())


def _parse(record: Fields, line: int) -> Marked:
    text, labels, extra = text_of(record, "text"), record.get("label"), others(record, _OWN_KEYS)
    if labels is None:
        return Marked(text, None, line, extra)
    if not isinstance(labels, dict) or not all(isinstance(own, dict) for own in labels.values()):
        raise ValueError('In CLUENER, "label" is such as {"SITE": {"Elm": [[0, 2]]}}.')
    marks = []
    for label, mentions in labels.items():
        for mention in mentions:
            places = [whole_numbers(pair, "span") for pair in list_of(mentions, mention)]
            marks += [Mark([(start, last + 1)], label_of(label), mention) for start, last in places]
    return Marked(text, marks, line, extra)


def write(documents: Iterable[Document]) -> Iterator[str]:
    for document in documents:
        labels: dict[str, dict[str, list[list[int]]]] = {}
        for span in document.spans or ():
            places = labels.setdefault(span.label, {}).setdefault(span.text, [])
            places.append([span.start, span.end - 1])
        record = {"text": document.text} | ({} if document.spans is None else {"label": labels})
        yield dumps(record | others(document.extra, _OWN_KEYS)) + "\n"
