"""Read every public corpus, check its counts, and take it through each format that can hold it."""

import argparse
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import kintag
from kintag.formats.reading import read_corpus
from kintag.formats.writing import Writer
from kintag.settings import Reading
from kintag.text.flat import flatten
from kintag.text.spacing import is_gap

BY_OFFSETS = ["jsonl", "doccano", "label-studio", "cluener", "brat", "docbin"]
BY_ROWS = ["hf", "parquet"]
BY_LINES = ["conll", "conllu", "segmented"]


@dataclass
class Published:
    """A count is None, or a list is empty, where the corpus' makers give none."""

    files: list[str]
    task: str | None
    n_texts: list[int | None] = field(default_factory=list)
    n_spans: list[int | None] = field(default_factory=list)
    reading: Reading = field(default_factory=Reading)


def named(pattern: str, parts: str = "train dev test") -> list[str]:
    return [pattern.format(part) for part in parts.split()]


CROSSNER = {
    "ai": [100, 350, 431],
    "literature": [100, 400, 416],
    "music": [100, 380, 465],
    "politics": [200, 541, 651],
    "science": [200, 450, 543],
}
CONLLU_CASES = (
    "empty-nodes layered-features maximal-empty-node minimal-empty-node multiple-features "
    "nmod-obl tanl whitespace"
)
DOCCANO = (
    "export_relation_extraction export_sequence_labeling import_overlapping "
    "import_relation_extraction real_export_label"
)
CORPORA = {
    "conll": Published(named("conll2003/{}.txt"), "ner", [14041, 3250, 3453], [23499, 5942, 5648]),
    "resume": Published(named("resume/{}.char.bmes"), "ner", [3821, 463, 477], [13440, 1497, 1630]),
    "weibo": Published(named("weibo/{}.conll"), "ner", [1350, 270, 270], [1895, 389, 418]),
    "msra": Published(
        named(
            "msra/{}", "test.txt test_4631.txt train_piece_a.txt train_piece_b.txt train_piece_val"
        ),
        "ner",
        [3442, 4631, 2363, 2391, 3000],
        [6190, 6192, 3818, 3822, 5011],
    ),
    "cluener": Published(
        named("cluener/{}.json", "train dev"), "ner", [10748, 1343], [23971, 3072]
    ),
    "cluener-test": Published(["cluener/test.json"], None, [1345]),
    "power-grid": Published(
        named("power_grid/{}.txt", "train test"), "ner", [8829, 1006], [26031, 2816]
    ),
    # Not counting its form feeds and U+2028 as line ends, which would give 40,009 filled lines.
    "power-raw": Published(["power_raw/regulations.txt"], None, [39524]),
    "sighan": Published(
        named("sighan2005/{}/test.utf8", "pku msr cityu as"),
        "cws",
        [],
        [104372, 106873, 40936, 122610],
    ),
    "sighan-train": Published(
        named("sighan2005/{}/train_tail_normalized.txt", "pku msr"), "cws", [1906, 8693]
    ),
    "sighan-raw": Published(named("sighan2005/{}/test_raw.utf8", "pku msr cityu as"), None),
    "sighan-gbk": Published(
        named("formats/sighan_score/pku_{}.gbk.txt", "baseline_output test_gold"),
        "cws",
        n_spans=[112281, 104372],
        reading=Reading(encoding="gbk"),
    ),
    "peoples-daily": Published(
        ["peoples_daily_1998_seg", "peoples_daily_1998_seg/part5.txt"], "cws", [38329], [2270302]
    ),
    "ud-zh": Published(
        named("ud_zh_gsd_r1.4/{}.conllu"), "pos", [3997, 500, 500], [98608, 12663, 12012]
    ),
    "ewt": Published(
        named("ud_en_ewt/{}.conllu"), "pos", [12544, 2001, 2077], [204577, 25147, 25094]
    ),
    "ark": Published(
        named("ark_twpos/{}.conll", "train dev test daily547"), "pos", [1000, 327, 500, 547]
    ),
    "ritter": Published(["ritter_pos/all.txt"], "pos", [787], [15185]),
    "wnut": Published(named("wnut17/{}.conll"), "ner", [3394, 1009, 1287], [1975, 836, 1079]),
    "wnut-systems": Published(
        named("formats/wnut17_submissions/{}", "arcada sjtu_adapt.txt spinningbytes.txt uh_ritual"),
        "ner",
        [1287] * 4,
    ),
    **{
        f"crossner-{domain}": Published(named(f"crossner/{domain}/{{}}.txt"), "ner", counts)
        for domain, counts in CROSSNER.items()
    },
    "conlleval": Published(["formats/conlleval/output.txt"], "ner", n_spans=[539]),
    "conllu-cases": Published(named("formats/conllu_valid/{}.conllu", CONLLU_CASES), "pos"),
    "brat": Published(
        named("formats/brat/{}", "esp BioNLP-ST_2011_EPI NCBI-disease"), "ner", [2, 2, 20]
    ),
    "doccano": Published(named("formats/doccano/{}.jsonl", DOCCANO), "ner", [1, 3, 1, 1, 20]),
    "label-studio": Published(
        named("formats/label_studio/{}.json", "frontend_annotations_1 export_nerine"),
        "ner",
        [1, 5],
        [1, 101],
    ),
    "label-studio-tasks": Published(["formats/label_studio/frontend_tasks.json"], None, [1]),
}


def disagreements(data: Path, name: str) -> list[str]:
    published, found = CORPORA[name], []
    for i, file in enumerate(published.files):
        corpus = read_corpus(data / file, published.reading)
        n_spans = sum(len(document.spans or ()) for document in corpus.documents)
        counts = [(len(corpus.documents), published.n_texts), (n_spans, published.n_spans)]
        if corpus.task != published.task or any(own[i:] and n != own[i] for n, own in counts):
            found.append(corpus.summary())
    return found


def lost_in(documents: list[kintag.Document], task: str | None, scratch: Path) -> list[str]:
    """The formats from which the documents don't come back, read with no options."""
    documents = [document for document in documents if not is_gap(document.text)]
    lines = {"cws": BY_LINES, None: ["text"]}.get(task, BY_LINES[:2])
    lost = []
    for format in [*BY_OFFSETS, *BY_ROWS, *lines]:
        Writer(to=format, source="corpus", task=task).save(documents, scratch / format)
        again = read_corpus(scratch / format, Reading())
        ours, theirs = (
            [_held(own, format) for own in side] for side in (documents, again.documents)
        )
        if ours != theirs or again.task != task:
            lost.append(format)
    return lost


def _held(document: kintag.Document, format: str) -> tuple:
    """Rows have no overlapping spans, and lines no spacing."""
    spans = document.spans and (document.spans if format in BY_OFFSETS else flatten(document.spans))
    if format not in (*BY_LINES, "text"):
        return document.text, spans
    letters, done, spans = [], 0, spans or []
    for span in spans:
        letters += [document.text[done : span.start], span.text]
        done = span.end
    letters.append(document.text[done:])
    return ["".join(part.split()) for part in letters], [span.label for span in spans]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=list(CORPORA))
    arguments = parser.parse_args()
    for name in arguments.names:
        print(name, *disagreements(arguments.data, name) or ["has its counts"], flush=True)
        for file in CORPORA[name].files:
            corpus = read_corpus(arguments.data / file, CORPORA[name].reading)
            with tempfile.TemporaryDirectory() as scratch:
                lost = lost_in(corpus.documents, corpus.task, Path(scratch))
            print(f"  {file}:", f"lost in {', '.join(lost)}" if lost else "survives", flush=True)


if __name__ == "__main__":
    main()
