"""Make a model, time the whole command, and score it on the test set.

python benchmarks/accuracy.py DATA NAME [--seeds N...] [--as FOLDER_NAME] [options of kintag train]
"""

import argparse
import re
import statistics
import subprocess
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import corpora

import kintag
from kintag.scoring.scores import score

IMPORTED = "dslim/bert-base-NER"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("data", type=Path)
    parser.add_argument("name", choices=["imported", *corpora.NAMES])
    parser.add_argument("--seeds", nargs="+", default=["0"])
    parser.add_argument("--runs", type=Path, default=Path("runs"))
    parser.add_argument("--as", dest="folder", help="the model's name under RUNS")
    parser.add_argument("--reuse", action="store_true", help="score the models of an earlier run")
    parser.add_argument("--regulations", action="store_true", help="learn from power_raw first")
    parser.add_argument("--dictionary", action="store_true", help="score that baseline instead")
    args, options = parser.parse_known_args()
    args.runs.mkdir(exist_ok=True)
    corpus = "conll" if args.name == "imported" else args.name
    with TemporaryDirectory() as folder:
        train, dev, test = corpora.splits(corpus, args.data, scratch := Path(folder))
        if args.dictionary:
            show("dictionary", dictionary(kintag.read(train), kintag.read(test)))
            return
        options += ["--dev", dev] if dev else []
        options += ["--text", corpora.power_raw(args.data, scratch)] if args.regulations else []
        results = []
        for seed in args.seeds:
            model = args.runs / f"{args.folder or args.name}{'' if seed == '0' else f'-{seed}'}"
            if not args.reuse:
                make = ["import", IMPORTED, "--examples"] if args.name == "imported" else ["train"]
                command = [*make, train, "-o", model, "--seed", seed, *options]
                started = time.perf_counter()
                subprocess.run([sys.executable, "-m", "kintag", *command], check=True)
                print(f"{model.name}: made in {(time.perf_counter() - started) / 60:.1f} minutes")
            results.append(measure(model, corpus, test, scratch))
    if len(results) > 1:
        print(f"mean {statistics.mean(results):.2f}, deviation {statistics.stdev(results):.2f}")


def measure(model: Path, corpus: str, test: Path, scratch: Path) -> float:
    default = kintag.load(model)
    other = kintag.load(model, memory="knn" if default.memory_mode == "none" else "none")
    is_joint = corpus == "ud-zh"
    result = report(f"{model.name}: default memory mode", default, test, raw=is_joint)
    report(f"{model.name}: the other mode", other, test, raw=is_joint)
    if corpus == "conll":
        written = corpora.save(corpora.as_written(kintag.read(test)), scratch / "raw.jsonl")
        report(f"{model.name}: raw text", default, written)
    elif corpus == "ewt":
        report(f"{model.name}: raw text", default, test, raw=True)
    return result


def report(title: str, tagger: kintag.Tagger, gold: Path, *, raw: bool = False) -> float:
    return show(f"{title} ({tagger.memory_mode})", kintag.evaluate(tagger, gold, raw=raw).scores)


def show(title: str, scores: kintag.Scores) -> float:
    low, high = scores.interval
    line = f"{title}: {100 * scores.overall.f1:.2f} [{100 * low:.1f}, {100 * high:.1f}]"
    if unseen := scores.unseen:
        line += f"; unseen F1 {100 * unseen.f1:.1f}, recall {100 * unseen.recall:.1f}"
    print(line, flush=True)
    return 100 * scores.overall.f1


def dictionary(train: list[kintag.Document], test: list[kintag.Document]) -> kintag.Scores:
    """The longest match over the training mentions, each with its commonest label."""
    counts = defaultdict(Counter)
    for document in train:
        for span in document.spans:
            counts[span.text][span.label] += 1
    mention = re.compile("|".join(map(re.escape, sorted(counts, key=len, reverse=True))))

    def tag(text: str) -> kintag.Document:
        matches = mention.finditer(text)
        spans = [kintag.Span(*m.span(), counts[m[0]].most_common(1)[0][0], m[0]) for m in matches]
        return kintag.Document(text, spans)

    return score(test, [tag(document.text) for document in test], "ner")


if __name__ == "__main__":
    main()
