"""Tokens a second on raw text and one core, beside spaCy and CRFsuite, in interleaved rounds.

python benchmarks/lattice_speed.py DATA NAME MODEL      NAME is the corpus that MODEL was trained on
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import corpora
import pycrfsuite
import spacy.training
import spacy.util
from spacy.cli.init_config import init_config
from timing import interleaved_rates

import kintag

_LARGE = 100_000  # tokens


def spacy_ner(examples: list[kintag.Document], language: str):
    """The efficiency configuration, trained just long enough to find entities as often."""
    config = init_config(lang=language, pipeline=["ner"], optimize="efficiency")
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    batch = []
    for document in examples:
        doc = nlp.make_doc(document.text)
        doc.ents = [e for s in document.spans if (e := doc.char_span(s.start, s.end, s.label))]
        batch.append(spacy.training.Example(nlp.make_doc(document.text), doc))
    nlp.initialize(lambda: batch)
    for start in range(0, len(batch), 8):
        nlp.update(batch[start : start + 8])
    return nlp


def crfsuite(examples: list[kintag.Document], split, path: Path):
    """Token unigrams and bigrams in a window of five. It stops at tags: no spans or confidence."""

    def features(tokens):
        t = ["<", "<", *tokens, ">", ">"]
        return [
            [
                f"a{a}",
                f"b{b}",
                f"c{c}",
                f"d{d}",
                f"e{e}",
                f"f{a}{b}",
                f"g{b}{c}",
                f"h{c}{d}",
                f"i{d}{e}",
            ]
            for a, b, c, d, e in zip(t, t[1:], t[2:], t[3:], t[4:], strict=False)
        ]

    trainer = pycrfsuite.Trainer(params={"max_iterations": 10}, verbose=False)
    for document in examples:
        starts, tokens = {span.start for span in document.spans}, document.tokens
        tags = [f"{'IB'[t.start in starts]}-{t.label}" if t.label else "O" for t in tokens]
        trainer.append(features([token.text for token in tokens]), tags)
    trainer.train(str(path))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(path))
    return lambda texts: [tagger.tag(features(split(text))) for text in texts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("name", choices=["resume", "power-grid", "conll"])
    parser.add_argument("model", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    tagger = kintag.load(args.model)
    is_chinese = tagger.unit == "character"
    with TemporaryDirectory() as scratch:
        train, _, test = corpora.splits(args.name, args.data, Path(scratch))
        examples, small = kintag.read(train), kintag.read(test)
        nlp = spacy_ner(examples[:400], "zh" if is_chinese else "en")
        crf = crfsuite(examples[:2000], list if is_chinese else str.split, Path(scratch, "crf"))
    large, n_tokens = [], 0
    while n_tokens < _LARGE:
        large.append(examples.pop())
        n_tokens += len(large[-1].offsets)

    def command_line(texts: list[str]) -> None:
        command = [sys.executable, "-m", "kintag", "tag", args.model]
        subprocess.run(command, input="\n".join(texts).encode(), capture_output=True, check=True)

    batched = {
        "spaCy": lambda texts: [doc.ents for doc in nlp.pipe(texts, batch_size=256)],
        "CRFsuite": crf,
        f"kintag ({tagger.memory_mode})": lambda texts: list(tagger.tag_many(texts)),
    }
    singly = {
        "spaCy": lambda texts: [nlp(text).ents for text in texts],
        "kintag": lambda texts: [tagger.tag(text) for text in texts],
    }
    evidence = {"kintag, evidence": lambda texts: list(tagger.tag_many(texts, evidence=3))}
    for title, documents, contenders in [
        ("The test set", small, batched | evidence),
        ("A large batch", large, batched | {"kintag tag, start-up included": command_line}),
        ("A call a sentence", small[:200], singly),
    ]:
        n_tokens = sum(len(document.offsets) for document in documents)
        texts = [d.text for d in (documents if is_chinese else corpora.as_written(documents))]
        rates = interleaved_rates(contenders, texts, n_tokens, n_rounds=args.rounds)
        print(f"{title}: {len(texts):,} texts, {n_tokens:,} tokens")
        for name, own in rates.items():
            rate = statistics.median(own)
            print(
                f"  {name:32}{rate:9,.0f} tokens/s {rate / statistics.median(rates['spaCy']):6.2f}x"
            )


if __name__ == "__main__":
    main()
