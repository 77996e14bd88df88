"""What reading a file gives: its documents, and what was worked out about it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from kintag.document import Document
from kintag.errors import InputError
from kintag.settings import Format, Scheme, Task, Unit

GROUP = "document"  # the extra key under which sentences name the document they came from
_ANNOTATION_KEYS = ("label", "labels", "entities", "annotations", "ner_tags", "tags")


class Remarks:
    """Things that were repaired or left out, counted by kind, with the first lines."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = defaultdict(int)
        self._lines: dict[str, list[int]] = defaultdict(list)

    def add(self, kind: str, line: int | None, count: int = 1) -> None:
        if count:
            self._counts[kind] += count
            if line is not None and len(self._lines[kind]) < 3:
                self._lines[kind].append(line)

    def messages(self, source: str) -> list[str]:
        return [
            f"{source}: {kind}: {count:,}"
            + (
                f" (from line {', '.join(map(str, self._lines[kind]))})"
                if self._lines[kind]
                else ""
            )
            for kind, count in self._counts.items()
        ]


@dataclass(kw_only=True)
class Stream:
    """A file being read. Its remarks are complete once its documents have run out."""

    source: str
    format: Format
    documents: Iterable[Document]
    task: Task | None = None
    scheme: Scheme | None = None
    remarks: Remarks = field(default_factory=Remarks)


@dataclass(frozen=True, kw_only=True)
class Corpus:
    source: str
    format: Format
    documents: list[Document]
    task: Task | None  # None if nothing is labelled
    unit: Unit
    scheme: Scheme | None
    remarks: Remarks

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
        first = self.documents[0]
        problem = f"Read as {self.format}, the file has no labels. Pass --from if that is wrong."
        if keys := [key for key in _ANNOTATION_KEYS if key in first.extra]:
            problem = (
                f'The records have "{keys[0]}", but labels are read from "spans": '
                '[{"start": 0, "end": 4, "label": "SITE"}].'
            )
        raise InputError(self.source, first.line if keys else None, problem)
