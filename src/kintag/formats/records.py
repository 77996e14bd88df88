"""JSON objects, one a line or in an array, and the checks that every format of records shares."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, TypeVar

from kintag.errors import InputError, Place
from kintag.formats.source import Line, Source
from kintag.limits import DEEPEST_JSON, LONGEST_TEXT

Fields = Mapping[str, Any]
Record = tuple[int, Fields]  # with its line
T = TypeVar("T")

_TOO_DEEP = f"The JSON is nested over the limit of {DEEPEST_JSON} levels."
# Data frames write NaN for a missing value, and hand-made files have tabs in their strings.
_DECODER = json.JSONDecoder(parse_constant=lambda _: None, strict=False)
_SPACE = re.compile(r"\s*")
_BETWEEN = re.compile(r"[\s,]*")
_WHOLE = re.compile(r"-?[0-9]{1,12}(\.0+)?")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ENCODER = json.JSONEncoder(ensure_ascii=False)
# JSON allows these raw, but some readers break lines at them and terminals obey others.
_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029)}


def dumps(record: object) -> str:
    return one_line(_ENCODER.encode(record))


def one_line(encoded: str) -> str:
    """Escape what JSON allows in a string, but a terminal or a line reader would act on."""
    return encoded if encoded.isprintable() else encoded.translate(_ESCAPES)


def loads(text: str) -> Any:
    """Raises ValueError."""
    value, end = _decoded(text, 0)
    if text[end:].strip():
        raise ValueError("There is more after the JSON value.")
    return value


def json_records(source: Source) -> Iterator[Record]:
    """Lines are read as they are asked for. An array, or objects of several lines, all at once."""
    lines = source.lines()
    for number, line in lines:
        if not (text := line.strip()):
            continue
        try:
            record = loads(text.removesuffix(",")) if text[0] == "{" else None
        except ValueError:
            record = None
        if record is None:
            yield from _spread(source.name, chain([(number, line)], lines), number)
            return
        yield number, record


def each(source: str, records: Iterable[Record], parse: Callable[[Fields, int], T]) -> Iterator[T]:
    """`parse` raises ValueError with the fix, and this adds the place."""
    for line, record in records:
        try:
            yield parse(record, line)
        except ValueError as error:
            raise InputError(source, line, str(error)) from error


def text_of(record: Fields, *keys: str) -> str:
    text = next((record[key] for key in keys if isinstance(record.get(key), str)), None)
    if not isinstance(text, str):
        present = ", ".join(f'"{key}"' for key in record if key != keys[0])[:200]
        raise ValueError(
            f'This record has no string under "{keys[0]}"{present and ", only "}{present}.'
        )
    if len(text) > LONGEST_TEXT:
        raise ValueError(f"This text is over the limit of {LONGEST_TEXT:,} characters. Split it.")
    return text


def list_of(record: Fields, key: str) -> list[Any]:
    items = record.get(key)
    if not isinstance(items, list | None):
        raise ValueError(f'"{key}" must be a list.')
    return items or []


def others(record: Fields, own: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in own}


def whole_numbers(pair: object, name: str) -> tuple[int, int]:
    if isinstance(pair, list | tuple) and len(pair) == 2:
        start, end = pair
        if type(start) is type(end) is int:
            return start, end
        # Data frames write 8 as 8.0, and spreadsheets as "8".
        if all(_WHOLE.fullmatch(str(n)) for n in pair):
            return int(float(start)), int(float(end))
    raise ValueError(f"A {name} needs a whole-number start and end, not {str(pair)[:60]}.")


def label_of(label: object) -> str:
    if not isinstance(label, str) or not label.strip():
        raise ValueError(f"A span's label must be a name, not {str(label)[:40]!r}.")
    return label.strip()


def _spread(source: str, lines: Iterator[Line], first: int) -> Iterator[Record]:
    text = "\n".join(line for _, line in lines)
    line, counted, n_records, in_array, shares_lines = first, 0, 0, False, False
    position = _skip(_SPACE, text, 0)
    while position < len(text):
        if text[position] == ("]" if in_array else "["):
            in_array, position = not in_array, _skip(_BETWEEN, text, position + 1)
            continue
        line, counted = line + text.count("\n", counted, position), position
        n_records += 1
        try:
            record, end = _decoded(text, position)
            if not isinstance(record, dict):
                raise ValueError('Each record needs to be a JSON object, as in {"text": "..."}.')
        except json.JSONDecodeError as error:
            where = "" if first + error.lineno - 1 == line else f"line {first + error.lineno - 1}, "
            problem = f"Not valid JSON at {where}column {error.colno}: {error.msg}."
            raise InputError(source, line, problem) from error
        except ValueError as error:
            raise InputError(source, line, str(error)) from error
        position = _skip(_BETWEEN, text, end)
        shares_lines |= text[position : position + 1] == "{" and "\n" not in text[end:position]
        is_counted = in_array and shares_lines
        yield Place.named(n_records, f"record {n_records}") if is_counted else line, record
    if in_array:
        raise InputError(source, line, "The JSON array has no end. The file may be cut short.")


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    return match.end() if (match := pattern.match(text, position)) else position


def _decoded(text: str, start: int) -> tuple[Any, int]:
    try:
        value, end = _DECODER.raw_decode(text, start)
    except RecursionError as error:
        raise ValueError(_TOO_DEEP) from error
    if text.count("[", start, end) + text.count("{", start, end) > DEEPEST_JSON:
        level = [value]
        for _ in range(DEEPEST_JSON):
            parts = (own.values() if isinstance(own, dict) else own for own in level)
            level = [own for own in chain.from_iterable(parts) if isinstance(own, dict | list)]
        if level:
            raise ValueError(_TOO_DEEP)
    if _SURROGATE.search(text, start, end):
        try:
            dumps(value).encode()
        except UnicodeError as error:
            problem = "A string holds half of a surrogate pair. Restore or remove it."
            raise ValueError(problem) from error
    return value, end
