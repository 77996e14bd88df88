"""The lattice with FLAT's positions, and with no lexicon, beside the default at the same length.

python benchmarks/ablation.py DATA NAME --epochs N
"""

import argparse
import statistics
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import corpora

import kintag
from kintag.render.progress import Reporter
from kintag.settings import Reading, Settings
from kintag.training import run
from kintag.training.data import gather
from kintag.training.devset import DevSet
from kintag.training.inheritance import Inheritance
from kintag.training.resources import Resources

VARIANTS = {
    "ERP, lexicon": {},
    "FLAT's positions": {"positions": "flat"},
    "no lexicon": {"general_lexicon": False, "mentions": False},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("name", choices=corpora.NAMES)
    parser.add_argument("--epochs", type=int)
    args = parser.parse_args()
    quiet, results = Reporter(quiet=True), []

    class Scorer:
        """Stands in for the builder: the trained network is scored in PyTorch, and not saved."""

        def __init__(self, pipeline, *_, **__):
            scored = DevSet(replace(data, dev=gold, labels=[]), pipeline)
            _, scores = pipeline.encode(scored.prepared.windows, ("scores",))
            results.append(100 * scored.score(scores))

        def publish(self, *_):
            pass

    run.Builder = Scorer
    with TemporaryDirectory() as scratch:
        train, dev, test = corpora.splits(args.name, args.data, Path(scratch))
        output, gold = Path(scratch, "model"), kintag.read(test)
        data = gather([train], dev, Reading(), previous=output, reporter=quiet)
        for title, options in VARIANTS.items():
            results.clear()
            for seed in range(3):
                settings = Settings(epochs=args.epochs, seed=seed, threads=1, **options)
                run.train_model(
                    data,
                    Resources("utf-8"),
                    Inheritance.of(output, None),
                    settings,
                    resume=False,
                    reporter=quiet,
                )
            each = ", ".join(f"{result:.2f}" for result in results)
            print(f"{args.name}, {title}: {statistics.mean(results):.2f} ({each})", flush=True)


if __name__ == "__main__":
    main()
