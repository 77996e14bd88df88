"""Preparing the public corpora. DATA is a folder laid out as docs/benchmarks.md describes."""

import json
import random
import re
from dataclasses import replace
from pathlib import Path

from sacremoses import MosesDetokenizer

import kintag
from kintag.text.splitter import characters

PEOPLES_DAILY_CHARACTERS = 440_000


def splits(name: str, data: Path, scratch: Path) -> tuple[Path, Path | None, Path]:
    """The train, dev and test files of a corpus."""
    if name == "pku":
        return peoples_daily(data, scratch), None, data / "sighan2005/pku/test.utf8"
    pattern = {
        "conll": "conll2003/{}.txt",
        "resume": "resume/{}.char.bmes",
        "ewt": "ud_en_ewt/{}.conllu",
    }[name]
    return (
        data / pattern.format("train"),
        data / pattern.format("dev"),
        data / pattern.format("test"),
    )


def peoples_daily(data: Path, scratch: Path) -> Path:
    """A random part of People's Daily, without compound marks or any line of the PKU test."""
    test = {"".join(d.text.split()) for d in kintag.read(data / "sighan2005/pku/test.utf8")}
    lines = [
        re.sub(r"[\[\]]", "", line)
        for part in sorted((data / "peoples_daily_1998_seg").glob("part*.txt"))
        for line in part.read_text(encoding="utf-8").splitlines()
    ]
    random.Random(0).shuffle(lines)
    kept, size = [], 0
    for line in lines:
        text = "".join(line.split())
        if size < PEOPLES_DAILY_CHARACTERS and text not in test:
            kept.append(line + "\n")
            size += len(text)
    (path := scratch / "peoples_daily.txt").write_text("".join(kept), encoding="utf-8")
    return path


def as_written(documents: list[kintag.Document]) -> list[kintag.Document]:
    """Tokenised English with the spacing that people use, by the Moses detokeniser."""
    moses, written = MosesDetokenizer("en"), []
    for document in documents:
        text = moses.detokenize([token.text for token in document.tokens], unescape=False)
        text = text.replace(" n't", "n't")
        before, after = characters(document.text), characters(text)
        starts, ends = (
            dict(zip(before[:, i].tolist(), after[:, i].tolist(), strict=True)) for i in (0, 1)
        )
        spans = [
            replace(
                s, start=starts[s.start], end=ends[s.end], text=text[starts[s.start] : ends[s.end]]
            )
            for s in document.spans
        ]
        written.append(kintag.Document(text, spans))
    return written


def save(documents: list[kintag.Document], path: Path) -> Path:
    path.write_text("".join(json.dumps(d.to_dict()) + "\n" for d in documents), encoding="utf-8")
    return path
