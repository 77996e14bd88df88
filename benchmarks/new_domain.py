"""dslim/bert-base-NER with its own labels dropped, and each CrossNER training set as corrections.

python benchmarks/new_domain.py DATA [--threads N]
"""

import argparse
import shutil
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

from accuracy import IMPORTED, show

import kintag

DOMAINS = ("ai", "literature", "music", "politics", "science")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    results = []
    with TemporaryDirectory() as scratch:
        bare = Path(scratch, "bare")
        tagger = kintag.import_model(IMPORTED, output=bare, threads=args.threads, quiet=True)
        tagger.memory.drop_labels(tagger.labels)
        for domain in DOMAINS:
            tagger = kintag.load(shutil.copytree(bare, Path(scratch, domain)), threads=args.threads)
            folder = args.data / "crossner" / domain
            tagger.memory.add_file(folder / "train.txt")
            results.append(show(domain, kintag.evaluate(tagger, folder / "test.txt").scores))
    print(f"mean {statistics.mean(results):.2f}")


if __name__ == "__main__":
    main()
