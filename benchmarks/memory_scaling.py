"""The time to build ever larger memories, and the speed of each form of the graph head.

python benchmarks/memory_scaling.py DATA MODEL     # a Chinese segmentation model
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import corpora
import numpy as np

import kintag
from kintag.memory.index import TokenIndex
from kintag.nn.graph import GraphHead, GraphShape
from kintag.render.progress import Reporter
from kintag.runtime.graph import Graph
from kintag.runtime.network import OnnxNetwork
from kintag.runtime.pipeline import Batch
from kintag.settings import Settings
from kintag.training.data import Data
from kintag.training.examples import examples_of
from kintag.training.export import head_to_onnx
from kintag.training.memorising import Memoriser

SIZES = (250_000, 500_000, 1_000_000, 2_000_000)
HEADS = {
    "one-way, width 32": ({}, 40),
    "two-way, width 32, 3 layers": ({"form": "two-way", "n_layers": 3}, 8),
    "two-way, width 768, 3 layers": ({"form": "two-way", "n_layers": 3, "width": 768}, 1),
}
SENTENCE, VECTOR_WIDTH, N_TAGS = 16, 768, 17


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", type=Path)
    args = parser.parse_args()
    tagger = kintag.load(args.model, threads=1)
    pipeline, settings = tagger.edition().pipeline, Settings(memory_tokens=SIZES[-1], threads=1)
    with TemporaryDirectory() as scratch:
        documents = kintag.read(corpora.peoples_daily(args.data, Path(scratch), SIZES[-1]))
        totals = np.cumsum([len(document.text) for document in documents])
        for size in SIZES:
            train = documents[: np.searchsorted(totals, size)]
            data = Data(task=tagger.task, unit=tagger.unit, labels=[], train=train, dev=[])
            started = time.perf_counter()
            examples = examples_of(data, pipeline.tagset, pipeline.splitter, pipeline.reader)
            memoriser = Memoriser(pipeline, data, examples, settings, None, Reporter(quiet=True))
            memoriser.index()
            seconds, n_tokens = time.perf_counter() - started, len(memoriser.memory.keys)
            print(f"{n_tokens:,} tokens: {seconds:.1f} s, {1e6 * seconds / n_tokens:.1f} µs each")
        heads(
            memoriser.memory.keys[:20_000], memoriser.memory.index.entries[:20_000], Path(scratch)
        )


def heads(keys: np.ndarray, entries: np.ndarray, scratch: Path) -> None:
    """In ONNX Runtime with untrained weights; every token asks, and the search isn't timed."""
    index, random = TokenIndex.build(keys, entries, threads=1), np.random.default_rng(0)
    for title, (changes, n_sentences) in HEADS.items():
        shape = GraphShape(n_tags=N_TAGS, vector_width=VECTOR_WIDTH, **changes)
        (path := scratch / "head.onnx").write_bytes(
            head_to_onnx(GraphHead(shape)).SerializeToString()
        )
        nodes = random.normal(size=(len(keys), shape.width)).astype(np.float16)
        graph = Graph(OnnxNetwork(path, threads=1), index, nodes, shape.k, shape.stored_window)
        tokens = np.arange(n_sentences * SENTENCE)
        widths = {"scores": N_TAGS, "vectors": VECTOR_WIDTH}
        outputs = {k: random.normal(size=(len(tokens), v)).astype("f") for k, v in widths.items()}
        batch = Batch(
            tokens, np.full(n_sentences, SENTENCE), SENTENCE, outputs | {"keys": keys[tokens]}
        )
        found, seconds = index.search(keys[tokens]), []
        for _ in range(4):
            started = time.perf_counter()
            graph(batch, tokens, found)
            seconds.append(time.perf_counter() - started)
        print(f"{title}: {len(tokens) / np.median(seconds[1:]):,.0f} tokens/s", flush=True)


if __name__ == "__main__":
    main()
