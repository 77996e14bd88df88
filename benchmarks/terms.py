"""How much a hint is worth: add a test set's unseen mentions to a copy of a model as terms.

python benchmarks/terms.py MODEL GOLD
"""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from accuracy import report

import kintag


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("gold", type=Path)
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        tagger = kintag.load(shutil.copytree(args.model, Path(scratch, "model")))
        seen = {span.text for document in tagger.examples() for span in document.spans}
        spans = [span for document in kintag.read(args.gold) for span in document.spans]
        unseen = {s.text: s.label for s in spans if s.text not in seen and len(s.text) <= 32}
        report("no terms", tagger, args.gold)
        tagger.terms.add(list(unseen))
        report(f"{len(unseen)} terms without labels", tagger, args.gold)
        tagger.terms.add(unseen.items())
        report(f"{len(unseen)} terms with labels", tagger, args.gold)


if __name__ == "__main__":
    main()
