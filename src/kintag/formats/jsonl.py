"""The native format: one JSON object a line, with `text` and `spans`."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from kintag.document import OUTSIDE, WORD, Document, Span, as_offsets
from kintag.errors import InputError
from kintag.formats.corpus import Remarks, Stream
from kintag.formats.source import Line
from kintag.settings import Reading, Task

_OWN_KEYS = ("text", "spans", "tokens", "partial", "outside")
# JSON allows these raw, but some readers break lines at them and terminals obey others.
_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029)}


def read(source: str, lines: Iterator[Line], reading: Reading) -> Stream:
    remarks = Remarks()

    def documents() -> Iterator[Document]:
        for number, line in lines:
            if not line.strip():
                continue
            try:
                record = json.loads(line)
                if "\\ud" in line or "\\uD" in line:
                    dumps(record).encode()
                yield from_record(record, number, remarks)
            except json.JSONDecodeError as error:
                problem = f"Not valid JSON at column {error.colno}: {error.msg}."
                raise InputError(source, number, f"{problem} Write one object a line.") from error
            except UnicodeError as error:
                problem = "A string holds half of a surrogate pair. Restore or remove it."
                raise InputError(source, number, problem) from error
            except RecursionError as error:
                raise InputError(source, number, "The JSON is nested too deeply.") from error
            except ValueError as error:
                raise InputError(source, number, str(error)) from error

    return Stream(
        source=source, format="jsonl", documents=documents(), task=reading.task, remarks=remarks
    )


def from_record(record: object, line: int | None, remarks: Remarks) -> Document:
    """Check a parsed line and build its document. Raises ValueError with the fix."""
    if not isinstance(record, dict) or not isinstance(text := record.get("text"), str):
        raise ValueError('Each line needs a JSON object with a string under "text".')
    partial = record.get("partial", False)
    if not isinstance(partial, bool):
        raise ValueError('"partial" must be true or false.')
    spans = None
    if record.get("spans") is not None:
        unique = {_span(item, text, line, remarks): None for item in _list(record, "spans")}
        spans = sorted(unique, key=lambda span: (span.start, span.end))
    offsets = None
    if record.get("tokens") is not None:
        tokens = [_stretch(item, text, "token") for item in _list(record, "tokens")]
        if any(before[1] > after[0] for before, after in pairwise(tokens)):
            raise ValueError('"tokens" must be in order and must not overlap.')
        offsets = as_offsets(tokens)
    outside = tuple(_stretch(item, text, "stretch") for item in _list(record, "outside"))
    extra = {key: value for key, value in record.items() if key not in _OWN_KEYS}
    return Document(text, spans, offsets, offsets is not None, partial, outside, extra, line)


def _list(record: dict[str, Any], key: str) -> list[Any]:
    items = record.get(key, [])
    if not isinstance(items, list):
        raise ValueError(f'"{key}" must be a list.')
    return items


def _stretch(pair: object, text: str, name: str) -> tuple[int, int]:
    if not (isinstance(pair, list) and len(pair) == 2 and all(type(n) is int for n in pair)):
        raise ValueError(f"A {name} needs a whole-number start and end, not {str(pair)[:60]}.")
    start, end = pair
    if not 0 <= start < end <= len(text):
        raise ValueError(
            f"The {name} {start}-{end} is empty or outside the text, which has {len(text)} "
            "characters. Offsets count code points, and the end is exclusive."
        )
    return start, end


def _span(item: object, text: str, line: int | None, remarks: Remarks) -> Span:
    if not isinstance(item, dict) or not isinstance(label := item.get("label"), str):
        raise ValueError('A span is an object such as {"start": 0, "end": 4, "label": "SITE"}.')
    if not label.strip():
        raise ValueError("A span's label is empty.")
    start, end = _stretch([item.get("start"), item.get("end")], text, "span")
    surface = text[start:end]
    if item.get("text", surface) != surface:
        raise ValueError(
            f"The span {start}-{end} covers {surface[:60]!r}, but its text is {item['text']!r:.60}."
            " Offsets count code points, and the end is exclusive."
        )
    if (trimmed := surface.strip()) and trimmed != surface:
        remarks.add("spans trimmed of surrounding spaces", line)
        start, surface = start + surface.index(trimmed), trimmed
    score = item.get("score")
    return Span(
        start, start + len(surface), label, surface, score if isinstance(score, float) else None
    )


def task_of(documents: Sequence[Document]) -> Task:
    """Words and parts of speech cover all of a text; entities leave some out."""
    labels = {span.label for document in documents for span in document.spans or ()}
    if labels == {WORD}:
        return "cws"
    complete = [doc for doc in documents if doc.spans is not None and not doc.partial]
    spans = [span for document in complete for span in document.spans or ()]
    n_covered = sum(len("".join(span.text.split())) for span in spans)
    n_visible = sum(len("".join(document.text.split())) for document in complete)
    n_phrases = sum(" " in span.text for span in spans)
    are_words = n_covered >= 0.99 * n_visible and n_phrases <= 0.01 * len(spans)
    return "pos" if are_words and len(spans) > len(complete) and labels != {OUTSIDE} else "ner"


def dumps(record: object) -> str:
    line = json.dumps(record, ensure_ascii=False)
    return line if line.isprintable() else line.translate(_ESCAPES)


def write(documents: Iterable[Document]) -> Iterator[str]:
    return (dumps(document.to_dict()) + "\n" for document in documents)
