"""GNN-SL's table: a saved model alone, with kNN, with graph heads, and with a head that is blind.

python benchmarks/heads.py DATA NAME MODEL [--seeds N...] [--default] [--ablate] [--two-way]

The encoder is run once; every head is fitted on dev and decoded as `train` and `tag` would.
"""

import argparse
import statistics
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import corpora
import numpy as np

import kintag
from kintag.memory.index import TokenIndex
from kintag.memory.vote import Neighbours
from kintag.nn.graph import GraphShape
from kintag.nn.network import TorchNetwork
from kintag.render.progress import Reporter
from kintag.runtime.graph import Graph
from kintag.runtime.latticer import Latticer
from kintag.runtime.voter import Voter
from kintag.scoring.counts import f1_of, standard_error
from kintag.text.duplicates import near_groups
from kintag.text.lexicon import KNOWN, Words
from kintag.text.mentions import learn_mentions
from kintag.training import memorising
from kintag.training.calibration import Calibrator, advice_on, choose, margin_for, voted
from kintag.training.data import Data
from kintag.training.devset import DevSet
from kintag.training.examples import examples_of
from kintag.training.graph import Memorised, questions_of, stored_nodes, train_head

QUIET = Reporter(quiet=True)
ABLATIONS = [{"has_labels": False}, {"k": 4}, {"k": 16}, {"window": 1}, {"window": 3}]


class Blind(TokenIndex):
    """Finds no neighbours."""

    def search(self, keys, *, k, threads=1):
        return Neighbours(
            *np.zeros((2, len(keys), k), dtype=int), np.full((len(keys), k), np.inf, dtype="f")
        )


class Bench:
    def __init__(self, model: Path, test: list[kintag.Document], threads: int | None) -> None:
        tagger = kintag.load(model, memory="none", threads=threads)
        build = tagger.edition().build
        self.pipeline = pipeline = build.pipeline
        labels = frozenset(tagger.labels)
        train, dev, test = (
            [replace(document, annotated=labels) for document in part]
            for part in (tagger.examples(), tagger.examples("dev"), test)
        )
        data = Data(task=tagger.task, unit=tagger.unit, labels=tagger.labels, train=train, dev=dev)
        self.examples = training_examples(data, pipeline)
        self.voter = build.voter
        index = self.voter.index
        keys = index._index.reconstruct_n(0, len(index.entries))
        self.memory = Memorised(index, keys, near_groups(document.text for document in train))
        is_lattice = pipeline.reader.framing is None
        self.budget = memorising.LATTICE if is_lattice else memorising.TRANSFORMER
        self.dev, self.test = (DevSet(replace(data, dev=part), pipeline) for part in (dev, test))
        self.dev_batches, self.test_batches = (
            list(pipeline.stream(part.prepared.windows, ("scores", "keys", "vectors")))
            for part in (self.dev, self.test)
        )
        self.calibrator = Calibrator(self.dev, self.dev_batches)
        self.knn = self.calibrator.knn(self.voter, self.budget.knn)

    def questions(self, share: float):
        margin = margin_for(self.calibrator.scores, share)
        options = {"n_tokens": self.budget.n_read, "margin": margin, "k": 32, "seed": 0}
        return questions_of(self.pipeline, self.examples, self.memory, **options, reporter=QUIET)

    def head(self, questions, share: float, seed: int, *, is_blind=False, **changes):
        """Its voter, and its outcomes on dev: alone, and mixed with kNN."""
        width = self.dev_batches[0].outputs["vectors"].shape[1]
        shape = GraphShape(n_tags=len(self.pipeline.tagset), vector_width=width, **changes)
        index = self.memory.index
        if is_blind:
            shape, index = replace(shape, k=1), Blind(None, index.entries)
            questions = replace(questions, neighbours=index.search(questions.askers, k=1))
        head = train_head(shape, questions, self.memory, self.pipeline, seed=seed, reporter=QUIET)
        nodes = stored_nodes(head, self.memory)
        graph = Graph(TorchNetwork(head), index, nodes, shape.k, shape.stored_window)
        voter = Voter(index, graph, self.voter.exempt)
        return voter, self.calibrator.graph(voter, share, self.knn.voting.temperature)

    def on_test(self, voter, outcomes) -> list:
        """A tally for each outcome. They must have one margin."""
        advice = voter and advice_on(self.test_batches, voter, outcomes[0].voting.margin)
        scores = self.test.scores_of(self.test_batches)
        return [
            self.test.tally(self.test.decode(voted(scores, advice, o.voting))) for o in outcomes
        ]


def training_examples(data: Data, pipeline):
    """As in training, where a lattice doesn't see a sentence's own mentions."""
    reader = pipeline.reader
    if not isinstance(reader, Latticer):
        return examples_of(data, pipeline.tagset, pipeline.splitter, reader)
    reader = replace(reader, lexicons=[own for own in reader.lexicons if own.source != KNOWN])
    examples = examples_of(data, pipeline.tagset, pipeline.splitter, reader)
    own = examples.windows
    mentions = learn_mentions(
        own.matched, own.room, examples.kept_tags, pipeline.tagset, reader.hasher
    )
    return replace(
        examples, windows=replace(own, words=Words.joined([own.words, mentions.held_out]))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("name", choices=corpora.NAMES)
    parser.add_argument("model", type=Path)
    parser.add_argument("--seeds", nargs="*", type=int, default=[0, 1, 2])
    parser.add_argument("--default", action="store_true", help="within the speed limit of train")
    parser.add_argument("--ablate", action="store_true", help="label nodes, k and the window")
    parser.add_argument("--two-way", action="store_true", help="the paper's own graph too")
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        test = kintag.read(corpora.splits(args.name, args.data, Path(scratch))[2])
    bench = Bench(args.model, test, args.threads)
    (plain,) = bench.on_test(None, [bench.calibrator.plain])
    (knn,) = bench.on_test(bench.voter, [bench.knn])

    def show(title: str, tallies: list) -> None:
        gains = [100 * (f1_of(own) - f1_of(plain)) for own in tallies]
        error = 196 * statistics.mean(standard_error(own, plain) for own in tallies)
        spread = f" ({min(gains):+.2f} to {max(gains):+.2f})" * (len(gains) > 1)
        print(
            f"{args.name} {title}: {statistics.mean(gains):+.2f}{spread} ±{error:.2f}", flush=True
        )

    def heads(questions, share: float, **changes) -> list:
        fitted = [bench.head(questions, share, seed, **changes) for seed in args.seeds]
        return [(outcomes, bench.on_test(voter, outcomes)) for voter, outcomes in fitted]

    print(f"{args.name} alone: {100 * f1_of(plain):.2f}")
    show(f"kNN on {bench.knn.share:.0%}", [knn])
    if bench.budget.knn != memorising.ANY_SHARE:
        free = bench.calibrator.knn(bench.voter, memorising.ANY_SHARE)
        show(f"--memory knn, on {free.share:.0%}", bench.on_test(bench.voter, [free]))
    if not args.seeds:
        return
    share = bench.budget.graph if args.default else 1
    questions = bench.questions(share)
    results, modes, chosen = heads(questions, share), [], []
    for outcomes, tallies in results:
        best = int(outcomes[1].score > outcomes[0].score)
        mode = choose({"none": bench.calibrator.plain, "knn": bench.knn, "graph": outcomes[best]})
        modes.append(mode)
        chosen.append({"none": plain, "knn": knn, "graph": tallies[best]}[mode])
    show("graph", [tallies[0] for _, tallies in results])
    show("graph and kNN", [tallies[1] for _, tallies in results])
    show("no neighbours", [tallies[0] for _, tallies in heads(questions, share, is_blind=True)])
    if args.default:
        show(f"default mode ({', '.join(modes)})", chosen)
    for changes in ABLATIONS * args.ablate:
        show(f"graph with {changes}", [own[0] for _, own in heads(questions, share, **changes)])
    if args.two_way:
        results = heads(questions, share, form="two-way", n_layers=3)
        show("two-way graph", [tallies[0] for _, tallies in results])


if __name__ == "__main__":
    main()
