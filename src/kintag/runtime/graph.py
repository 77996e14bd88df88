"""Running the graph head on a batch of the encoder's outputs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kintag.arrays import Array, FloatArray, IntArray
from kintag.memory.index import TokenIndex
from kintag.memory.vote import Neighbours
from kintag.runtime.network import Network
from kintag.runtime.pipeline import Batch

GRAPH_FILE, HEAD_FILE, NODES_FILE = "graph.onnx", "graph.safetensors", "nodes.npy"
_FEATURES = ("scores", "vectors", "keys")


def sentence_inputs(batch: Batch, askers: IntArray, distances: FloatArray) -> dict[str, Array]:
    """The head's inputs, all but the neighbours' nodes."""
    stops = batch.n_kept.cumsum()
    rows = np.searchsorted(stops, askers, side="right")[:, None]
    sentences = (stops - batch.n_kept)[rows] + np.arange(batch.width)
    return {name: batch.outputs[name] for name in _FEATURES} | {
        "askers": askers.astype(np.int64),
        "sentences": np.where(sentences < stops[rows], sentences, -1).astype(np.int64),
        "distances": distances,
    }


def window_tags(index: TokenIndex, windows: IntArray) -> IntArray:
    return np.where(windows < 0, -1, index.entries["tag"][windows]).astype(np.int64)


@dataclass(frozen=True)
class Graph:
    network: Network
    index: TokenIndex
    nodes: FloatArray  # (stored tokens, width)
    k: int
    window: int  # of the stored nodes that a neighbour brings along

    def __call__(self, batch: Batch, askers: IntArray, found: Neighbours) -> list[FloatArray]:
        """The askers' shifts of their scores, and their attention to their neighbours."""
        if self.window == 1:
            return self._run(batch, askers, found)
        parts = [self._run(*part) for part in _by_window(batch, askers, found)]  # they are large
        return [np.concatenate(column) for column in zip(*parts, strict=True)]

    def _run(self, batch: Batch, askers: IntArray, found: Neighbours) -> list[FloatArray]:
        # A spare asker and token: a product with one row would take a kernel that rounds otherwise.
        spare = np.append(np.arange(len(askers)), 0)
        askers, found = askers[spare], found[spare]
        inputs = sentence_inputs(batch, askers, found.distances)
        if len(batch.tokens) == 1:
            inputs |= {name: inputs[name].repeat(2, axis=0) for name in _FEATURES}
        windows = self.index.windows(found.rows, self.window)
        inputs["tags"] = window_tags(self.index, windows)
        inputs["nodes"] = self.nodes[windows].astype(np.float32)
        return [output[:-1] for output in next(self.network.run([inputs], ("shifts", "attention")))]


def _by_window(
    batch: Batch, askers: IntArray, found: Neighbours
) -> Iterator[tuple[Batch, IntArray, Neighbours]]:
    stops = batch.n_kept.cumsum()
    rows = np.searchsorted(stops, askers, side="right")
    for row in np.unique(rows):
        start = stops[row] - batch.n_kept[row]
        yield batch.only(row[None]), askers[rows == row] - start, found[rows == row]
