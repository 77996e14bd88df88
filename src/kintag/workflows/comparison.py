"""Scoring predictions that are already in a file."""

from dataclasses import dataclass

from kintag.errors import InputError
from kintag.formats import conll
from kintag.formats.columns import fields_of
from kintag.formats.corpus import Corpus
from kintag.formats.detect import detect
from kintag.formats.reading import collect, read_corpus
from kintag.formats.source import StrPath, lines_of, name_of
from kintag.scoring.pairing import pair
from kintag.scoring.scores import Scores, mention_key, mentions, score
from kintag.settings import Reading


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
        same_task = reading.model_copy(update={"task": gold.task})
        predicted = read_corpus(predicted_file, same_task, labelled=True)
    known = None
    if seen is not None:
        training = read_corpus(seen, Reading(encoding=reading.encoding))
        known = mentions(training.documents)
        known |= {mention_key(doc.text) for doc in training.documents if doc.spans is None}
    return Comparison(
        score(*pair(gold, predicted), gold.labelled_task(), seen=known), gold, predicted
    )


def _last_two_columns(file: StrPath, reading: Reading) -> tuple[Corpus, Corpus]:
    lines = list(lines_of(file, reading.encoding))
    widths = [len(fields_of(line)) for _, line in lines if line.strip()]
    found = reading.format or detect(name_of(file), [line for _, line in lines], labelled=True)
    if found != "conll" or 2 * sum(width >= 3 for width in widths) <= len(widths):
        raise InputError(
            name_of(file),
            None,
            "To be scored alone, a file needs columns for the token, the gold tag and the "
            "predicted tag. Otherwise give two files: GOLD PREDICTED.",
        )

    def column(number: int, **known: object) -> Corpus:
        chosen = reading.model_copy(update={"format": "conll", "tag_column": number} | known)
        return collect(conll.read(name_of(file), iter(lines), chosen), chosen)

    gold = column(-2)
    return gold, column(-1, task=gold.task, scheme=gold.scheme)
