"""Writing documents in any supported format."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from kintag.document import Document
from kintag.errors import InputError, KintagError
from kintag.formats import conll, conllu, jsonl, segmented, text
from kintag.formats.corpus import Remarks
from kintag.formats.rows import rows_of
from kintag.formats.source import STDIN, StrPath
from kintag.settings import Format, Scheme, Task


def serialise(
    documents: Iterable[Document],
    to: Format,
    *,
    source: str,
    task: Task | None,
    remarks: Remarks,
    scheme: Scheme | None = None,
) -> Iterator[str]:
    """The text of each document in a format. `task` is None for unlabelled documents."""
    if to == "jsonl":
        return jsonl.write(documents)
    if to == "text":
        return text.write(documents, remarks)
    if task is not None:
        documents = _complete(documents, source, to)
    if to == "segmented":
        if task not in ("pos", "cws"):
            raise KintagError("The segmented format holds words, and this has none. Use jsonl.")
        return segmented.write(documents)
    rows = rows_of(documents, task, remarks, by_character=to == "conll")
    return (conll.write if to == "conll" else conllu.write)(rows, task, scheme)


def _complete(documents: Iterable[Document], source: str, to: Format) -> Iterator[Document]:
    for document in documents:
        if document.partial or (document.spans is None and document.text.strip()):
            problem = f"This text is not fully labelled, which {to} can't express. Use jsonl."
            raise InputError(source, document.line, problem)
        yield document


@contextmanager
def destination(path: Path | None, *, source: StrPath | None) -> Iterator[TextIO]:
    """Standard output, or a file that is replaced only once all of it has been written."""
    if path is None or str(path) == STDIN:
        yield sys.stdout
        return
    if path.exists() and source and Path(source).exists() and path.samefile(source):
        raise KintagError(f"{path} is the input. Choose another name for the output.")
    if path.exists() and not path.is_file():  # a device or a pipe
        with path.open("w", encoding="utf-8", newline="") as file:
            yield file
        return
    if not path.parent.is_dir():
        raise KintagError(f"The folder {path.parent} does not exist. Create it first.")
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
