"""Parquet and Arrow files, and Hugging Face datasets. Their schemas name the tags' ids."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from kintag.document import Document
from kintag.errors import InputError, KintagError, Place, needs_extra
from kintag.formats import hf
from kintag.formats.corpus import Stream
from kintag.formats.dialects import read_records
from kintag.formats.records import Record
from kintag.formats.source import Source
from kintag.settings import Reading

SUFFIXES = (".parquet", ".arrow")
_METADATA = b"huggingface"


def read(source: Source, reading: Reading) -> Stream:
    with needs_extra("parquet"):
        import pyarrow
        from pyarrow import parquet
    try:
        with source.path.open("rb") as file:  # pyarrow would take some names for addresses
            if source.suffix == ".arrow":
                table = pyarrow.ipc.open_stream(file).read_all()
            else:
                table = parquet.ParquetFile(file).read()
        table.validate(full=True)
        features = json.loads((table.schema.metadata or {}).get(_METADATA, "{}"))
        rows = _plain(table).to_pylist()
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        problem = f"This can't be read as Parquet or Arrow: {error}"
        raise InputError(source.name, None, problem) from error
    names = _names(_inner(_inner(features, "info"), "features"))
    stream = read_records(source.name, _numbered(rows), reading, names)
    stream.format = "parquet"
    return stream


def read_rows(rows: Any, reading: Reading) -> Stream:
    """A `datasets.Dataset`, or any other iterable of records or documents."""
    if isinstance(rows, Mapping) or not isinstance(rows, Iterable):
        raise KintagError(
            f"Give a path, a dataset or a list of records, not {type(rows).__name__}. "
            'Of a DatasetDict, choose a split, as in data["train"].'
        )
    names: hf.Names = {}
    if features := getattr(rows, "features", None):
        rows, names = rows.with_format(None), _names(features.to_dict())  # type: ignore[attr-defined]
    records = (row.to_dict() if isinstance(row, Document) else row for row in rows)
    return read_records("<dataset>", _numbered(records), reading, names)


def table_of(rows: Iterable[Mapping[str, Any]]) -> Any:
    """An Arrow table whose tags are ids, named in its schema. -1 is a tag that is not known."""
    with needs_extra("parquet"):
        import pyarrow
    rows = list(rows)
    strings = pyarrow.list_(pyarrow.string())
    columns, features = {"tokens": pyarrow.array([row["tokens"] for row in rows], strings)}, {}
    for key in dict.fromkeys(key for row in rows for key in row if key != "tokens"):
        values = [row.get(key) for row in rows]
        if key in hf.TAG_KEYS.values():
            tags = {tag for own in values for tag in own or () if tag is not None}
            names = sorted(tags, key=lambda tag: (tag != "O", tag[2:], tag))
            ids = {name: i for i, name in enumerate(names)}
            values = [own and [ids.get(tag, -1) for tag in own] for own in values]
            columns[key] = pyarrow.array(values, pyarrow.list_(pyarrow.int64()))
            features[key] = {
                "feature": {"names": names, "_type": "ClassLabel"},
                "_type": "Sequence",
            }
        elif (kinds := set(map(type, values)) - {type(None)}) in ({str}, {bool}, {float}) or (
            kinds == {int} and all(abs(value or 0) < 1 << 63 for value in values)
        ):
            columns[key] = pyarrow.array(values)
        else:  # a column has one type
            columns[key] = pyarrow.array([v if v is None else json.dumps(v) for v in values])
    metadata = {_METADATA: json.dumps({"info": {"features": features}})}
    return pyarrow.table(columns, metadata=metadata)


def write(rows: Iterable[Mapping[str, Any]], path: Path) -> None:
    table = table_of(rows)
    from pyarrow import parquet

    with path.open("wb") as file:
        parquet.write_table(table, file)


def _plain(table: Any) -> Any:
    """Without the columns that JSON can't hold."""
    unfit = ("binary", "time", "date", "duration", "decimal", "interval", "extension", "map<")
    kinds = [str(own.type).replace("text", "") for own in table.schema]
    return table.select([i for i, kind in enumerate(kinds) if not any(u in kind for u in unfit)])


def _inner(value: object, key: str) -> object:
    return value.get(key) if isinstance(value, dict) else None


def _names(features: object) -> hf.Names:
    found = {}
    for key, feature in features.items() if isinstance(features, dict) else ():
        item = feature[0] if isinstance(feature, list) and feature else _inner(feature, "feature")
        if isinstance(names := _inner(item, "names"), list):
            found[key] = list(map(str, names))
    return found


def _numbered(rows: Iterable[object]) -> Iterator[Record]:
    for number, row in enumerate(rows, 1):
        place = Place.named(number, f"row {number}")
        if not isinstance(row, dict):
            problem = f"A row must be a dict or a Document, not {type(row).__name__}."
            raise InputError("<dataset>", place, problem)
        yield place, {str(key): value for key, value in row.items()}
