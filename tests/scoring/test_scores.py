from dataclasses import replace

import numpy as np
import pytest
from tiny import marked

import kintag
from kintag.document import Document
from kintag.scoring.counts import Counts, bootstrap
from kintag.scoring.scores import score
from kintag.settings import Reading
from kintag.workflows.comparison import compare

GOLD = [marked("[Elm Yard|SITE] lost a [relay|PART] and a [fan|PART]"), marked("[Oak|SITE] is up")]
GUESS = [marked("[Elm|SITE] Yard lost a [relay|PART] and a fan"), marked("[Oak|PART] is [up|SITE]")]


def test_spans_must_match_in_place_and_label():
    scores = score(GOLD, GUESS, "ner", seen={"relay", "Oak"})
    assert scores.overall == Counts(gold=4, found=4, correct=1)
    assert scores.labels == {"PART": Counts(2, 2, 1), "SITE": Counts(2, 2, 0)}
    assert (scores.seen, scores.unseen) == (Counts(2, 2, 1), Counts(2, 2, 0))
    assert scores.to_dict()["labels"]["PART"]["f1"] == 0.5


def test_errors_are_told_apart():
    mistakes = {m.kind: m.examples for m in score(GOLD, GUESS, "ner").mistakes}
    assert mistakes == {
        "boundary": ["Elm Yard → Elm"],
        "missed": ["fan"],
        "label": ["Oak"],
        "spurious": ["up"],
    }


def test_only_what_is_annotated_is_scored():
    partial = replace(marked("[Elm|SITE] and Oak fell"), partial=True, outside=((12, 16),))
    guess = marked("[Elm|SITE] and [Oak|SITE] [fell|SITE]")
    assert score([partial, Document(guess.text)], [guess, guess], "ner").overall == Counts(1, 2, 1)


def test_the_interval_matches_resampling_documents_one_by_one():
    random = np.random.default_rng(1)
    gold = random.integers(0, 4, 200)
    correct = random.binomial(gold, 0.7)
    rows = np.stack([gold, correct + random.integers(0, 2, 200), correct], axis=1)
    totals = rows[random.integers(0, 200, (4000, 200))].sum(axis=1)
    expected = np.quantile(2 * totals[:, 2] / totals[:, :2].sum(axis=1), [0.025, 0.975])
    assert bootstrap(rows) == pytest.approx(expected, abs=0.006)


def test_one_file_is_scored_by_its_last_two_columns(write):
    path = write("Elm N B-S I-S\nYard N I-S I-S\nand C O O\nOak N B-S B-S\n\nUp R O B-S\n")
    assert compare(path, None, Reading(), seen=None).scores.overall == Counts(2, 3, 2)
    assert compare(path, None, Reading(strict=True), seen=None).scores.overall == Counts(2, 2, 1)
    with pytest.raises(kintag.InputError, match="two files"):
        compare(write("Elm B-S\nup O\n"), None, Reading(), seen=None)


def test_files_are_paired_across_formats_and_spacing(write):
    gold = write("Elm B-S\n's O\nfan B-P\n\n", "gold")
    guess = write(
        '{"text": "Elm\'s fan", "spans": [{"start": 6, "end": 9, "label": "P"}]}', "guess"
    )
    assert compare(gold, guess, Reading(), seen=None).scores.overall == Counts(2, 1, 1)


def test_segmentation_reports_recall_of_unseen_words(write):
    gold, guess = write("主变 已 跳闸 了\n", "gold"), write("主变 已 跳 闸 了\n", "guess")
    record = compare(gold, guess, Reading(), seen=write("主变\n已\n")).scores.to_dict()
    assert (record["oov_rate"], record["oov_recall"], record["iv_recall"]) == (0.5, 0.5, 1.0)


def test_parts_of_speech_get_an_accuracy(write):
    gold, guess = write("It PRP\nran VBD\n\n", "gold"), write("It PRP\nran NN\n\n", "guess")
    assert compare(gold, guess, Reading(), seen=None).scores.to_dict()["accuracy"] == 0.5


def test_files_of_different_texts_are_refused(write):
    gold, guess = write("Elm B-S\n\nOak B-S\n\n", "gold"), write("Elm B-S\n\nAsh B-S\n\n", "guess")
    with pytest.raises(kintag.InputError, match=r"guess:3: 'Ash' is not the text at .*gold:3"):
        compare(gold, guess, Reading(), seen=None)
