"""Seconds for each command, and for its Python call, on 20 labelled texts and on a whole file.

python benchmarks/commands.py runs/resume DATA/resume/train.char.bmes

A command is a new process. A call is made in this one, on a tagger that has been used already.
Tagging has frontier.py, interfaces.py and footprint.py, and each file format reading.py.
"""

import argparse
import io
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr
from dataclasses import dataclass, replace
from pathlib import Path

import kintag
from kintag.scoring.scores import score

N_SMALL, MOST_CORRECTIONS = 20, 1000


@dataclass(frozen=True)
class Job:
    title: str
    command: list[object] | None
    call: Callable[[], object] | None = None
    has_input: bool = True  # otherwise the size makes no difference


def jobs(model: Path, documents: list[kintag.Document], scratch: Path) -> Iterator[Job]:
    """In an order in which each leaves the model as the next one needs it."""
    model, out = shutil.copytree(model, scratch / "model"), scratch / "out"
    tagger = kintag.load(model)
    tagger.tag(documents[0].text, evidence=1)
    # Reversed, the texts are new to the model even if it was trained on them.
    texts = [" ".join(document.text.split()[::-1]) for document in documents]
    texts = [d.text[::-1] for d in documents] if tagger.unit == "character" else texts
    terms = sorted({s.text for d in documents for s in d.spans or () if len(s.text) <= 20})
    lines = {"texts.txt": texts, "terms.tsv": [f"{term}\t{tagger.labels[0]}" for term in terms]}
    for name, own in lines.items():
        (scratch / name).write_text("\n".join(own), encoding="utf-8")
    raw, word_list = (scratch / name for name in lines)
    kintag.write(documents, gold := scratch / "gold.conll", format="conll")
    kintag.write(documents[:MOST_CORRECTIONS], fixes := scratch / "fixes.jsonl")
    answers = [replace(d, spans=d.spans[len(d.text) % 2 :]) for d in documents]
    kintag.write(answers, predicted := scratch / "predicted.jsonl")

    yield Job("--help", ["--help"], has_input=False)
    yield Job("load", ["labels", "list", model], lambda: kintag.load(model), has_input=False)
    yield Job("inspect MODEL", ["inspect", model], has_input=False)
    yield Job("inspect FILE", ["inspect", gold])
    yield Job("read", None, lambda: kintag.read(gold))
    yield Job("write", None, lambda: kintag.write(documents, out, format="conll"))
    yield Job("convert", ["convert", gold, "--to", "jsonl", "-o", out])
    yield Job("score", ["score", gold, predicted], lambda: score(documents, answers, tagger.task))
    evaluate = ["evaluate", model, gold]
    yield Job("evaluate", evaluate, lambda: kintag.evaluate(tagger, gold))
    yield Job(
        "evaluate --report",
        [*evaluate, "--report", out],
        lambda: kintag.evaluate(tagger, gold, report=out),
    )
    yield Job("audit", ["audit", model], lambda: kintag.audit(tagger), has_input=False)
    suggest = ["suggest", model, raw, "--from", "text"]
    yield Job("suggest", suggest, lambda: kintag.suggest(tagger, texts))
    yield Job(
        "export",
        ["export", model, "-o", scratch / "shared"],
        lambda: kintag.export(tagger, output=scratch / "shared"),
        has_input=False,
    )
    yield Job(
        "terms add",
        ["terms", "add", model, word_list, "--force"],
        lambda: tagger.terms.add_file(word_list, force=True),
    )
    yield Job("terms list", ["terms", "list", model], tagger.terms.list)
    held = [term.text for term in tagger.terms.list()]
    yield Job(
        "terms remove", ["terms", "remove", model, "--", *held], lambda: tagger.terms.remove(held)
    )
    yield Job("memory add", ["memory", "add", model, fixes], lambda: tagger.memory.add_file(fixes))
    yield Job("memory list", ["memory", "list", model], tagger.memory.list)
    old = tagger.labels[0]
    yield Job(
        "labels rename",
        ["labels", "rename", model, old, "RENAMED"],
        lambda: tagger.memory.rename_label(old, "RENAMED"),
    )
    ids = [correction.id for correction in tagger.memory.list()]
    yield Job("memory remove", ["memory", "remove", model, *ids], lambda: tagger.memory.remove(ids))
    train = ["train", gold, "-o", scratch / "new", "--encoder", "lattice", "--epochs", 1]
    yield Job("train a lattice, 1 epoch", train)


def processor_time() -> float:
    return time.process_time() + sum(os.times()[2:4])


def seconds(job: Job, side: str, clock: Callable[[], float]) -> float | None:
    started = clock()
    if side == "call" and job.call:
        job.call()
    elif side == "command" and job.command:
        line = [sys.executable, "-m", "kintag", *map(str, job.command)]
        if (done := subprocess.run(line, capture_output=True, text=True)).returncode:
            raise SystemExit(f"{job.title} failed: {done.stderr}")
    else:
        return None
    return clock() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="an entity model with examples; it is copied")
    parser.add_argument("file", type=Path, help="labelled text of the model's kind")
    parser.add_argument("--skip", nargs="*", default=[], help="such as train or audit")
    parser.add_argument("--processor-time", action="store_true", help="for a busy machine")
    args = parser.parse_args()
    clock = processor_time if args.processor_time else time.perf_counter
    documents = [document for document in kintag.read(args.file) if document.text.strip()]
    columns = [(side, n) for side in ("command", "call") for n in (N_SMALL, len(documents))]
    table: dict[str, list[float | None]] = {}
    for side, n in columns:
        with tempfile.TemporaryDirectory() as scratch, redirect_stderr(io.StringIO()):
            for job in jobs(args.model, documents[:n], Path(scratch)):
                is_due = (job.has_input or n == N_SMALL) and job.title.split()[0] not in args.skip
                cell = seconds(job, side, clock) if is_due else None
                table.setdefault(job.title, []).append(cell)
    print(
        f"{len(documents):,} texts of {sum(len(d.text) for d in documents):,} characters, "
        f"of which up to {MOST_CORRECTIONS:,} are corrections.\n"
    )
    print("| |", *(f"{side.capitalize()}, {n:,} texts |" for side, n in columns))
    print("|---|" + "---:|" * len(columns))
    for title, cells in table.items():
        print(f"| {title} |", *("|" if cell is None else f"{cell:.3f} |" for cell in cells))


if __name__ == "__main__":
    main()
