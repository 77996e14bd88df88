"""Words a second on a GPU, against the transformers pipeline in bfloat16 at its best batch size.

python benchmarks/gpu.py DATA [--device cuda] [--sentences N]     after accuracy.py DATA imported

Both run the same weights on raw CoNLL-2003 test text, and end with spans on the host. With
--device cpu the same code runs on the CPU, which shows only that it works.
"""

import argparse
import random
import statistics
from functools import partial
from pathlib import Path

import corpora
from accuracy import IMPORTED
from timing import interleaved_rates

import kintag

# isort: split
import torch
import transformers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--model", type=Path, default=Path("runs/imported"))
    parser.add_argument("--source", default=IMPORTED, help="what the model was imported from")
    parser.add_argument("--sentences", type=int, help="default: all")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[16, 32, 64, 128, 256, 512])
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    gold = kintag.read(args.data / "conll2003/test.txt")
    gold = random.Random(0).sample(gold, args.sentences or len(gold))
    n_words = sum(len(document.tokens) for document in gold)
    texts = [document.text for document in corpora.as_written(gold)]

    device = "cpu:0" if args.device == "cpu" else args.device
    taggers = {
        f"kintag, memory {mode}": kintag.load(args.model, memory=mode, device=device)
        for mode in ("none", "knn")
    }
    pipeline = transformers.pipeline(
        "ner", args.source, aggregation_strategy="simple", device=args.device, dtype=torch.bfloat16
    )
    peers = {
        f"pipeline, sorted batches of {size}": partial(
            lambda size, texts: pipeline(sorted(texts, key=len), batch_size=size), size
        )
        for size in args.batch_sizes
    }
    ours = {
        name: partial(lambda tagger, texts: list(tagger.tag_many(texts)), tagger)
        for name, tagger in taggers.items()
    }
    rounds = interleaved_rates(peers | ours, texts, n_words, n_rounds=args.rounds)
    rates = {name: statistics.median(own) for name, own in rounds.items()}
    best = max(rates[name] for name in peers)
    hardware = "the CPU" if args.device == "cpu" else torch.cuda.get_device_name(device)
    print(f"{len(texts):,} sentences, {n_words:,} words, on {hardware}")
    for name, rate in rates.items():
        line = f"{name:34}{rate:9,.0f} words/s {rate / best:6.2f}x"
        if name in taggers:
            line += f"   F1 {100 * kintag.evaluate(taggers[name], gold).scores.overall.f1:.2f}"
        print(line)
    on_cpu = kintag.evaluate(kintag.load(args.model, memory="none"), gold)
    print(f"F1 through ONNX Runtime, memory none: {100 * on_cpu.scores.overall.f1:.2f}")


if __name__ == "__main__":
    main()
