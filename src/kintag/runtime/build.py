"""One published build, opened for tagging: its pipeline, and the vote of its examples."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from kintag.arrays import Array, BoolArray, FloatArray, IntArray
from kintag.document import Evidence
from kintag.errors import KintagError, ModelError
from kintag.memory.encoded import KEY_HALF, small_keys
from kintag.memory.evidence import explain
from kintag.memory.index import ENTRIES_FILE, INDEX_FILE, TokenIndex
from kintag.memory.vote import Neighbours, weights
from kintag.runtime.cascade import Cascade
from kintag.runtime.confidence import SEEN_FILE, are_among
from kintag.runtime.decoder import Decoder
from kintag.runtime.device import Device
from kintag.runtime.folder import SPLITTER, TRANSITIONS, WEIGHTS, ModelFolder
from kintag.runtime.graph import GRAPH_FILE, HEAD_FILE, NODES_FILE, Graph
from kintag.runtime.halves import own_cores
from kintag.runtime.inputs import Reader
from kintag.runtime.latticer import Latticer
from kintag.runtime.manifest import TEACHER, Manifest
from kintag.runtime.network import OnnxNetwork
from kintag.runtime.pieces import Piecer
from kintag.runtime.pipeline import Pipeline, Prepared
from kintag.runtime.voter import Voter
from kintag.settings import MemoryMode
from kintag.text.splitter import Splitter
from kintag.text.tagset import TagSet

# Files that are checked only when they are first used, and those that a CPU never reads.
_INDEX, _GRAPH, _UNREAD = (INDEX_FILE, ENTRIES_FILE), (GRAPH_FILE, NODES_FILE), (WEIGHTS, HEAD_FILE)


@dataclass(frozen=True)
class Scored:
    """A row for each token. What was not asked for has no columns."""

    scores: FloatArray  # after the vote
    voted: BoolArray
    small_keys: Array
    keys: FloatArray  # for evidence by distance
    rows: IntArray  # for evidence by the graph's attention: neighbours, and their shares
    shares: FloatArray


class Build:
    def __init__(
        self,
        folder: ModelFolder,
        *,
        memory: MemoryMode | None,
        threads: int,
        device: Device | None = None,
    ) -> None:
        self.stamp = folder.stamp()
        self.manifest = manifest = folder.manifest(verify=False)
        folder.check_build(manifest, manifest.files.keys() - {*_INDEX, *_GRAPH, *_UNREAD})
        folder.check_store(manifest)
        self.mode = memory or manifest.voting.mode
        self.folder = folder
        self._path = path = folder.build_path(manifest.build)
        self.threads = threads
        self.device = device
        self.is_small = manifest.framing is None and device is None  # Python takes much of its time
        self.has_memory = INDEX_FILE in manifest.files
        if self.mode != "none" and not self.has_memory:
            raise self.no_examples("vote")
        self._graph = manifest.graph if self.mode == "graph" else None
        if self.mode == "graph" and self._graph is None:
            raise ModelError(f"{folder.name} has no graph head. Make it again with --memory graph.")
        self._voting = manifest.voting if self._graph is None else self._graph.voting
        tagset = TagSet(manifest.labels, manifest.task, manifest.unit)
        try:
            transitions = np.load(path / TRANSITIONS)
            if len(transitions) != len(tagset):
                raise ValueError("it doesn't fit the task and labels in kintag.json")
            self.pipeline = Pipeline(
                tagset=tagset,
                splitter=Splitter.load(path / SPLITTER, manifest.unit),
                reader=_reader(path, manifest, may_pack=device is None),
                network=OnnxNetwork(
                    path / manifest.graphs["encoder"], threads=threads, is_small=self.is_small
                ),
                decoder=Decoder(tagset, transitions),
            )
            self.cascade = self._open_cascade()
        except Exception as error:  # tokenizers raises the bare class
            raise ModelError(f"{path} is damaged ({error}). Restore it from a copy.") from error
        if device is not None:
            folder.check_build(manifest, [WEIGHTS])
            self.pipeline = device.running(self.pipeline, path / WEIGHTS)

    def _open_cascade(self) -> Cascade | None:
        if (use := self.manifest.teacher) is None:
            return None
        path = self._path / TEACHER
        reader = _reader(path, self.manifest.of_teacher(), may_pack=True)
        network = OnnxNetwork(path / use.graph, threads=self.threads)
        return Cascade(replace(self.pipeline, reader=reader, network=network), use)

    @cached_property
    def voter(self) -> Voter:
        self.folder.check_build(self.manifest, _INDEX if self._graph is None else _INDEX + _GRAPH)
        try:
            index, graph = TokenIndex.load(self._path), None
            if self.device is not None:
                index = self.device.holding(index)
            if self._graph is not None:
                network = OnnxNetwork(self._path / self.manifest.graphs["graph"], threads=1)
                nodes = np.load(self._path / NODES_FILE)
                graph = Graph(network, index, nodes, self._graph.k, self._graph.stored_window)
        except (RuntimeError, OSError, ValueError) as error:
            raise ModelError(f"The index in {self._path} can't be read.") from error
        return Voter(index, graph, self.pipeline.tagset.with_labels(self.manifest.sparse_labels))

    @cached_property
    def _seen(self) -> Array | None:
        try:
            return np.load(self._path / SEEN_FILE) if SEEN_FILE in self.manifest.files else None
        except (OSError, ValueError) as error:
            raise ModelError(f"{self._path / SEEN_FILE} can't be read.") from error

    def calibrated(self, probabilities: FloatArray, mentions: list[str]) -> FloatArray:
        is_seen = None if self._seen is None else are_among(mentions, self._seen)
        return self.manifest.confidence_in(self.mode).apply(probabilities, is_seen)

    def no_examples(self, purpose: str) -> KintagError:
        return ModelError(
            f"{self.folder.name} holds no examples to {purpose}. "
            "Import it with --examples, or export it with --with-memory."
        )

    def score(self, prepared: Prepared, *, keeps_keys: bool, explains: bool = False) -> Scored:
        """Run the encoder, and let the examples vote and a teacher answer where it is unsure."""
        n_tokens, n_tags, graph = len(prepared.offsets), len(self.pipeline.tagset), self._graph
        explains, votes = explains and self.has_memory, self.mode != "none"
        k = graph.k if explains and graph else 0
        scored = Scored(
            scores=np.empty((n_tokens, n_tags), dtype=np.float32),
            voted=np.zeros(n_tokens, dtype=bool),
            small_keys=np.empty((n_tokens, 2 * KEY_HALF * keeps_keys), dtype=np.int8),
            keys=np.empty((n_tokens, 2 * KEY_HALF * (explains and not k)), dtype=np.float32),
            rows=np.empty((n_tokens, k), dtype=np.int32),
            shares=np.empty((n_tokens, k), dtype=np.float32),
        )
        outputs = ("scores", "keys") if keeps_keys or explains else ("scores",)
        wanted = self.voter.outputs if votes else outputs
        for batch in self.pipeline.stream(prepared.windows, wanted, by_width=graph is not None):
            scores, tokens = batch.outputs["scores"], batch.tokens
            scored.scores[tokens] = scores
            advice = None
            if votes and len(askers := self.voter.askers(scores, self._voting.margin)):
                advice = self.voter.ask(batch, askers)
                scored.scores[tokens[askers]] = advice.applied(scores, self._voting)
                scored.voted[tokens[askers]] = True
            if keeps_keys:
                scored.small_keys[tokens] = small_keys(batch.outputs["keys"])
            if k:
                if advice is None or len(advice.tokens) < len(tokens):
                    advice = self.voter.ask(batch, np.arange(len(tokens)))
                scored.rows[tokens], scored.shares[tokens] = (
                    advice.neighbours.rows,
                    advice.attention,
                )
            elif explains:
                scored.keys[tokens] = batch.outputs["keys"]
        if self.cascade is not None:
            self.cascade.revise(prepared, scored.scores, self.pipeline)
        return scored

    def neighbours_elsewhere(self, keys: FloatArray, examples: IntArray) -> Neighbours:
        """Those of training tokens, outside each one's own example."""
        groups = np.arange(self.manifest.counts["examples"])
        return self.voter.index.search_apart(keys, examples, groups, threads=self.threads)

    def strangeness(self, keys: FloatArray) -> FloatArray:
        """How far each key is from the nearest training token."""
        return self.voter.index.search(keys, k=1, threads=own_cores(self.threads)).distances[:, 0]

    def explain(
        self, scored: Scored, tokens: IntArray, lengths: IntArray, tagset: TagSet, n: int
    ) -> list[list[Evidence]]:
        """The examples behind spans of these lengths, whose tokens come one span after another."""
        index = self.voter.index
        if self._graph is None:
            found = index.search(scored.keys[tokens], threads=own_cores(self.threads))
            rows, shares = found.rows, weights(found, temperature=self._voting.temperature)
        else:
            rows, shares = scored.rows[tokens], scored.shares[tokens]
        texts = partial(self.folder.store.texts, self.manifest.build)
        voted = scored.voted[tokens]
        entries = index.entries.take(rows)
        return explain(entries, shares, voted, lengths, tagset=tagset, texts=texts, n=n)


def _reader(path: Path, manifest: Manifest, *, may_pack: bool) -> Reader:
    framing = manifest.framing
    if framing is not None and not may_pack:
        framing = framing.model_copy(update={"is_packed": False})
    piecer = None if framing is None else Piecer.load(path, framing, manifest.unit)
    if manifest.hashing is not None:
        return Latticer.load(path, manifest, piecer)
    if piecer is None:
        raise ValueError("kintag.json describes no encoder")
    return piecer
