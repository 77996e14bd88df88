"""One published build, opened for tagging: its pipeline and its memory."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from kintag.arrays import FloatArray, runs
from kintag.document import Document, Evidence
from kintag.errors import KintagError, ModelError
from kintag.memory.evidence import explain
from kintag.memory.index import INDEX_FILE, TokenIndex
from kintag.memory.vote import weights
from kintag.runtime.decoder import Decoded, Decoder
from kintag.runtime.folder import SPLITTER, TRANSITIONS, ModelFolder
from kintag.runtime.inputs import Reader
from kintag.runtime.lattices import Latticer
from kintag.runtime.manifest import Manifest
from kintag.runtime.network import OnnxNetwork
from kintag.runtime.pieces import Piecer
from kintag.runtime.pipeline import Pipeline
from kintag.settings import MemoryMode
from kintag.text.splitter import Splitter
from kintag.text.tagset import TagSet


class Build:
    def __init__(self, folder: ModelFolder, *, memory: MemoryMode | None, threads: int) -> None:
        self.stamp = folder.stamp()
        self.manifest = manifest = folder.manifest()
        self.mode = memory or manifest.voting.mode
        self._folder = folder
        self._path = path = folder.build_path(manifest.build)
        self._threads = threads
        self._has_memory = INDEX_FILE in manifest.files
        if self.mode != "none" and not self._has_memory:
            raise self._no_examples("vote")
        self._hinted: tuple[object, Pipeline] | None = None
        tagset = TagSet(manifest.labels, manifest.task, manifest.unit)
        try:
            self._pipeline = Pipeline(
                tagset=tagset,
                splitter=Splitter.load(path / SPLITTER, manifest.unit),
                reader=_reader(path, manifest),
                network=OnnxNetwork(path / manifest.graphs["encoder"], threads=threads),
                decoder=Decoder(tagset, np.load(path / TRANSITIONS)),
            )
        except Exception as error:  # tokenizers raises the bare class
            raise ModelError(f"{path} is damaged ({error}). Restore it from a copy.") from error

    @cached_property
    def _index(self) -> TokenIndex:
        try:
            return TokenIndex.load(self._path)
        except (RuntimeError, OSError, ValueError) as error:
            raise ModelError(f"The index in {self._path} can't be read.") from error

    @property
    def splitter(self) -> Splitter:
        return self._pipeline.splitter

    def _with_terms(self) -> Pipeline:
        """The pipeline, with the terms that the folder holds now."""
        plain, terms = self._pipeline, self._folder.terms
        if not isinstance(plain.reader, Latticer):
            return plain
        stamp, hinted = terms.stamp(), self._hinted
        if hinted is None or stamp not in (hinted[0], None):
            reader = plain.reader.with_terms(terms.all(), plain.tagset, plain.splitter)
            self._hinted = hinted = stamp, replace(plain, reader=reader)
        return hinted[1]

    def _no_examples(self, purpose: str) -> KintagError:
        return ModelError(
            f"{self._folder.name} holds no examples to {purpose}. Import it again with --examples."
        )

    def tag(self, documents: Sequence[Document], *, evidence: int) -> list[Document]:
        if evidence and not self._has_memory:
            raise self._no_examples("show as evidence")
        pipeline, voting = self._with_terms(), self.manifest.voting
        prepared = pipeline.prepare(documents)
        n_tokens, n_tags = len(prepared.offsets), len(pipeline.tagset)
        scores = np.empty((n_tokens, n_tags), dtype=np.float32)
        kept_keys = None
        votes = self.mode == "knn"
        outputs = ("scores", "keys") if evidence or votes else ("scores",)
        for tokens, (own, *keys) in pipeline.stream(prepared.windows, outputs):
            scores[tokens] = voting.apply(own, self._index.search(keys[0])) if votes else own
            if evidence:
                if kept_keys is None:
                    kept_keys = np.empty((n_tokens, keys[0].shape[1]), dtype=np.float32)
                kept_keys[tokens] = keys[0]
        decoded = pipeline.decode(prepared, scores)
        reasons = None if kept_keys is None else self._explain(decoded, kept_keys, evidence)
        return pipeline.documents(prepared, decoded, reasons)

    def _explain(self, decoded: Decoded, keys: FloatArray, n: int) -> list[list[Evidence]]:
        lengths = decoded.lasts - decoded.firsts + 1
        neighbours = self._index.search(keys[runs(decoded.firsts, lengths)], threads=self._threads)
        return explain(
            self._index.entries[neighbours.rows],
            weights(neighbours, temperature=self.manifest.voting.temperature),
            lengths,
            tagset=self._pipeline.tagset,
            texts=partial(self._folder.store.texts, self.manifest.build),
            n=n,
            voted=self.mode == "knn",
        )


def _reader(path: Path, manifest: Manifest) -> Reader:
    framing = manifest.framing
    piecer = None if framing is None else Piecer.load(path, framing, manifest.unit)
    if manifest.hashing is not None:
        return Latticer.load(path, manifest.hashing, manifest.unit, piecer)
    if piecer is None:
        raise ValueError("kintag.json describes no encoder")
    return piecer
