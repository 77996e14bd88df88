"""Hugging Face rows: a list of tokens and a list of tags, which may be the ids of their names."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from kintag.formats import headings
from kintag.formats.corpus import Stream
from kintag.formats.jsonl import OWN_KEYS
from kintag.formats.names import label_names
from kintag.formats.records import Fields, Record, each, others
from kintag.formats.remarks import Remarks
from kintag.formats.rows import Rows
from kintag.formats.tokens import MISSING, Sentence, name_tags, read_tokens
from kintag.settings import Reading, Scheme, Task

Names = Mapping[str, Sequence[str]]  # by column, what its ids stand for
TAG_KEYS: dict[Task, str] = {"ner": "ner_tags", "pos": "pos_tags", "cws": "cws_tags"}
_TOKEN_KEYS = [*headings.TOKEN, "texts?|sentence"]


def token_key(record: Fields, reading: Reading) -> str | None:
    """Of a list of strings, if the record has one by a likely name."""
    keys = [
        key
        for key, value in record.items()
        if isinstance(value, list) and all(isinstance(item, str) for item in value[:1])
    ]
    if reading.text_column is not None:
        return str(reading.text_column) if reading.text_column in keys else None
    return next((keys[i] for i in headings.named(keys, _TOKEN_KEYS)), None)


def read(
    source: str, records: Iterable[Record], reading: Reading, names: Names | None = None
) -> Stream:
    rows = list(records)
    keys = list(dict.fromkeys(chain.from_iterable(record for _, record in rows)))
    tokens = next(filter(None, (token_key(record, reading) for _, record in rows)), "tokens")
    tags = None if reading.texts_only else _tag_key(source, keys, rows, tokens, reading)
    are_ids = False

    def parse(record: Fields, line: int) -> Sentence:
        nonlocal are_ids
        words, given = record.get(tokens), record.get(tags) if tags else None
        if not isinstance(words, list) or set(map(type, words)) - {str}:
            raise ValueError(f'Each row needs a list of strings under "{tokens}".')
        text = record["text"] if isinstance(record.get("text"), str) else None
        extra = {
            key: value
            for key, value in record.items()
            if key not in OWN_KEYS and key != tags and not isinstance(value, list | None)
        }
        if given is None:
            return Sentence(line, words, None, (), extra, text)
        kinds = set(map(type, given)) - {type(None)} if isinstance(given, list) else {object}
        if kinds - {str} and kinds - {int}:
            raise ValueError(f'"{tags}" must be a list of names, or of whole numbers.')
        if len(given) != len(words):
            raise ValueError(f"This row has {len(words)} tokens but {len(given)} tags.")
        are_ids |= int in kinds
        spelled = [MISSING if tag is None else str(tag).strip() for tag in given]
        return Sentence(line, words, spelled, (), extra, text)

    sentences = list(each(source, rows, parse))
    if are_ids:
        name_tags(source, sentences, label_names(reading) or (names or {}).get(tags or ""))
        reading = reading.model_copy(update={"label_names": None})
    return read_tokens(source, "hf", sentences, headings.with_task_of(tags, reading), Remarks())


def _tag_key(
    source: str, keys: Sequence[str], rows: Sequence[Record], tokens: str, reading: Reading
) -> str | None:
    if reading.tag_column is not None:
        return keys[headings.chosen(source, reading.tag_column, keys, range(len(keys)))]
    listed = [k for k in keys if k != tokens and any(isinstance(r.get(k), list) for _, r in rows)]
    found = headings.named(listed, [*headings.label_patterns(reading), ".*_(tags|labels)"])
    return listed[found[0]] if found else None


def rows_for(
    sentences: Iterable[Rows], task: Task | None, scheme: Scheme | None
) -> Iterator[dict[str, Any]]:
    """A tag that is not known is None. The text keeps the spacing, which the tokens lack."""
    for rows in sentences:
        document = rows.document
        record: dict[str, Any] = {"tokens": rows.words}
        if task is not None:
            record[TAG_KEYS[task]] = None if document.spans is None else rows.known(task, scheme)
        scalars = {k: v for k, v in document.extra.items() if not isinstance(v, list)}
        record["text"] = document.text
        yield record | others(scalars, [*record, *TAG_KEYS.values()])
