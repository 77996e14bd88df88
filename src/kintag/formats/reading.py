"""Reading any supported file."""

from collections.abc import Callable, Iterator
from itertools import chain, islice

from kintag.errors import InputError
from kintag.formats import conll, conllu, jsonl, segmented, text
from kintag.formats.corpus import Corpus, Stream
from kintag.formats.detect import detect
from kintag.formats.source import Line, StrPath, lines_of, name_of
from kintag.settings import Format, Reading
from kintag.text.forms import unit_of

_READERS: dict[Format, Callable[[str, Iterator[Line], Reading], Stream]] = {
    "text": text.read,
    "jsonl": jsonl.read,
    "conll": conll.read,
    "conllu": conllu.read,
    "segmented": segmented.read,
}
_HEAD = 1000  # lines that decide the format


def stream(
    path: StrPath, reading: Reading, *, labelled: bool = False, or_text: bool = False
) -> Stream:
    """Open a file. Formats with a document a line are read as their documents are asked for."""
    source, lines = name_of(path), lines_of(path, reading.encoding)
    head = list(islice(lines, 0 if reading.format else _HEAD))
    found = reading.format or detect(
        source, [line for _, line in head], labelled=labelled, or_text=or_text
    )
    return _READERS[found](source, chain(head, lines), reading)


def read_corpus(path: StrPath, reading: Reading, *, labelled: bool = False) -> Corpus:
    """Read a whole file. With `labelled`, one without labels for the task is refused."""
    corpus = collect(stream(path, reading, labelled=labelled), reading)
    if labelled:
        corpus.labelled_task()
    return corpus


def collect(opened: Stream, reading: Reading) -> Corpus:
    documents = [d for d in opened.documents if d.text or opened.format != "segmented"]
    task = None
    if any(document.spans is not None for document in documents):
        task = opened.task or jsonl.task_of(documents)
        if reading.task not in (None, task):
            problem = f"Read as {opened.format}, this holds {task} labels, not {reading.task}."
            raise InputError(opened.source, None, problem)
        for document in documents:
            if document.spans is None:
                is_blank = not document.text.strip()
                opened.remarks.add("texts without labels", document.line, not is_blank)
            elif opened.format == "jsonl":
                jsonl.check(opened.source, document, task, opened.remarks)
    spread = documents[:: max(len(documents) // 2000, 1)]
    return Corpus(
        source=opened.source,
        format=opened.format,
        documents=documents,
        task=task,
        unit=unit_of(document.text for document in spread),
        scheme=opened.scheme,
        remarks=opened.remarks,
    )
