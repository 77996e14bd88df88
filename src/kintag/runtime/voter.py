"""Asking the training examples about the tokens that the model is unsure of."""

from dataclasses import dataclass

import numpy as np

from kintag.arrays import BoolArray, FloatArray, IntArray
from kintag.memory.index import TokenIndex
from kintag.memory.vote import K, Neighbours, margins
from kintag.runtime.graph import Graph
from kintag.runtime.manifest import Voting
from kintag.runtime.pipeline import Batch


@dataclass(frozen=True)
class Advice:
    """What the memory says of some tokens."""

    tokens: IntArray
    neighbours: Neighbours
    shifts: FloatArray | None = None  # from the graph head, like the next
    attention: FloatArray | None = None

    def applied(self, scores: FloatArray, voting: Voting) -> FloatArray:
        """The new scores of these tokens."""
        return voting.apply(scores[self.tokens], self.neighbours, self.shifts)


@dataclass(frozen=True)
class Voter:
    index: TokenIndex
    graph: Graph | None
    exempt: BoolArray  # (tags,): those that the examples were mostly not annotated for

    @property
    def outputs(self) -> tuple[str, ...]:
        """What it needs of the encoder."""
        return ("scores", "keys") if self.graph is None else ("scores", "keys", "vectors")

    def askers(self, scores: FloatArray, margin: float | None) -> IntArray:
        """The tokens whose best tag is less than `margin` ahead; with None, all."""
        asks = np.ones(len(scores), dtype=bool) if margin is None else margins(scores) < margin
        if self.exempt.any():
            asks &= ~self.exempt[scores.argmax(axis=1)]
        return np.flatnonzero(asks)

    def ask(self, batch: Batch, askers: IntArray) -> Advice:
        """There must be an asker."""
        k = K if self.graph is None else self.graph.k
        found = self.index.search(batch.outputs["keys"][askers], k=k)
        return Advice(
            askers, found, *(() if self.graph is None else self.graph(batch, askers, found))
        )
