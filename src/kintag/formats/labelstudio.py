"""Label Studio's tasks, as its JSON, JSON-MIN and CSV exports have them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from kintag.document import Document
from kintag.errors import InputError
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

_CONTROL, _OBJECT = "label", "text"  # the names in Label Studio's template for named entities
_FILE = re.compile(r"(?i)/data/(upload|local-files).*|(s3|gs|azure-blob)://.*|\S*/\S+\.txt(\?\S*)?")
_ADDRESS = re.compile(r"(?i)https?://\S+")
_RIVALS = "texts whose annotations differ (the ground truth is read, or else the latest)"


def read(source: str, records: Iterable[Record], reading: Reading) -> Stream:
    remarks = Remarks()
    flat: dict[str, Marked] = {}  # the flat exports repeat a task for each of its annotations

    def parse(record: Fields, line: int) -> tuple[str, Marked]:
        if isinstance(record.get("data"), dict):
            return f"#{len(flat)}", _task(record, line, reading, remarks)
        marked = _flat_task(record, line, reading)
        is_numbered = record.get("annotation_id") is not None and record.get("id") is not None
        key = f"{record['id']} {marked.text}" if is_numbered else f"#{len(flat)}"
        if key in flat:
            remarks.add(_RIVALS, line, _spans(flat[key].marks) != _spans(marked.marks))
            marked = max(marked, flat[key], key=lambda own: str(own.extra.get("updated_at")))
        return key, marked

    for key, marked in each(source, records, parse):
        flat[key] = marked
    if reading.tag_column is not None and not any(own.marks for own in flat.values()):
        raise InputError(source, None, f'No span is from a control called "{reading.tag_column}".')
    return read_marked(source, "label-studio", list(flat.values()), reading, remarks)


def is_region(item: object) -> bool:
    return isinstance(item, dict) and "labels" in item and "start" in item


def _task(record: Fields, line: int, reading: Reading, remarks: Remarks) -> Marked:
    done = _objects(record, "annotations") or _objects(record, "completions")
    done = [own for own in done if not (own.get("was_cancelled") or own.get("skipped"))]
    if not done and (predictions := _objects(record, "predictions")):
        if reading.predictions:
            done = predictions
        else:
            remarks.add("texts with only predictions (read with --predictions)", line)
    done.sort(key=lambda own: (own.get("ground_truth") is True, str(own.get("updated_at") or "")))
    results = [_regions(own, reading) for own in done]
    targets = {str(result.get("to_name")) for own in results for result in own}
    data, key = record["data"], _text_key(record["data"], targets, reading)
    if len(targets) > 1:
        if key not in targets or not reading.text_column:
            raise ValueError("Its spans are in several texts. Choose one with --text-column.")
        results = [[result for result in own if result.get("to_name") == key] for own in results]
    marks = [[mark for r in own for mark in _marks(r["value"], r.get("score"))] for own in results]
    if marks:
        remarks.add(_RIVALS, line, any(_spans(own) != _spans(marks[-1]) for own in marks))
        n_others = len(list_of(done[-1], "result")) - len(results[-1])
        remarks.add("results that are not spans, left out", line, n_others)
    extra = ({"id": record["id"]} if "id" in record else {}) | others(data, [key])
    return _marked(text_of(data, key), marks[-1] if marks else None, line, extra)


def _flat_task(record: Fields, line: int, reading: Reading) -> Marked:
    keys = [k for k, v in record.items() if isinstance(v, list) and v and all(map(is_region, v))]
    wanted = [key for key in keys if reading.tag_column in (None, key)]
    marks = [mark for key in wanted for region in record[key] for mark in _marks(region, None)]
    is_done = marks or record.get("annotation_id") not in (None, "") or reading.true_negatives
    key = _text_key(others(record, ["annotator", "created_at", "updated_at"]), set(), reading)
    extra = others(record, [key, *keys, _CONTROL])
    return _marked(text_of(record, key), marks if is_done else None, line, extra)


def _objects(record: Fields, key: str) -> list[Fields]:
    """An export may give only the ids of its predictions."""
    return [item for item in list_of(record, key) if isinstance(item, dict)]


def _regions(annotation: Fields, reading: Reading) -> list[Fields]:
    results = _objects(annotation, "result")
    results = [own for own in results if reading.tag_column in (None, own.get("from_name"))]
    regions = [own for own in results if is_region(own.get("value"))]
    placed = [
        own for own in results if isinstance(own.get("value"), dict) and "start" in own["value"]
    ]
    if placed and not regions and not reading.texts_only:
        kind = placed[0].get("type")
        raise ValueError(f'Its spans are of the type {kind!r:.40}, and only "labels" can be read.')
    return regions


def _text_key(data: Fields, targets: set[str], reading: Reading) -> str:
    if reading.text_column is not None:
        return str(reading.text_column)
    strings = [key for key, value in data.items() if isinstance(value, str)]
    for keys in ([key for key in strings if key in targets], {_OBJECT} & {*strings}, strings):
        if len(keys) == 1:
            return min(keys)
    if strings:
        raise ValueError(f"Its text may be any of {', '.join(strings)[:200]}. Pass --text-column.")
    return _OBJECT


def _marks(value: Fields, score: object) -> list[Mark]:
    fragments = [whole_numbers((value["start"], value.get("end")), "span")]
    text = value["text"] if isinstance(value.get("text"), str) else None
    chance = score if isinstance(score, float) else None
    return [Mark(fragments, label_of(own), text, None, chance) for own in list_of(value, "labels")]


def _spans(marks: Sequence[Mark] | None) -> set[tuple[Any, ...]]:
    return {(*mark.fragments, mark.label) for mark in marks or ()}


def _marked(text: str, marks: list[Mark] | None, line: int, extra: Fields) -> Marked:
    is_its_own = bool(marks) and all(mark.text and mark.text in text for mark in marks or ())
    if not is_its_own and (_FILE.fullmatch(text[:2000]) or (marks and _ADDRESS.fullmatch(text))):
        raise ValueError(
            f"This task holds a reference to a file, {text[:80]!r}, not its text. Put the text in "
            "its place, or import the texts into Label Studio as JSON."
        )
    return Marked(text, marks, line, extra)


def write(documents: Iterable[Document], *, predicted: bool) -> Iterator[str]:
    """One array, with a task a line."""
    lead = "["
    for document in documents:
        task: dict[str, Any] = {"data": {_OBJECT: document.text} | dict(document.extra)}
        if document.spans is not None:
            results = [
                {
                    "id": f"span{i}",
                    "from_name": _CONTROL,
                    "to_name": _OBJECT,
                    "type": "labels",
                    "value": {"start": s.start, "end": s.end, "text": s.text, "labels": [s.label]},
                }
                | ({} if s.score is None else {"score": s.score})
                for i, s in enumerate(document.spans)
            ]
            if predicted:
                least = min((s.score for s in document.spans if s.score is not None), default=1.0)
                task["predictions"] = [
                    {"model_version": "kintag", "score": least, "result": results}
                ]
            else:
                task["annotations"] = [{"result": results}]
        yield f"{lead}\n{dumps(task)}"
        lead = ","
    yield "[]\n" if lead == "[" else "\n]\n"
