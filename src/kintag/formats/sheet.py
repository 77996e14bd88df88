"""The rows of a table with a text or a span in each, as the records that other formats read."""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from kintag.errors import InputError
from kintag.formats import headings
from kintag.formats.ends import Placed, ends_of
from kintag.formats.records import Fields, Record, each, loads, whole_numbers
from kintag.formats.roles import Sample
from kintag.formats.tokens import tags_in, words_for
from kintag.settings import Ends, Reading

Row = tuple[int, list[str]]
_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?[0-9]{1,9}+""")
_FLAT_LIST = re.compile(rf"\[(?:[\s,]*+(?:{_ITEM.pattern}))*+[\s,]*+\]")


def records_of(
    source: str, sample: Sample, text: int | None, rows: Iterable[Row], reading: Reading
) -> tuple[Iterable[Record], Reading]:
    """The records, and the options that remain for reading them. `text` is that column."""
    header, width = sample.names, sample.width
    names = [name.strip() for name in header] + [""] * (width - len(header))
    has_labels = not header and (
        sample.are_pairs() or (width == 2 and _are_spans(sample.column(1)))
    )
    if text is None and width > 1 and not has_labels:
        problem = (
            "No header says which column holds the texts. Pass --text-column with its name or "
            "number, or --from text to read whole lines."
        )
        raise InputError(source, 1, problem)
    text = text or 0
    tag = next(iter(headings.named(names, headings.label_patterns(reading))), None)
    if reading.tag_column is not None:
        tag = headings.chosen(source, reading.tag_column, header, range(width))
    elif has_labels:
        tag = 1 - text
    keys = [name or f"column_{i + 1}" for i, name in enumerate(names)]
    firsts = {key: i for i, key in reversed(list(enumerate(keys)))} | {"text": text}
    keys = [key if firsts[key] == i else f"{key}_{i + 1}" for i, key in enumerate(keys)]
    keys[text] = "text"
    cells = ((line, _by_key(source, line, keys, names, row)) for line, row in rows)
    rest = reading.model_copy(update={"format": None, "text_column": None, "tag_column": None})
    is_tokens = text in headings.named(names, headings.TOKEN)
    if tag is None or tag == text or reading.texts_only:
        return each(source, cells, lambda row, line: (line, _unlabelled(row, is_tokens))), rest
    filled = list(cells)
    if offsets := sample.offset_columns():
        mention = [keys[i] for i in headings.named(names, headings.MENTION) if i not in (tag, text)]
        own = [*(keys[i] for i in offsets), keys[tag], *mention[:1]]
        return _spans_by_text(source, filled, own, reading.ends), rest
    return _labelled(source, filled, keys[tag], is_tokens, reading), rest


def _are_spans(cells: Sequence[str]) -> bool:
    return any(cell.startswith("[[") for cell in cells)


def _by_key(
    source: str, line: int, keys: Sequence[str], names: Sequence[str], row: Sequence[str]
) -> dict[str, str]:
    if "".join(row[len(keys) :]).strip():
        problem = (
            f"This row has {len(row)} cells, but the first rows have {len(keys)}. Put a text that "
            "holds the delimiter in double quotes."
        )
        raise InputError(source, line, problem)
    cells = [*row, *[""] * len(keys)]
    triples = zip(keys, names, cells, strict=False)
    return {key: cell for key, name, cell in triples if name or cell or key == "text"}


def _unlabelled(row: Fields, is_tokens: bool) -> dict[str, Any]:
    """A cell can't be the list that these keys stand for."""
    record = {k: v for k, v in row.items() if k not in ("spans", "tokens", "partial", "outside")}
    if is_tokens and row["text"].startswith("["):
        record["tokens"] = list(map(str, _value(record.pop("text"))))
    return record


def _labelled(
    source: str, rows: Sequence[Record], key: str, is_tokens: bool, reading: Reading
) -> list[Record]:
    """A label's cell holds a list of spans or of tags, or tags between spaces, or a category."""
    cells = [row[key].strip() for _, row in rows if row.get(key, "").strip()]
    are_lists = 2 * sum(cell[0] in "[{" for cell in cells) > len(cells)
    n_spelled = sum(len(tags_in(cell)) > 1 for cell in cells)
    n_fitting = sum(
        len(tags := tags_in(row.get(key, ""))) > 1
        and len(words_for(row["text"], len(tags))) == len(tags)
        for _, row in rows
    )
    are_tags = reading.tag_column is not None or 2 * n_fitting > max(n_spelled, len(cells) / 4)

    def parse(row: Fields, line: int) -> Record:
        record = _unlabelled(row, is_tokens)
        if not are_lists and not are_tags:
            return line, record
        record.pop(key, None)
        if not (cell := row.get(key, "").strip()):
            if "text" in record and not are_lists:
                record["tokens"] = record["text"].split()
            return line, record | ({"label": []} if are_lists and "text" in record else {})
        labels = _value(cell) if are_lists else tags_in(cell)
        first = labels[0] if isinstance(labels, list) and labels else None
        if not isinstance(first, str | int):
            is_native = isinstance(first, dict) and "labels" not in first and "start" in first
            return line, record | {"spans" if is_native or key == "spans" else "label": labels}
        text = record.pop("text", "")
        words = record.pop("tokens", None) or words_for(text, len(labels))
        if text and words not in (text.split(), text.split("\2")):
            record["text"] = text  # its spaces are its own, not between tokens
        return line, record | {"tokens": words, "tags": labels}

    return list(each(source, rows, parse))


def _value(cell: str) -> Any:
    """JSON, or a list as Python or NumPy prints it."""
    try:
        return loads(cell)
    except ValueError:
        pass
    try:
        is_flat = _FLAT_LIST.fullmatch(cell)  # NumPy leaves the commas out
        literal = f"[{', '.join(_ITEM.findall(cell))}]" if is_flat else cell
        return loads(json.dumps(ast.literal_eval(literal)))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError) as error:
        raise ValueError(f"{cell[:60]!r} is not a whole list, as JSON writes it.") from error


def _spans_by_text(
    source: str, rows: Sequence[Record], keys: Sequence[str], ends: Ends | None
) -> Iterator[Record]:
    """Rows with the same text are one document. An empty text continues the one above."""
    documents: dict[str, tuple[int, dict[str, Any]]] = {}
    placed: list[tuple[Placed, str]] = []  # each with its label
    text = ""

    def parse(row: Fields, line: int) -> None:
        nonlocal text
        text = row["text"] or text
        start, end, label, *mention = (row.get(key, "").strip() for key in keys)
        others = {k: v for k, v in _unlabelled(row, False).items() if k not in keys}
        documents.setdefault(text, (line, others | {"text": text, "spans": []}))
        if start or end or label:
            edges = whole_numbers((start, end), "span")
            placed.append((Placed(line, text, *edges, "".join(mention)), label))

    list(each(source, rows, parse))
    is_inclusive = (ends or ends_of(source, [span for span, _ in placed])) == "inclusive"
    for (_, whole, start, end, mention), label in placed:
        span = {"start": start, "end": end + is_inclusive, "label": label, "text": mention or None}
        documents[whole][1]["spans"].append(span)
    return iter(documents.values())
