"""What reading a file gives: its documents, and what was worked out about it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kintag.document import Document
from kintag.errors import InputError
from kintag.formats.remarks import Remarks
from kintag.settings import Format, Scheme, Task, Unit

GROUP = "document"  # the extra key under which sentences name the document they came from


@dataclass(kw_only=True)
class Stream:
    """A file being read. What it says of itself is complete once its documents have run out."""

    source: str
    format: Format
    documents: Iterable[Document]
    task: Task | None = None
    scheme: Scheme | None = None
    remarks: Remarks = field(default_factory=Remarks)
    has_offsets: bool = False  # spans came as offsets, so they may overlap or cut words
    files: Sequence[Path] = ()  # all that it reads


@dataclass(frozen=True, kw_only=True)
class Corpus:
    source: str
    format: Format
    documents: list[Document]
    task: Task | None  # None if nothing is labelled
    unit: Unit
    scheme: Scheme | None
    remarks: Remarks
    has_offsets: bool = False
    files: Sequence[Path] = ()

    def summary(self) -> str:
        n_spans = sum(len(document.spans or ()) for document in self.documents)
        facts = [
            self.format,
            f"task {self.task}" if self.task else "unlabelled",
            *([f"scheme {self.scheme.upper()}"] if self.scheme else []),
            f"split into {self.unit}s",
            f"{len(self.documents):,} texts",
            f"{n_spans:,} spans",
        ]
        return "\n".join(
            [f"{self.source}: {', '.join(facts)}", *self.remarks.messages(self.source)]
        )

    def labelled_task(self) -> Task:
        """The task, for work that can't go on without labels."""
        if self.task is not None:
            return self.task
        if not any(document.text.strip() for document in self.documents):
            raise InputError(self.source, None, "The file is empty.")
        problem = f"Read as {self.format}, the file has no labels. Pass --from if that is wrong."
        if keys := [f'"{key}"' for key in self.documents[0].extra if key != GROUP]:
            problem += f" Its records have {', '.join(keys[:8])}; --tag-column names the labels."
        messages = self.remarks.messages(self.source)
        raise InputError(self.source, None, "\n".join([problem, *messages]))
