"""Preparing the public corpora. DATA is a folder laid out as docs/benchmarks.md describes."""

import random
import re
from dataclasses import replace
from pathlib import Path

from sacremoses import MosesDetokenizer

import kintag
from kintag.text.splitter import characters

# Characters of People's Daily. The larger is the size of the bakeoff's PKU training file.
PEOPLES_DAILY = {"pku": 440_000, "pku-large": 1_800_000}
_AS_THEY_ARE = {
    "conll": "conll2003/{}.txt",
    "resume": "resume/{}.char.bmes",
    "ewt": "ud_en_ewt/{}.conllu",
    "ud-zh": "ud_zh_gsd_r1.4/{}.conllu",
    "wnut": "wnut17/{}.conll",
}
NAMES = [*_AS_THEY_ARE, *PEOPLES_DAILY, "power-grid", "cluener", "weibo", "msra", "msr", "ritter"]


def splits(name: str, data: Path, scratch: Path) -> tuple[Path, Path | None, Path]:
    """The train, dev and test files of a corpus."""
    parts = ("train", "dev", "test")
    if name in _AS_THEY_ARE:
        return tuple(data / _AS_THEY_ARE[name].format(part) for part in parts)
    if name in PEOPLES_DAILY:
        train = peoples_daily(data, scratch, PEOPLES_DAILY[name])
        return train, None, data / "sighan2005/pku/test.utf8"
    if name == "weibo":
        return tuple(weibo(data / f"weibo/{part}.conll", scratch) for part in parts)
    if name == "cluener":  # its test file has no labels
        return data / "cluener/train.json", None, data / "cluener/dev.json"
    if name == "msra":
        return msra_pieces(data / "msra", scratch), None, data / "msra/test.txt"
    if name == "msr":
        folder = data / "sighan2005/msr"
        return folder / "train_tail_normalized.txt", None, folder / "test.utf8"
    if name == "ritter":  # it has no official split
        tweets = kintag.read(data / "ritter_pos/all.txt")
        random.Random(0).shuffle(tweets)
        a, b = round(0.7 * len(tweets)), round(0.85 * len(tweets))
        shares = zip(parts, (tweets[:a], tweets[a:b], tweets[b:]), strict=True)
        return tuple(save(own, scratch / f"ritter-{part}.jsonl") for part, own in shares)
    return data / "power_grid/train.txt", None, data / "power_grid/test.txt"


def weibo(path: Path, scratch: Path) -> Path:
    """Without the digits that give each character's place in its word."""
    text = re.sub(r"(?m)^(.+?)\d+\t", r"\1\t", path.read_text(encoding="utf-8"))
    (cleaned := scratch / path.name).write_text(text, encoding="utf-8")
    return cleaned


def msra_pieces(folder: Path, scratch: Path) -> Path:
    """The three public pieces of the training set, about a sixth of it."""
    pieces = [folder / f"train_piece_{name}" for name in ("a.txt", "b.txt", "val")]
    documents = [replace(d, extra={}) for piece in pieces for d in kintag.read(piece)]
    return save(documents, scratch / "msra.jsonl")


def power_raw(data: Path, scratch: Path) -> Path:
    """The regulations, less each line whose Han characters hold a test sentence or lie in one."""

    def bare(text: str) -> str:
        return re.sub("[^\u4e00-\u9fff]", "", text)

    test = {bare(d.text) for d in kintag.read(data / "power_grid/test.txt")} - {""}
    joined = "\n".join(test)
    lines = (data / "power_raw/regulations.txt").read_text(encoding="utf-8").splitlines()
    kept = [
        kintag.Document(line)
        for line in lines
        if (own := bare(line)) not in joined and not any(sentence in own for sentence in test)
    ]
    return save(kept, scratch / "regulations.jsonl")


def peoples_daily(data: Path, scratch: Path, n_characters: int) -> Path:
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
        if size < n_characters and text not in test:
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
    kintag.write(documents, path)
    return path
