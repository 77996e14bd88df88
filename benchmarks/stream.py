"""Tag a test set in order, and add each wrong sentence as a correction once it has been scored.

python benchmarks/stream.py DATA NAME MODEL [--dev] [--threads N]

Also gives a dictionary of the fixed mentions, and the calibration error. MODEL is not changed.
"""

import argparse
import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import corpora

import kintag
from kintag.scoring.counts import f1_of, identity, standard_error, tally
from kintag.scoring.reliability import bins_of, calibration_error
from kintag.text.flat import as_input
from kintag.text.phrases import Phrases, Squeezed, squeeze

N_BINS = 15


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("name", choices=corpora.NAMES)
    parser.add_argument("model", type=Path)
    parser.add_argument("--dev", action="store_true", help="use the model's dev split")
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        tagger = kintag.load(shutil.copytree(args.model, Path(folder, "m")), threads=args.threads)
        test = corpora.splits(args.name, args.data, Path(folder))[2]
        gold = tagger.examples("dev") if args.dev else kintag.read(test)
        shown = [as_input(document, tagger.task) for document in gold]
        plain, is_ner = list(tagger.tag_many(shown)), tagger.task == "ner"
        before = tally(gold, plain)
        print(
            f"{args.model.name} ({tagger.memory_mode}): {100 * f1_of(before):.2f}; "
            f"calibration error {calibration_error(bins_of(gold, plain, N_BINS)):.4f}"
        )
        streams = {"corrections": []}
        for document, truth in zip(shown, gold, strict=True):
            (answer,) = tagger.tag_many([document])
            streams["corrections"].append(answer)
            if set(map(identity, answer.spans)) != set(map(identity, truth.spans)):
                tagger.memory.add([truth])
        print(f"{len(tagger.memory.list()):,} corrections of {len(gold):,} sentences")
    if is_ner:
        streams["a dictionary"] = dictionary(gold, plain, spares_longer=False)
        streams["a dictionary that spares longer spans"] = dictionary(
            gold, plain, spares_longer=True
        )
    for title, answers in streams.items():
        after = tally(gold, answers)
        gain, error = f1_of(after) - f1_of(before), 1.96 * standard_error(after, before)
        print(f"{title}: {100 * gain:+.2f} ±{100 * error:.2f}")


def dictionary(gold: list, plain: list, *, spares_longer: bool) -> list:
    """The same stream, where a fixed mention is a span wherever it occurs later."""
    mentions, answers = Phrases(), []
    for truth, answer in zip(gold, plain, strict=True):
        text, spans = Squeezed(answer.text, answer.offsets), answer.spans
        for first, stop, label in sorted(mentions.find(text), key=lambda m: m[1] - m[0]):
            start, end = text.stretch(first, stop)
            touched = [span for span in spans if span.start < end and start < span.end]
            if not (spares_longer and any(len(span.text) > end - start for span in touched)):
                spans = [span for span in spans if span not in touched]
                spans.append(kintag.Span(start, end, label, answer.text[start:end]))
        answers.append(replace(answer, spans=spans))
        for span in truth.spans:
            if identity(span) not in map(identity, spans):
                mentions.add(squeeze(span.text), span.label)
    return answers


if __name__ == "__main__":
    main()
