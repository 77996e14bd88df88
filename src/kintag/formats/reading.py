"""Reading any supported file, folder or dataset."""

import gc
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from kintag.document import Document, labels_in
from kintag.errors import InputError
from kintag.formats import (
    arrow,
    brat,
    conll,
    conllu,
    dialects,
    docbin,
    folders,
    parallel,
    segmented,
    table,
    text,
)
from kintag.formats.checking import check, check_labels, task_of
from kintag.formats.corpus import Corpus, Stream
from kintag.formats.detect import detect
from kintag.formats.names import names_file
from kintag.formats.records import json_records
from kintag.formats.remarks import UNREVIEWED
from kintag.formats.source import STDIN, Source, StrPath
from kintag.settings import Format, Reading
from kintag.text.forms import unit_of

Readable = StrPath | Iterable[Mapping[str, Any] | Document]


def _read_json(source: Source, reading: Reading) -> Stream:
    return dialects.read_records(source.name, json_records(source), reading)


_READERS: dict[Format, Callable[[Source, Reading], Stream]] = {
    **dict.fromkeys(dialects.READERS, _read_json),
    "text": text.read,
    "conll": conll.read,
    "conllu": conllu.read,
    "segmented": segmented.read,
    "csv": table.read,
    "tsv": table.read,
    "parallel": parallel.read,
    "brat": brat.read,
    "parquet": arrow.read,
    "docbin": docbin.read,
}


def stream(given: Readable, reading: Reading, *, or_text: bool = False) -> Stream:
    """Open a file for its texts. Formats with one a line are read as those are asked for."""
    return _open(given, reading.model_copy(update={"texts_only": True}), or_text=or_text)


def read_corpus(given: Readable, reading: Reading, *, labelled: bool = False) -> Corpus:
    """Read a whole file. With `labelled`, one without labels for the task is refused."""
    with _uncollected():
        corpus = collect(_open(given, reading, labelled=labelled), reading)
    if labelled:
        corpus.labelled_task()
    return corpus


@contextmanager
def _uncollected() -> Iterator[None]:
    """Documents have no cycles, and searching them for some takes half of a large file's time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def read_source(source: Source, reading: Reading, **doubts: bool) -> Stream:
    """`doubts` are the options of `detect`."""
    opened = _READERS[reading.format or detect(source, reading, **doubts)](source, reading)
    opened.files = [
        *(opened.files or [source.path] * source.is_file),
        *filter(None, [names_file(reading)]),
    ]
    return opened


def _open(given: Readable, reading: Reading, **doubts: bool) -> Stream:
    if not isinstance(given, str | PathLike):
        return arrow.read_rows(given, reading)
    if given != STDIN and given != "" and Path(given).is_dir():
        return folders.read(Path(given), reading, lambda path, own: _open(path, own, **doubts))
    return read_source(Source(given, reading.encoding), reading, **doubts)


def collect(opened: Stream, reading: Reading) -> Corpus:
    documents, remarks, task = list(opened.documents), opened.remarks, None
    if any(document.spans is not None for document in documents):
        task = opened.task or reading.task or task_of(documents)
        if reading.task not in (None, task):
            problem = f"Read as {opened.format}, this holds {task} labels, not {reading.task}."
            raise InputError(opened.source, None, problem)
        unlabelled = [d.line for d in documents if d.spans is None and d.text.strip()]
        for line in unlabelled if len(unlabelled) > remarks.counts[UNREVIEWED] else ():
            remarks.add("texts without labels", line)
        for document in documents if opened.has_offsets else ():
            if document.spans is not None:
                check(opened.source, document, task, remarks)
        if task == "ner":
            check_labels(labels_in(documents), remarks)
    spread = documents[:: max(len(documents) // 2000, 1)]
    return Corpus(
        source=opened.source,
        format=opened.format,
        documents=documents,
        task=task,
        unit=unit_of(document.text for document in spread),
        scheme=opened.scheme,
        remarks=remarks,
        has_offsets=opened.has_offsets,
        files=opened.files,
    )
