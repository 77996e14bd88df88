"""Take a label out of a training set, teach it by a few corrections, and then retrain.

python benchmarks/new_label.py DATA NAME LABEL [--corrections N] [--epochs N] [--threads N]
"""

import argparse
import random
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import corpora

import kintag


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("name", choices=corpora.NAMES)
    parser.add_argument("label")
    parser.add_argument("--corrections", type=int, default=10)
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--on-dev", action="store_true", help="score on dev, for tuning")
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        train, dev, test = corpora.splits(args.name, args.data, scratch := Path(folder))
        documents = kintag.read(train)
        holders = [d for d in documents if any(span.label == args.label for span in d.spans)]
        without = [
            replace(d, spans=[s for s in d.spans if s.label != args.label]) for d in documents
        ]
        file = corpora.save(without, scratch / "without.jsonl")
        options = {"epochs": args.epochs, "threads": args.threads, "memory": "none", "quiet": True}

        def report(title: str) -> None:
            labels = kintag.evaluate(tagger, dev if args.on_dev else test).scores.labels
            own = labels.pop(args.label)
            correct, both = (sum(map(f, labels.values())) for f in (_correct, _both))
            print(
                f"{title}: {args.label} precision {100 * own.precision:.1f}, recall "
                f"{100 * own.recall:.1f}; F1 of the other labels {200 * correct / both:.2f}",
                flush=True,
            )

        tagger = kintag.train(file, output=scratch / "model", **options)
        report("before")
        added = tagger.memory.add(random.Random(0).sample(holders, args.corrections))
        report("with the corrections")
        kintag.train(file, output=scratch / "model", **options)
        report("retrained")
        tagger.memory.remove([correction.id for correction in added])
        report("retrained, and the corrections removed")


def _correct(counts) -> int:
    return counts.correct


def _both(counts) -> int:
    return counts.gold + counts.found


if __name__ == "__main__":
    main()
