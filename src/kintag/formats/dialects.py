"""Telling whose records these are, whether they came as JSON, a table or a dataset."""

from collections.abc import Callable, Iterable
from itertools import chain, islice

from kintag.formats import cluener, doccano, hf, jsonl, labelstudio
from kintag.formats.corpus import Stream
from kintag.formats.records import Fields, Record, each, text_of
from kintag.settings import Format, Reading
from kintag.text.spacing import locate

READERS: dict[Format, Callable[[str, Iterable[Record], Reading], Stream]] = {
    "jsonl": jsonl.read,
    "doccano": doccano.read,
    "label-studio": labelstudio.read,
    "cluener": cluener.read,
    "hf": hf.read,
}
_HEAD = 200  # records that decide, if the labels aren't needed


def read_records(
    source: str, records: Iterable[Record], reading: Reading, names: hf.Names | None = None
) -> Stream:
    records = iter(records)
    dialect = reading.format if reading.format in READERS else None
    if dialect is None:
        head = list(islice(records, _HEAD if reading.texts_only else None))
        records = chain(head, records)
        dialect = _dialect((record for _, record in head), reading)
    if dialect == "hf":
        return hf.read(source, records, reading, names)
    if dialect != "label-studio":
        records = each(source, records, lambda own, line: (line, _renamed(own, dialect, reading)))
    return READERS[dialect](source, records, reading)


def _dialect(records: Iterable[Fields], reading: Reading) -> Format:
    """The first record that tells decides. One with an empty label may be any tool's."""
    fallback: Format = "jsonl"
    for record in records:
        if isinstance(record.get("data"), dict) and not isinstance(record.get("text"), str):
            return "label-studio"
        if _has_tokens(record, reading):
            return "hf"
        if record.get("spans") is not None and reading.tag_column is None:
            return "jsonl"
        if reading.texts_only and "text" in record:
            return "jsonl"  # which passes the other keys through
        keys = doccano.SPAN_KEYS if reading.tag_column is None else [str(reading.tag_column)]
        if any(
            isinstance(own, list) and any(map(labelstudio.is_region, own[:1]))
            for own in record.values()
        ):
            return "label-studio"
        for labels in map(record.get, keys):
            if isinstance(labels, dict) and all(isinstance(own, dict) for own in labels.values()):
                if labels:
                    return "cluener"
                fallback = "cluener"
            first = labels[0] if isinstance(labels, list) and labels else None
            if isinstance(first, list | tuple) or (
                isinstance(first, dict) and "start_offset" in first
            ):
                return "doccano"
            if isinstance(first, dict) and "start" in first:
                return "jsonl"
            if labels == []:
                fallback = "doccano"
    return fallback


def _has_tokens(record: Fields, reading: Reading) -> bool:
    """Beside a text, a list of strings is its tokens only by that name or if they spell it."""
    if not (key := hf.token_key(record, reading)) or not (words := record[key]):
        return False
    if key == "tokens" or not isinstance(text := record.get("text"), str):
        return True
    return record.get("spans") is None and locate(list(map(str, words)), text) is not None


def _renamed(record: Fields, dialect: Format, reading: Reading) -> Fields:
    """With the keys that the options name where the dialect looks for them."""
    if reading.text_column is not None:
        text_of(record, str(reading.text_column))
    wanted = {reading.text_column: "text", reading.tag_column: "label"}
    if dialect == "jsonl":
        wanted[reading.tag_column] = "spans"
    if not (moves := {old: new for old, new in wanted.items() if old in record and old != new}):
        return record
    displaced = [*moves.values(), *doccano.SPAN_KEYS * (reading.tag_column in moves)]
    return {moves.get(k, k): v for k, v in record.items() if k in moves or k not in displaced}
