"""The taggers of each corpus, which are made if they are missing."""

import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import accuracy
from contender import Contender
from peers import bert, crfsuite, spacy_ner

import kintag
from contest.corpus import Corpus
from contest.isolation import apart

PIPELINE, STOCK, SPACY, CRFSUITE = "transformers pipeline", "Stock int8", "spaCy", "CRFsuite"

# Each folder, and how it is made: by `kintag distill` from an earlier one, or by accuracy.py.
MODELS = {
    "conll": {
        "imported": "accuracy imported --memory none",
        "conll-cascade": "distill imported",
        "conll-student": "distill imported --teacher-share 0 --memory none",
        "conll-narrow": "distill imported --encoder intfloat/e5-small-v2 --memory none",
        "conll-shallow": "distill imported --layers 4 --memory none",
    },
    "resume": {
        "resume-bert": "accuracy resume --lattice --epochs 3 --layers 9 --memory none",
        "resume-cascade": "distill resume-bert --memory none",
        "resume-student": "distill resume-bert --teacher-share 0 --memory none",
        "resume": "accuracy resume",
        "resume-conv": "accuracy resume --encoder conv --memory none",
    },
    "cluener": {"cluener-conv": "accuracy cluener --encoder conv --memory none"},
}
# With its many labels, Chinese is tagged faster in BIO, and on Resume just as well.
_CRF_SCHEMES = {"en": "bioes", "zh": "bio"}


@dataclass(frozen=True)
class Entrant:
    name: str
    version: str  # changes when its answers may
    load: Callable[..., Contender]
    batch_sizes: tuple[int, ...] = ()  # to choose from; `load` then takes `batch_size`
    remark: str = ""
    is_peer: bool = True
    lengths: Callable[[list[str]], list[int]] | None = None  # by which it sorts texts into batches

    @property
    def title(self) -> str:
        return f"{self.name}, {self.remark}" if self.remark else self.name


def peers(corpus: Corpus, folder: Path, *, n_steps: int, makes: bool) -> list[Entrant]:
    folder.mkdir(parents=True, exist_ok=True)
    language, scheme = corpus.language, _CRF_SCHEMES[corpus.language]

    def has(path: Path, make: Callable[[], None]) -> bool:
        if makes and not path.exists():
            print(f"Making {path}", file=sys.stderr)
            apart(make)
        return _is_there(path)

    def stamp(path: Path) -> str:
        return str(path.stat().st_mtime_ns)

    entrants = []
    if corpus.name == "conll":
        name = accuracy.IMPORTED
        sorting = partial(Entrant, lengths=partial(bert.lengths, name))
        entrants.append(sorting(PIPELINE, name, partial(bert.pipeline, name), (8, 16, 32)))
        if has(path := folder / "stock-int8.onnx", lambda: bert.export_int8(name, path)):
            load = partial(bert.stock_int8, name, path)
            entrants.append(sorting(STOCK, stamp(path), load, (8, 16, 32, 64)))
    if has(
        path := folder / f"spacy-{corpus.name}",
        lambda: spacy_ner.train(*corpus.train_and_dev(), path, language=language, n_steps=n_steps),
    ):
        load, remark = partial(spacy_ner.load, path), f"{spacy_ner.n_steps_of(path):,} steps"
        entrants.append(Entrant(SPACY, stamp(path), load, (16, 64, 256), remark))
    if has(
        path := folder / f"crfsuite-{corpus.name}-{scheme}",
        lambda: crfsuite.train(corpus.train(), path, language=language, scheme=scheme),
    ):
        entrants.append(
            Entrant(CRFSUITE, stamp(path), partial(crfsuite.load, path, language=language))
        )
    return entrants


def models(corpus: Corpus, runs: Path, *, evidence: int, makes: bool) -> list[Entrant]:
    entrants = []
    for name, recipe in MODELS[corpus.name].items():
        manifest = runs / name / "kintag.json"
        if makes and not manifest.exists():
            _make(name, recipe, corpus.data, runs)
        if _is_there(manifest):
            build = json.loads(manifest.read_text(encoding="utf-8"))["build"]
            load = partial(_load, runs / name, evidence=evidence)
            entrants.append(Entrant(name, build, load, is_peer=False))
    return entrants


def _is_there(path: Path) -> bool:
    if not path.exists():
        print(f"Left out, since there is no {path}", file=sys.stderr)
    return path.exists()


def _make(name: str, recipe: str, data: Path, runs: Path) -> None:
    tool, source, *options = recipe.split()
    if tool == "distill":
        command = ["-m", "kintag", "distill", runs / source, "-o", runs / name]
    else:
        command = [accuracy.__file__, data, source, "--runs", runs, "--as", name]
    subprocess.run([sys.executable, *command, *options], check=True, stdout=sys.stderr)


def _load(path: Path, *, evidence: int) -> Contender:
    """With the folder's defaults, and so with a thread for each core that the process may use."""
    tagger = kintag.load(path)
    return Contender(
        lambda texts: list(tagger.tag_many(texts, evidence=evidence)),
        lambda _, document: document.spans,
    )
