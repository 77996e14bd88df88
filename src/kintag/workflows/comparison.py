"""Scoring predictions that are already in a file."""

import re
from dataclasses import dataclass

from kintag.errors import InputError
from kintag.formats import headings
from kintag.formats.corpus import Corpus
from kintag.formats.detect import detect
from kintag.formats.grid import fields_of
from kintag.formats.reading import collect, read_corpus, read_source
from kintag.formats.source import Source, StrPath
from kintag.scoring.pairing import pair
from kintag.scoring.scores import Scores, mention_key, mentions, score
from kintag.settings import Column, Reading


@dataclass(frozen=True)
class Comparison:
    scores: Scores
    gold: Corpus
    predicted: Corpus


def compare(
    gold_file: StrPath, predicted_file: StrPath | None, reading: Reading, *, seen: StrPath | None
) -> Comparison:
    """Score one file against another, or a column file's last tags against those before them.

    `seen` is the training file, or a list of its words or mentions.
    """
    if predicted_file is None:
        gold, predicted = _last_two_columns(gold_file, reading)
    else:
        gold = read_corpus(gold_file, reading, labelled=True)
        known_of_it = {"task": gold.task, "true_negatives": True, "predictions": True}
        as_output = reading.model_copy(update=known_of_it)
        predicted = read_corpus(predicted_file, as_output, labelled=True)
    known = None
    if seen is not None:
        training = read_corpus(
            seen, Reading(encoding=reading.encoding, label_names=reading.label_names)
        )
        known = mentions(training.documents)
        known |= {mention_key(doc.text) for doc in training.documents if doc.spans is None}
    return Comparison(
        score(*pair(gold, predicted), gold.labelled_task(), seen=known), gold, predicted
    )


def _last_two_columns(file: StrPath, reading: Reading) -> tuple[Corpus, Corpus]:
    source = Source(file, reading.encoding)
    source.keep()
    widths = [len(fields_of(line)) for line in source.head() if line.strip()]
    found = reading.format or detect(source, reading, labelled=True)
    is_wide = found == "conll" and 2 * sum(width >= 3 for width in widths) > len(widths)
    if not is_wide and found not in ("csv", "tsv"):
        raise InputError(
            source.name,
            None,
            "To be scored alone, a file needs columns for the token, the gold tag and the "
            "predicted tag. Otherwise give two files: GOLD PREDICTED.",
        )

    def column(number: Column, **known: object) -> Corpus:
        chosen = reading.model_copy(update={"format": found, "tag_column": number} | known)
        return collect(read_source(source, chosen), chosen)

    names = re.split(r"[\s,;|]+", next(filter(None, source.head()), "").replace('"', ""))
    golds, guesses = (headings.named(names, own) for own in (headings.GOLD, headings.PREDICTED))
    columns: list[Column] = [names[golds[0]], names[guesses[0]]] if golds and guesses else [-2, -1]
    gold = column(columns[0])
    return gold, column(columns[1], task=gold.labelled_task(), scheme=gold.scheme)
