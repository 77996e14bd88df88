"""Seconds to read CoNLL-2003's training set in each format, at its size and at ten times that."""

import argparse
import contextlib
import csv
import io
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from spacy.training.converters import conll_ner_to_docs

import kintag
from kintag.limits import LONGEST_JSON_LINE, LONGEST_TEXT

FORMATS = ["conllu", "jsonl", "doccano", "label-studio", "cluener", "hf", "parquet", "docbin"]


def seconds(job, n_rounds: int) -> float:
    times = []
    for _ in range(n_rounds):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return min(times)


def command(*arguments: object) -> int:
    line = [sys.executable, "-m", "kintag", *map(str, arguments)]
    return subprocess.run(line, capture_output=True).returncode


def reading(path: Path) -> float:
    """In a new process, as a user would, but without its start-up."""
    code = "import kintag, sys, time; t = time.perf_counter(); kintag.read(sys.argv[1]); "
    line = [sys.executable, "-c", code + "print(time.perf_counter() - t)", path]
    return float(subprocess.run(line, capture_output=True, check=True).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--formats", nargs="*", default=FORMATS)
    arguments = parser.parse_args()
    train = arguments.data / "conll2003/train.txt"
    content, documents = train.read_text(encoding="utf-8"), kintag.read(train)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "data")
        for format in ["conll", "csv", *arguments.formats]:
            times = []
            for n_copies in (1, 10):
                if format == "conll":
                    path.write_text(content * n_copies, encoding="utf-8")
                elif format == "csv":
                    with path.open("w", encoding="utf-8", newline="") as file:
                        csv.writer(file).writerows(map(str.split, content.splitlines() * n_copies))
                else:
                    kintag.write(documents * n_copies, path, format=format)
                times.append(reading(path))
            print(f"{format:14}{times[0]:6.2f} s, and {times[1]:5.1f} s at ten times", flush=True)

        with contextlib.redirect_stdout(io.StringIO()):
            peer = seconds(lambda: list(conll_ner_to_docs(content, n_sents=1, no_print=True)), 1)
        print(f"spaCy's converter, the same column file: {peer:.2f} s")
        for job in (["inspect", train], ["convert", train, "--to", "jsonl"]):
            print(f"kintag {job[0]}: {seconds(lambda job=job: command(*job), 3):.2f} s")

        too_much = {
            "A long line": "a" * (LONGEST_TEXT + 1),
            "A long text in JSON": f'{{"text": "{"a" * (LONGEST_TEXT + 1)}"}}',
            "A long line of JSON": "[" + " " * LONGEST_JSON_LINE,
            "Deep JSON": '{"text": "a", "x": ' + "[" * 1_000_000,
        }
        for name, text in too_much.items():
            path.write_text(text, encoding="utf-8")
            assert command("inspect", path) == 1
            print(f"{name} is refused in {seconds(lambda: command('inspect', path), 2):.2f} s")


if __name__ == "__main__":
    main()
