"""Corrupt 2% of a training set's mentions, train on it, and count them in the audit's top 100.

python benchmarks/audit.py DATA NAME [--reuse] [--encoder E] [--threads N]
"""

import argparse
import random
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import corpora

import kintag
from kintag.text.flat import tokens_of
from kintag.text.forms import unit_of
from kintag.text.splitter import Splitter

SHARE, TOP = 0.02, 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("name", choices=corpora.NAMES)
    parser.add_argument("--reuse", action="store_true", help="audit the model of an earlier run")
    parser.add_argument("--encoder")
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    model = Path("runs", f"corrupted-{args.name}")
    with TemporaryDirectory() as folder:
        train, dev, _ = corpora.splits(args.name, args.data, Path(folder))
        documents, planted = corrupt(kintag.read(train))
        if not args.reuse:
            file = corpora.save(documents, Path(folder, "corrupted.jsonl"))
            kintag.train(file, output=model, dev=dev, encoder=args.encoder, threads=args.threads)
    started = time.perf_counter()
    findings = kintag.audit(kintag.load(model, threads=args.threads), n=TOP)
    n_planted = sum(
        any(start < f.end and f.start < end for start, end in planted.get(f.text, ()))
        for f in findings
    )
    print(
        f"{args.name}: {n_planted} of the top {len(findings)} are among the "
        f"{sum(map(len, planted.values()))} corrupted; {time.perf_counter() - started:.0f} s"
    )


def corrupt(documents: list[kintag.Document]) -> tuple[list[kintag.Document], dict[str, list]]:
    """Relabel, delete or lengthen mentions, with equal odds. Also gives their places, by text."""
    rng, planted, corrupted = random.Random(0), {}, []
    labels = sorted({span.label for document in documents for span in document.spans})
    splitter = Splitter(unit_of(document.text for document in documents))
    for document in documents:
        spans, ends = [], tokens_of(document, splitter)[:, 1].tolist()
        limits = [span.start for span in document.spans[1:]] + [len(document.text)]
        for span, limit in zip(document.spans, limits, strict=False):
            if rng.random() >= SHARE:
                spans.append(span)
                continue
            planted.setdefault(document.text, []).append((span.start, span.end))
            end = next((end for end in ends if span.end < end <= limit), None)
            fault = rng.choice(["label", "delete", "lengthen"][: 3 if end else 2])
            if fault == "label":
                others = [label for label in labels if label != span.label]
                spans.append(replace(span, label=rng.choice(others)))
            elif fault == "lengthen":
                spans.append(replace(span, end=end, text=document.text[span.start : end]))
        corrupted.append(replace(document, spans=spans))
    return corrupted, planted


if __name__ == "__main__":
    main()
