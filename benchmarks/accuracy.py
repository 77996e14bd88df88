"""Make a model with the default settings, time the whole command, and score it on the test set.

python benchmarks/accuracy.py DATA {imported,conll,resume,ewt,pku} [--seed N] [--runs FOLDER]
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import corpora

import kintag

IMPORTED = "dslim/bert-base-NER"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("name", choices=["imported", "conll", "resume", "ewt", "pku"])
    parser.add_argument("--seed", default="0")
    parser.add_argument("--runs", type=Path, default=Path("runs"))
    parser.add_argument("--reuse", action="store_true", help="score the model of an earlier run")
    args = parser.parse_args()
    args.runs.mkdir(exist_ok=True)
    corpus = "conll" if args.name == "imported" else args.name
    train, dev, test = corpora.splits(corpus, args.data, args.runs)
    model = args.runs / args.name

    if not args.reuse:
        make = ["import", IMPORTED, "--examples"] if args.name == "imported" else ["train"]
        options = ["-o", model, "--seed", args.seed, *(["--dev", dev] if dev else [])]
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "kintag", *make, train, *options], check=True)
        print(f"{args.name}: made in {(time.perf_counter() - started) / 60:.1f} minutes")

    default = kintag.load(model)
    other = kintag.load(model, memory="none" if default.memory_mode == "knn" else "knn")
    report("test, default memory mode", default, test)
    report("test, the other mode", other, test)
    if corpus == "conll":
        written = corpora.as_written(kintag.read(test))
        report("test, raw text", default, corpora.save(written, args.runs / "raw.jsonl"))
    elif corpus == "ewt":
        report("test, raw text", default, test, raw=True)


def report(title: str, tagger: kintag.Tagger, gold: Path, *, raw: bool = False) -> None:
    scores = kintag.evaluate(tagger, gold, raw=raw).scores
    low, high = scores.interval
    print(
        f"{title} ({tagger.memory_mode}): {100 * scores.overall.f1:.2f} "
        f"[{100 * low:.1f}, {100 * high:.1f}]; unseen F1 {100 * scores.unseen.f1:.1f}, "
        f"recall {100 * scores.unseen.recall:.1f}",
        flush=True,
    )


if __name__ == "__main__":
    main()
