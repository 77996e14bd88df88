"""Writing documents in any supported format."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kintag.document import Document
from kintag.errors import InputError, KintagError
from kintag.formats import (
    arrow,
    brat,
    cluener,
    conll,
    conllu,
    docbin,
    doccano,
    hf,
    jsonl,
    labelstudio,
    segmented,
    text,
)
from kintag.formats.output import is_stdout, new_file, new_folder, text_output
from kintag.formats.records import dumps
from kintag.formats.remarks import Remarks
from kintag.formats.rows import rows_of
from kintag.render import html, terminal
from kintag.settings import Scheme, Target, Task

_NOT_TEXT = ("brat", "parquet", "docbin")
_TOOLS = ("doccano", "label-studio", "brat")
_WITH_PARTIAL = ("hf", "parquet", "docbin")
_WITH_UNLABELLED = (*_TOOLS, *_WITH_PARTIAL, "cluener")


@dataclass(frozen=True, kw_only=True)
class Writer:
    to: Target
    source: str  # to name in messages
    task: Task | None  # None for unlabelled documents
    scheme: Scheme | None = None
    predicted: bool = False  # the spans are a model's, for someone to review
    skips_unlabelled: bool = False  # where the format can't hold them, instead of refusing
    remarks: Remarks = field(default_factory=Remarks)

    def save(self, documents: Iterable[Document], path: Path | None) -> None:
        """Without a path, to standard output."""
        if self.to not in _NOT_TEXT:
            with text_output(path) as out:
                parts = self.serialise(documents)
                out.writelines(map(terminal.printable, parts) if out.isatty() else parts)
            return
        if path is None or is_stdout(path):
            kind = "folder" if self.to == "brat" else "file"
            raise KintagError(f"{self.to} can't go to standard output. Name a {kind} with -o.")
        with (new_folder if self.to == "brat" else new_file)(path) as draft:
            if self.to == "brat":
                held = list(self._held(documents))
                brat.write(self.source, held, draft, predicted=self.predicted)
            elif self.to == "parquet":
                arrow.write(self.rows(documents), draft)
            else:
                rows = rows_of(self._held(documents), self.task, self.remarks, self.to)
                docbin.write(rows, self.task, draft)

    def serialise(self, documents: Iterable[Document]) -> Iterator[str]:
        """The text of each document, in a format that is text."""
        to, task = self.to, self.task
        if to == "jsonl":
            return jsonl.write(documents)
        if to == "text":
            return text.write(documents, self.remarks)
        if to == "html":
            return html.page_of_documents(documents, title="Tagged text")
        if to == "hf":
            return (dumps(row) + "\n" for row in self.rows(documents))
        documents = self._held(documents)
        if to == "cluener":
            return cluener.write(documents)
        if to in _TOOLS:
            write = doccano.write if to == "doccano" else labelstudio.write
            return write(documents, predicted=self.predicted)
        if to == "segmented":
            if task not in ("pos", "cws"):
                raise KintagError("The segmented format holds words, and this has none. Use jsonl.")
            return segmented.write(documents)
        rows = rows_of(documents, task, self.remarks, to)
        return (conll.write if to == "conll" else conllu.write)(rows, task, self.scheme)

    def rows(self, documents: Iterable[Document]) -> Iterator[dict[str, Any]]:
        """As Hugging Face's datasets have them."""
        rows = rows_of(self._held(documents), self.task, self.remarks, self.to)
        return hf.rows_for(rows, self.task, self.scheme)

    def _held(self, documents: Iterable[Document]) -> Iterator[Document]:
        """Refuses what the format would misstate, and counts what it can only leave out."""
        to, remarks = self.to, self.remarks
        needs_all = self.task is not None and (
            to not in _WITH_UNLABELLED or (to == "docbin" and self.task == "cws")
        )
        for document in documents:
            is_unlabelled = document.spans is None and bool(document.text.strip())
            if is_unlabelled and needs_all and self.skips_unlabelled:
                remarks.add("texts without labels, left out", document.line)
                continue
            if (document.partial and (needs_all or to not in _WITH_PARTIAL)) or (
                is_unlabelled and needs_all
            ):
                problem = f"This text is not fully labelled, which {to} can't express. Use jsonl."
                raise InputError(self.source, document.line, problem)
            if to != "brat":
                n_broken = len(document.discontinuous)
                remarks.add("discontinuous spans, left out", document.line, n_broken)
            if to in _TOOLS and not document.text.strip():  # doccano refuses an empty text
                remarks.add("blank texts, left out", document.line)
            else:
                yield document
