"""A training step of the lattice, against the same model with a vector for each pair of nodes.

python benchmarks/lattice_step.py DATA
"""

import argparse
import resource
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import corpora

import kintag

# isort: split
import torch

from kintag.nn import relations
from kintag.nn.attention import LatticeAttention
from kintag.training import run

LONG = 1000


def dense_scores(self, queries, heads, lengths):
    """`position_scores` by the n x n x d form. The pairs' encodings come from a table for free."""
    rows = self.relations.rows(heads, lengths, queries.shape[2])
    pairs = self.position_key(self.relations.fuse(self.relations.encodings[rows]).relu())
    return torch.einsum("bhid,bijhd->bhij", queries, pairs.unflatten(-1, (self.n_heads, -1)))


def every_node_asks(forward, self, nodes, heads, lengths, n_queries):
    """As in the papers, where the words' outputs are computed and then dropped."""
    return forward(self, nodes, heads, lengths, nodes.shape[1])[:, :n_queries]


def measure(file: Path, form: str, n_steps: int, window: int) -> None:
    """Run `kintag.train` as far as its first steps, and time those."""
    if form != "gather":
        LatticeAttention.position_scores = dense_scores
    if form == "dense":
        LatticeAttention.forward = lambda *a, own=LatticeAttention.forward: every_node_asks(own, *a)
        build = relations.Relations.__init__
        relations.Relations.__init__ = lambda *a, words_ask: build(*a, words_ask=True)

    def some_steps(trainer, loss, *_, **__):
        n_tokens = 0
        for step in range(n_steps + 1):
            if step == 1:  # the first one warms up
                started, n_tokens = time.perf_counter(), 0
            trainer.gradients(partial(loss, batch := trainer.batch(step)))
            trainer.apply()
            n_tokens += len(batch.targets)
        rate = n_tokens / (time.perf_counter() - started)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{rate:8,.0f} characters/s, peak {peak:6,.0f} MB")
        sys.exit()

    run.run_epochs = some_steps
    with TemporaryDirectory() as scratch:
        kintag.train(file, output=Path(scratch, "model"), threads=1, window=window, quiet=True)


def long_sentences(documents: list[kintag.Document]) -> list[kintag.Document]:
    """Sentences joined by commas into ones of 1,000 characters."""
    joined, text, spans = [], "", []
    for document in documents:
        at = len(text)
        text += document.text.translate(str.maketrans("。！？!?", "，" * 5))
        edges = [(span.start + at, span.end + at, span.label) for span in document.spans]
        spans += [kintag.Span(start, end, label, text[start:end]) for start, end, label in edges]
        if len(text) >= LONG:
            joined.append(kintag.Document(text[:LONG], [s for s in spans if s.end <= LONG]))
            text, spans = "", []
    return joined


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--one", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.one:
        measure(args.data, args.one[0], *map(int, args.one[1:]))
    resume = args.data / "resume/train.char.bmes"
    with TemporaryDirectory() as scratch:
        long = corpora.save(long_sentences(kintag.read(resume)), Path(scratch, "long.jsonl"))
        for title, file, *options in [
            ("table and gather", resume, "gather", "20", "128"),
            ("dense, every node asks", resume, "dense", "20", "128"),
            ("dense, only characters ask", resume, "dense-characters", "20", "128"),
            ("1,000 characters, default window", long, "gather", "10", "128"),
            ("1,000 characters, in one window", long, "gather", "10", str(LONG)),
        ]:
            print(f"{title:36}", end="", flush=True)
            subprocess.run([sys.executable, __file__, file, "--one", *options], check=True)


if __name__ == "__main__":
    main()
