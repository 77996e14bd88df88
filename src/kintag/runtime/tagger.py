"""The object that users hold."""

import threading
from collections.abc import Iterable, Iterator, Sequence, Sized
from pathlib import Path

from kintag.document import Document, many
from kintag.errors import KintagError, ModelError
from kintag.limits import LONGEST_TEXT
from kintag.memory.store import Kind
from kintag.runtime.build import Build
from kintag.runtime.corrections import Memory
from kintag.runtime.device import Device
from kintag.runtime.edition import Edition
from kintag.runtime.folder import ModelFolder
from kintag.runtime.network import available_cores
from kintag.runtime.terms import Terms
from kintag.settings import MemoryMode, Task, Unit
from kintag.text.spacing import join

# Characters read ahead. A stream's first answers come soon; large chunks fill batches better.
_FIRST_CHUNK, _LARGEST_CHUNK = 1 << 11, 1 << 17
_DOCUMENT_COST = 32  # counted as characters, so that blank lines fill a chunk too


class Tagger:
    """A model folder, open for tagging. Safe to share between threads.

    It follows the folder: after a correction or a training there, the next call reflects it.
    """

    def __init__(
        self,
        path: Path,
        *,
        memory: MemoryMode | None,
        threads: int | None,
        device: str | None = None,
    ) -> None:
        self._folder = ModelFolder(path)
        self._memory = memory
        self._threads = threads or available_cores()
        self._device = Device.named(device)
        self._lock = threading.Lock()
        self._edition = self._open()

    @property
    def task(self) -> Task:
        return self.edition().tagset.task

    @property
    def unit(self) -> Unit:
        return self.edition().build.manifest.unit

    @property
    def labels(self) -> list[str]:
        return self.edition().labels

    @property
    def memory_mode(self) -> MemoryMode:
        return self.edition().build.mode

    @property
    def memory(self) -> Memory:
        """The corrections, and changes to the labels."""
        return Memory(self.edition)

    @property
    def terms(self) -> Terms:
        """The terms that are forced, or that a lattice model takes as hints."""
        return Terms(self.edition)

    def examples(self, kind: Kind = "train") -> list[Document]:
        """The stored training examples, or the dev split."""
        return self.edition().examples(kind)

    def tag(self, text: str, *, evidence: int = 0) -> Document:
        """Tag one text. Each span gets up to `evidence` similar mentions from the examples."""
        return self._tag([as_document(text)], evidence)[0]

    def tag_tokens(self, tokens: Sequence[str], *, evidence: int = 0) -> Document:
        """Tag a text that is already split. No span begins or ends inside a token."""
        if isinstance(tokens, str) or not all(isinstance(t, str) and t for t in tokens):
            raise KintagError("tag_tokens takes a list of non-empty strings. For a text, use tag.")
        _check_length(sum(map(len, tokens)) + (len(tokens) - 1) * (self.unit == "word"))
        text, offsets = join(tokens, self.unit)
        return self._tag([Document(text, offsets=offsets, presplit=True)], evidence)[0]

    def tag_many(self, texts: Iterable[str | Document], *, evidence: int = 0) -> Iterator[Document]:
        """Tag texts lazily and in order, in constant memory. Documents keep their given tokens."""
        if isinstance(texts, str):
            raise KintagError("tag_many takes several texts. For one, use tag.")
        return (doc for chunk in chunks(texts) for doc in self._tag(chunk, evidence))

    def edition(self) -> Edition:
        """The model as its folder now has it. Not part of the public interface."""
        if self._is_replaced() or self._edition.is_behind():
            with self._lock:
                if self._is_replaced():
                    self._edition = self._open()
                if self._edition.is_behind():
                    self._edition = self._edition.caught_up()
        return self._edition

    def _open(self) -> Edition:
        stamp = self._folder.stamp()
        try:
            build = Build(
                self._folder, memory=self._memory, threads=self._threads, device=self._device
            )
            return Edition(build)
        except ModelError:
            if self._folder.stamp() == stamp:
                raise
            return self._open()  # it was replaced meanwhile

    def _is_replaced(self) -> bool:
        return self._folder.stamp() not in (self._edition.build.stamp, None)

    def _tag(self, documents: Sequence[Document], evidence: int) -> list[Document]:
        check_evidence(evidence)
        edition = self.edition()
        try:
            return edition.tag(documents, evidence=evidence)
        except ModelError:
            if self.edition().build is edition.build:
                raise
            return self._tag(documents, evidence)  # it was replaced in mid-call

    def __repr__(self) -> str:
        return f"Tagger({self._folder.name!r}, task={self.task!r}, memory={self.memory_mode!r})"


def as_document(text: object) -> Document:
    document = Document(text) if isinstance(text, str) else text
    if not isinstance(document, Document):
        raise KintagError(
            f"A text must be a string, not {type(text).__name__}. "
            "Use tag_many for several texts and tag_tokens for a split one."
        )
    _check_length(len(document.text))
    return document


def check_evidence(evidence: int) -> None:
    if evidence < 0:
        raise KintagError("evidence is a number of examples, and can't be negative.")


def _check_length(n_characters: int) -> None:
    if n_characters > LONGEST_TEXT:
        raise KintagError(
            f"A text has at most {LONGEST_TEXT:,} characters, and this has {n_characters:,}. "
            "Split it."
        )


def chunks(texts: Iterable[str | Document]) -> Iterator[list[Document]]:
    """The texts as documents, in groups of a size to tag together."""
    chunk: list[str | Document] = []
    size, limit = 0, _LARGEST_CHUNK if isinstance(texts, Sized) else _FIRST_CHUNK
    for text in texts:
        own = (
            text if isinstance(text, str) and len(text) <= LONGEST_TEXT else as_document(text).text
        )
        size += len(own) + _DOCUMENT_COST
        chunk.append(text)
        if size >= limit:
            yield _as_documents(chunk)
            chunk, size, limit = [], 0, min(8 * limit, _LARGEST_CHUNK)
    if chunk:
        yield _as_documents(chunk)


def _as_documents(texts: Sequence[str | Document]) -> list[Document]:
    plain = [text for text in texts if isinstance(text, str)]
    made = iter(many(Document, len(plain), text=plain, extra=[{} for _ in plain]))
    return [next(made) if isinstance(text, str) else text for text in texts]
