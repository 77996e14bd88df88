"""Time and peak memory of whole processes: the first answer, and ten times the input.

python benchmarks/footprint.py DATA      after accuracy.py DATA imported, and conll
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

SENTENCE = "Maria Lindqvist flew from Oslo to Lisbon for Siemens."
PIPELINE = """
import sys, transformers
tag = transformers.pipeline("ner", "dslim/bert-base-NER", aggregation_strategy="simple")
print(tag(sys.argv[1]))
"""
API = "import sys, kintag; print(kintag.load(sys.argv[1]).tag(sys.argv[2]))"


def measure(title: str, arguments: list[object], *, repeats: int = 1) -> None:
    # This process stays small, since a child's peak memory starts from its parent's.
    seconds, peaks = [], []
    for _ in range(repeats):
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"HF_HUB_OFFLINE": "1"},
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"{title} failed")
        seconds.append(time.perf_counter() - started)
        peaks.append(usage.ru_maxrss / 1024)
    print(f"{title:44}{statistics.median(seconds):7.2f} s {max(peaks):6.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=Path, default=Path("runs"))
    args = parser.parse_args()
    model, tag = args.runs / "imported", ["-m", "kintag", "tag"]
    one = [*tag, model, "--text", SENTENCE]
    measure("first answer: transformers pipeline", ["-c", PIPELINE, SENTENCE], repeats=3)
    measure("first answer: kintag.load", ["-c", API, model, SENTENCE], repeats=3)
    measure("first answer: kintag tag", one, repeats=3)
    measure(
        "first answer: with kNN and evidence", [*one, "--memory=knn", "--evidence=3"], repeats=3
    )

    source = args.data / "conll2003/train.txt"
    convert = [sys.executable, "-m", "kintag", "convert", source, "--to", "text"]
    lines = subprocess.run(convert, capture_output=True, check=True, text=True).stdout.splitlines()
    path = args.runs / "input.txt"
    for step in (10, 1):
        path.write_text(text := "\n".join(lines[::step]))
        title = f"{len(text.split()):,} words as lines"
        measure(title, [*tag, args.runs / "conll", path, "--from=text"])


if __name__ == "__main__":
    main()
