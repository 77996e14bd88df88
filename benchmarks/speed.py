"""Words a second on raw CoNLL-2003 test text, beside the peers, in interleaved rounds.

python benchmarks/speed.py DATA [--sentences N] [--rounds N]     after accuracy.py DATA imported
"""

import argparse
import random
import statistics
import subprocess
import sys
from pathlib import Path

import corpora
import peers
from accuracy import IMPORTED
from timing import interleaved_rates

import kintag


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sentences", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--runs", type=Path, default=Path("runs"))
    args = parser.parse_args()
    gold = random.Random(0).sample(kintag.read(args.data / "conll2003/test.txt"), args.sentences)
    n_words = sum(len(document.tokens) for document in gold)
    texts = [document.text for document in corpora.as_written(gold)]
    model = args.runs / "imported"

    def api(path: Path, *, evidence: int = 0, **options: str) -> peers.Peer:
        tagger = kintag.load(path, **options)
        return lambda texts: list(tagger.tag_many(texts, evidence=evidence))

    def command_line(texts: list[str]) -> None:
        command = [sys.executable, "-m", "kintag", "tag", model, "--memory", "none"]
        subprocess.run(command, input="\n".join(texts).encode(), capture_output=True, check=True)

    single = kintag.load(model, memory="none")
    contenders = {
        "transformers pipeline": peers.pipeline(IMPORTED),
        "pipeline, sorted batches of 16": peers.pipeline(IMPORTED, batch_size=16),
        **{
            f"stock int8, sorted batches of {size}": peers.stock_int8(
                IMPORTED, args.runs, batch_size=size
            )
            for size in (1, 8, 32)
        },
        "kintag": api(model, memory="none"),
        "kintag, kNN": api(model, memory="knn"),
        "kintag, kNN and evidence": api(model, memory="knn", evidence=3),
        "kintag, a call a sentence": lambda texts: [single.tag(text) for text in texts],
        "kintag tag, start-up included": command_line,
    }
    if (args.runs / "conll").exists():
        contenders["kintag's own CoNLL model"] = api(args.runs / "conll")
    rates = interleaved_rates(contenders, texts, n_words, n_rounds=args.rounds)
    baseline = statistics.median(rates["transformers pipeline"])
    print(f"{len(texts):,} sentences, {n_words:,} words")
    for name, own in rates.items():
        rate = statistics.median(own)
        spread = f"({min(own):,.0f} to {max(own):,.0f})"
        print(f"{name:36}{rate:7,.0f} words/s {spread:18}{rate / baseline:6.2f}x")


if __name__ == "__main__":
    main()
