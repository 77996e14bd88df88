"""Count the CoNLL-2003 test sentences whose answer depends on what they are tagged with.

python benchmarks/invariance.py DATA      after accuracy.py DATA imported
"""

import argparse
import random
from pathlib import Path

import kintag


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=Path, default=Path("runs"))
    args = parser.parse_args()
    sentences = kintag.read(args.data / "conll2003/test.txt")
    tagger = kintag.load(args.runs / "imported", memory="knn")
    alone = [tagger.tag_tokens([t.text for t in s.tokens], evidence=2).spans for s in sentences]
    in_order = list(range(len(sentences)))
    shuffled = random.Random(0).sample(in_order, len(in_order))
    for name, order in (("batched", in_order), ("reordered", shuffled)):
        tagged = tagger.tag_many((sentences[i] for i in order), evidence=2)
        n_changed = sum(d.spans != alone[i] for i, d in zip(order, tagged, strict=True))
        print(f"{name}: {n_changed} of {len(order):,} differ in spans, scores or evidence")


if __name__ == "__main__":
    main()
