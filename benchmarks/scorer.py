"""kintag's scorer beside the recorded output of conlleval and the SIGHAN script.

python benchmarks/scorer.py DATA
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from kintag.settings import Reading
from kintag.workflows.comparison import compare

_CONLLEVAL = re.compile(r"(\S+) precision: +([\d.]+)%; recall: +([\d.]+)%; FB1: +([\d.]+)")
_SIGHAN = {
    "recall": "TOTAL TRUE WORDS RECALL",
    "precision": "TOTAL TEST WORDS PRECISION",
    "f1": "F MEASURE",
    "oov_rate": "OOV Rate",
    "oov_recall": "OOV Recall Rate",
    "iv_recall": "IV Recall Rate",
}


def figures(data: Path) -> Iterator[tuple[str, str, str]]:
    """Every recorded rate: its name, the recorded value, and kintag's to as many digits."""
    formats = data / "formats"
    runs = [(formats / "conlleval/output.txt", None, formats / "conlleval/result.txt")]
    for result in sorted(formats.glob("wnut17_submissions/*.conlleval.txt")):
        (answer,) = set(result.parent.glob(result.name.split(".")[0] + "*")) - {result}
        runs.append((data / "wnut17/test.conll", answer, result))
    for gold, answer, result in runs:
        ours = compare(gold, answer, Reading(), seen=None).scores.to_dict()
        for label, *rates in _CONLLEVAL.findall(result.read_text()):
            row = ours if label.endswith(";") else ours["labels"][label[:-1]]
            name = f"{result.name} {'all' if row is ours else label[:-1]}"
            for key, recorded in zip(("precision", "recall", "f1"), rates, strict=True):
                yield f"{name} {key}", recorded, f"{100 * row[key]:.2f}"

    names = ("test_gold", "baseline_output", "training_words")
    gold, answer, words = (formats / f"sighan_score/pku_{name}.gbk.txt" for name in names)
    ours = compare(gold, answer, Reading(encoding="gbk"), seen=words).scores.to_dict()
    summary = (formats / "sighan_score/pku_baseline_summary.txt").read_text()
    for key, heading in _SIGHAN.items():
        yield f"SIGHAN {key}", re.search(rf"= {heading}:\s+(\S+)", summary)[1], f"{ours[key]:.3f}"


if __name__ == "__main__":
    rows = list(figures(Path(sys.argv[1])))
    for name, recorded, ours in rows:
        if recorded != ours or name.endswith("all f1") or name.startswith("SIGHAN"):
            print(f"{name:44}{recorded:>7}{ours:>7}")
    print(f"{sum(recorded == ours for _, recorded, ours in rows)} of {len(rows)} rates are equal")
