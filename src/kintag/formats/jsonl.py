"""The native format: one JSON object a line, with `text` and `spans`."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, get_args

from kintag.document import OUTSIDE, WORD, Document, Evidence, Source, Span, as_offsets
from kintag.errors import InputError
from kintag.formats.corpus import Remarks, Stream
from kintag.formats.source import Line
from kintag.render.marks import stretches
from kintag.settings import Reading, Task
from kintag.text.flat import flatten, ranges_of
from kintag.text.splitter import characters

_OWN_KEYS = ("text", "spans", "tokens", "partial", "outside")
# JSON allows these raw, but some readers break lines at them and terminals obey others.
_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029)}


def read(source: str, lines: Iterator[Line], reading: Reading) -> Stream:
    remarks = Remarks()

    def documents() -> Iterator[Document]:
        for number, line in lines:
            if not line.strip():
                continue
            if line.lstrip()[0] == "[":
                problem = (
                    "This is a JSON array. Write its objects one a line, without the brackets."
                )
                raise InputError(source, number, problem)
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
    spans: list[Span] | None = [] if partial else None
    if record.get("spans") is not None:
        listed = (_span(item, text, line, remarks) for item in _list(record, "spans"))
        unique = {(span.start, span.end, span.label): span for span in listed}
        spans = [unique[key] for key in sorted(unique)]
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


def _is_whole(value: object) -> bool:
    """Data frames write 8 as 8.0."""
    return type(value) is int or (type(value) is float and value.is_integer())


def _stretch(pair: object, text: str, name: str) -> tuple[int, int]:
    if not (isinstance(pair, list) and len(pair) == 2 and all(map(_is_whole, pair))):
        raise ValueError(f"A {name} needs a whole-number start and end, not {str(pair)[:60]}.")
    start, end = map(int, pair)
    if not 0 <= start < end <= len(text):
        raise ValueError(
            f"The {name} {start}-{end} is empty or outside the text, which has {len(text)} "
            "characters. Offsets count code points, and the end is exclusive."
        )
    return start, end


def _span(item: object, text: str, line: int | None, remarks: Remarks) -> Span:
    if not isinstance(item, dict) or not isinstance(label := item.get("label"), str):
        raise ValueError('A span is an object such as {"start": 0, "end": 4, "label": "SITE"}.')
    if not (label := label.strip()):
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
    score = item["score"] if type(item.get("score")) in (int, float) else None
    evidence = None
    if item.get("evidence") is not None:
        try:
            evidence = [Evidence(**reason) for reason in _list(item, "evidence")]
        except TypeError as error:
            raise ValueError(
                'A span\'s "evidence" is not as kintag writes it. Remove it.'
            ) from error
    cited = item.get("source"), item.get("source_id")
    source, source_id = cited if cited[0] in get_args(Source) else (None, None)
    return Span(start, start + len(surface), label, surface, score, evidence, source, source_id)


def check(source: str, document: Document, task: Task, remarks: Remarks) -> None:
    """Refuse a labelled document that makes no sense for its task."""
    spans = flatten(document.spans or [])
    n_inner = len(document.spans or ()) - len(spans)
    remarks.add("spans under a longer one (not learned, but scored)", document.line, n_inner)
    problem = None
    if task == "ner" and any(span.label == OUTSIDE for span in spans):
        problem = "O is not an entity label. Leave text that is no entity without a span."
    elif task == "cws" and any(span.label != WORD for span in spans):
        problem = f"For segmentation, every span is labelled {WORD}."
    elif task != "ner" and not document.partial:
        gaps = "".join(text for text, label in stretches(document.text, spans) if label is None)
        if len(left := characters(gaps)):
            problem = (
                f"For the task {task} every word needs a span, but {gaps[left[0, 0] :][:20]!r} has "
                'none. Add it, or mark the record "partial": true.'
            )
    if document.offsets is not None and len(ranges_of(document, document.offsets)) < len(spans):
        problem = 'A span lies outside all of the "tokens". Add its token.'
    if problem:
        raise InputError(source, document.line, problem)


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
