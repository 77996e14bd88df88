"""How many of a model's errors lie in the sentences that `suggest` picks, against random ones.

python benchmarks/suggest.py DATA NAME MODEL
"""

import argparse
import random
from pathlib import Path
from tempfile import TemporaryDirectory

import corpora

import kintag
from kintag.scoring.counts import identity

TOP, N_DRAWS = 100, 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("name", choices=corpora.NAMES)
    parser.add_argument("model", type=Path)
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        gold = kintag.read(corpora.splits(args.name, args.data, Path(scratch))[2])
    tagger, missed = kintag.load(args.model), {}
    for truth, answer in zip(gold, tagger.tag_many(gold), strict=True):
        right = set(map(identity, answer.spans))
        missed[truth.text] = {(s.text, s.label) for s in truth.spans if identity(s) not in right}

    def describe(title: str, draws: list[list[str]]) -> None:
        n = sum(len(set().union(*(missed.get(text, ()) for text in own))) for own in draws)
        size = sum(len(text) for own in draws for text in own)
        print(f"{title}: {n / len(draws):.0f} missed, {1000 * n / size:.1f} in 1,000 characters")

    describe("suggested", [[s.document.text for s in kintag.suggest(tagger, gold, n=TOP)]])
    describe("random", [random.Random(i).sample(list(missed), TOP) for i in range(N_DRAWS)])


if __name__ == "__main__":
    main()
