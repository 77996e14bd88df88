"""Making a build's memory: its index, its graph head, and all that is fitted on dev."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from kintag.arrays import Array
from kintag.memory.encoded import KEY_HALF, small_keys
from kintag.memory.index import TokenIndex
from kintag.memory.vote import K
from kintag.nn.graph import GraphShape
from kintag.nn.saved import save_head
from kintag.render.progress import Reporter
from kintag.runtime.confidence import SEEN_FILE, digests
from kintag.runtime.graph import GRAPH_FILE, HEAD_FILE, NODES_FILE, Graph
from kintag.runtime.inputs import Windows
from kintag.runtime.manifest import GraphUse, Voting
from kintag.runtime.network import OnnxNetwork, available_cores
from kintag.runtime.pipeline import Batch, Pipeline
from kintag.runtime.voter import Voter
from kintag.scoring.scores import mentions, metric_of
from kintag.settings import MemoryMode, Settings
from kintag.text.duplicates import near_groups
from kintag.text.tagset import UNKNOWN
from kintag.training.calibration import Calibrator, Outcome, choose, margin_for
from kintag.training.data import Data
from kintag.training.devset import DevSet
from kintag.training.examples import Examples
from kintag.training.export import head_to_onnx
from kintag.training.following import fit_following
from kintag.training.graph import Memorised, questions_of, stored_nodes, train_head


@dataclass(frozen=True, kw_only=True)
class Budget:
    """The shares of the tokens that may ask the memory, for tagging to keep most of its speed."""

    knn: Sequence[float]
    graph: float
    n_read: int  # tokens that the encoder reads again, to train the graph head


ANY_SHARE = (0.03, 0.1, 0.3, 1)
LATTICE = Budget(knn=(0.03, 0.08), graph=0.025, n_read=400_000)
TRANSFORMER = Budget(knn=ANY_SHARE, graph=0.15, n_read=40_000)
_NAMES = {"none": "alone", "knn": "with kNN", "graph": "with the graph"}


@dataclass
class Memoriser:
    """Its steps go in the order in which they are written."""

    pipeline: Pipeline
    data: Data
    examples: Examples[Windows]
    settings: Settings
    dev: DevSet | None
    reporter: Reporter
    memory: Memorised | None = None
    outcomes: dict[MemoryMode, Outcome] = field(default_factory=dict)
    graph: GraphUse | None = None
    _batches: list[Batch] = field(default_factory=list)
    _calibrator: Calibrator | None = None

    @property
    def budget(self) -> Budget:
        return LATTICE if self.pipeline.reader.framing is None else TRANSFORMER

    @property
    def mode(self) -> MemoryMode:
        if self.memory is None:
            return "none"
        return self.settings.memory or (choose(self.outcomes) if self.outcomes else "none")

    def voter(self, graph: Graph | None = None) -> Voter:
        assert self.memory is not None
        exempt = self.pipeline.tagset.with_labels(self.data.sparse_labels)
        return Voter(self.memory.index, graph, exempt)

    def index(self) -> None:
        tags, settings = self.examples.kept_tags, self.settings
        if not len(tags):
            return
        sample = self.examples.sample(settings.memory_tokens, seed=settings.seed)
        with self.reporter.progress("Building the memory", int(sample.n_kept.sum())) as advance:
            tokens, keys = self.pipeline.encode(sample, ("keys",), advance)
        if len(tokens) < len(tags):
            self.reporter.note(
                f"The memory indexes a sample of {len(tokens):,} of {len(tags):,} "
                "tokens. Raise --memory-tokens for more."
            )
        if (known := tags[tokens] != UNKNOWN).any():
            keys, entries = keys[known], self.examples.entries[tokens[known]]
            index = TokenIndex.build(keys, entries, threads=settings.threads or available_cores())
            self.memory = Memorised(index, keys, near_groups(d.text for d in self.data.taught()))

    def read_dev(self, pipeline: Pipeline, title: str) -> list[Batch]:
        assert self.dev is not None
        windows, batches = self.dev.prepared.windows, []
        with self.reporter.progress(title, int(windows.n_kept.sum())) as advance:
            for batch in pipeline.stream(windows, ("scores", "keys", "vectors")):
                batches.append(batch)
                advance(len(batch.tokens))
        return batches

    def fit_knn(self, title: str) -> None:
        if self.dev is None:
            return
        self._batches = self.read_dev(self.pipeline, title)
        self._calibrator = calibrator = Calibrator(self.dev, self._batches)
        self.outcomes["none"] = calibrator.plain
        if self.memory is not None:
            shares = ANY_SHARE if self.settings.memory == "knn" else self.budget.knn
            self.outcomes["knn"] = calibrator.knn(self.voter(), shares)

    def fit_graph(self, draft: Path) -> None:
        """Unless the user has ruled it out, or there is no dev set to choose it by."""
        settings, calibrator, memory = self.settings, self._calibrator, self.memory
        is_wanted = settings.memory == "graph" or (
            settings.memory is None and calibrator is not None
        )
        if memory is None or not is_wanted:
            return
        is_two_way = settings.graph == "two-way"
        share = 1.0 if settings.memory == "graph" else self.budget.graph
        margin = None if calibrator is None else margin_for(calibrator.scores, share)
        questions = questions_of(
            self.pipeline,
            self.examples,
            memory,
            n_tokens=self.budget.n_read,
            margin=margin,
            k=K,
            seed=settings.seed,
            reporter=self.reporter,
        )
        probe = self._batches[0] if questions is None else questions.batch
        shape = GraphShape(
            n_tags=len(self.pipeline.tagset),
            vector_width=probe.outputs["vectors"].shape[1],
            form=settings.graph or "one-way",
            n_layers=settings.graph_layers or 2 + is_two_way,
        )
        shape = replace(shape, width=settings.graph_width or shape.width)
        head = train_head(
            shape, questions, memory, self.pipeline, seed=settings.seed, reporter=self.reporter
        )
        save_head(head, draft / HEAD_FILE)
        (draft / GRAPH_FILE).write_bytes(head_to_onnx(head).SerializeToString())
        np.save(draft / NODES_FILE, nodes := stored_nodes(head, memory))

        voting = Voting(mode="graph", model_weight=1, strength=0.5)
        if calibrator is not None:
            network = OnnxNetwork(draft / GRAPH_FILE, threads=1)
            voter = self.voter(Graph(network, memory.index, nodes, shape.k, shape.stored_window))
            pair = calibrator.graph(voter, share, self.outcomes["knn"].voting.temperature)
            self.outcomes["graph"] = max(pair, key=lambda outcome: outcome.score)
            voting = self.outcomes["graph"].voting
        self.graph = GraphUse(
            form=shape.form, k=shape.k, stored_window=shape.stored_window, voting=voting
        )

    def conclude(self, draft: Path) -> dict[str, Any]:
        """Fit the rest, print the comparison, and give the manifest's fields."""
        knn, mode = self.outcomes.get("knn"), self.mode
        fields: dict[str, Any] = {
            "voting": (Voting() if knn is None else knn.voting).model_copy(update={"mode": mode}),
            "graph": self.graph,
            "dev_scores": {name: outcome.score for name, outcome in self.outcomes.items()},
        }
        if self.dev is None or self._calibrator is None:
            return fields
        seen = None
        if self.data.task == "ner" and (known := mentions(self.data.train)):
            np.save(draft / SEEN_FILE, seen := np.unique(digests(known)))
        confidence = self._calibrator.confidence
        fields["confidence"] = {name: confidence(own, seen) for name, own in self.outcomes.items()}
        fields["following"] = fit_following(self.dev, self.outcomes[mode].scores, self.dev_keys())
        if knn is not None:
            metric = metric_of(self.data.task)
            parts = [_described(name, outcome) for name, outcome in self.outcomes.items()]
            self.reporter.note(f"Dev {metric}: {', '.join(parts)}. Memory mode: {mode}.")
        return fields

    def dev_keys(self) -> Array:
        keys = np.empty((len(self.outcomes["none"].scores), 2 * KEY_HALF), dtype=np.int8)
        for batch in self._batches:
            keys[batch.tokens] = small_keys(batch.outputs["keys"])
        return keys


def _described(mode: MemoryMode, outcome: Outcome) -> str:
    text = f"{100 * outcome.score:.2f} {_NAMES[mode]}"
    if mode == "graph" and outcome.voting.model_weight < 1:
        text += " and kNN"
    return text if mode == "none" else f"{text} (on {outcome.share:.0%} of the tokens)"
