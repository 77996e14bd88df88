"""What the memory costs: tagging in each mode and with corrections, adding one, and its size.

python benchmarks/memory_speed.py DATA NAME MODEL [--sentences N] [--corrections N]
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import corpora
from timing import interleaved_rates

import kintag
from kintag.workflows.inspection import describe_model

N_ADDED = 40
MEMORY_FILES = ("builds/*/index.faiss", "builds/*/entries.npy", "builds/*/nodes.npy", "*.sqlite")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("name", choices=corpora.NAMES)
    parser.add_argument("model", type=Path)
    parser.add_argument("--sentences", type=int, default=500)
    parser.add_argument("--corrections", type=int, default=300)
    args = parser.parse_args()
    described = describe_model(args.model)
    n_stored = described["counts"]["indexed_tokens"]
    size = sum(file.stat().st_size for name in MEMORY_FILES for file in args.model.glob(name))
    print(f"{n_stored:,} stored tokens, {size / n_stored:.0f} bytes each")

    with TemporaryDirectory(dir=args.model.parent) as folder:
        gold = kintag.read(corpora.splits(args.name, args.data, Path(folder))[2])
        corrected = kintag.load(copy := shutil.copytree(args.model, Path(folder, "m")), threads=1)
        corrected.memory.add(corrected.examples("dev")[: args.corrections])
        taggers = {m: kintag.load(args.model, memory=m, threads=1) for m in described["dev_scores"]}
        taggers[f"{corrected.memory_mode} with {args.corrections} corrections"] = corrected
        texts = [document.text for document in gold[: args.sentences]]
        n_tokens = sum(len(document.tokens) for document in corrected.tag_many(texts))
        contenders = {name: lambda own, t=t: list(t.tag_many(own)) for name, t in taggers.items()}
        rates = interleaved_rates(contenders, texts, n_tokens, n_rounds=5)
        for name, own in rates.items():
            ratio = statistics.median(a / b for a, b in zip(own, rates["none"], strict=True))
            default = " (default)" * (name == corrected.memory_mode)
            print(f"{name}{default}: {statistics.median(own):,.0f} tokens/s, {ratio:.2f}x")
        adding(corrected, gold[-N_ADDED:], copy)


def adding(tagger: kintag.Tagger, documents: list[kintag.Document], model: Path) -> None:
    times = {"tagging": [], "a disk sync": [], "adding, until in effect": []}
    with (model.parent / "sync").open("wb", buffering=0) as file:
        for document in documents:
            jobs = (
                lambda d=document: tagger.tag(d.text),
                lambda: (file.write(bytes(4096)), os.fsync(file.fileno())),
                lambda d=document: (tagger.memory.add([d]), tagger.edition()),
            )
            for own, job in zip(times.values(), jobs, strict=True):
                started = time.perf_counter()
                job()
                own.append(1000 * (time.perf_counter() - started))
    print(", ".join(f"{name} {statistics.median(own):.1f} ms" for name, own in times.items()))
    line = corpora.save(
        [kintag.Document("One more.", partial=False, spans=[])], model.parent / "one"
    )
    if tagger.task == "ner":
        started = time.perf_counter()
        command = [sys.executable, "-m", "kintag", "memory", "add", model, line]
        subprocess.run(command, check=True, capture_output=True)
        print(f"kintag memory add, start-up included: {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    main()
