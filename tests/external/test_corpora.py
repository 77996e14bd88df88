"""Checks against public corpora and their recorded scores."""

import os
import runpy
from pathlib import Path

import pytest
from round_trips import CORPORA, disagreements, lost_in

import kintag
from kintag.formats.reading import read_corpus
from kintag.text.conventions import learn_splitter

DATA = Path(os.environ.get("KINTAG_DATA", ""))
pytestmark = [
    pytest.mark.external,
    pytest.mark.skipif("KINTAG_DATA" not in os.environ, reason="KINTAG_DATA is not set"),
]


def test_the_scorer_equals_conlleval_and_the_sighan_script():
    script = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/scorer.py"))
    rows = list(script["figures"](DATA))
    assert len(rows) == 111
    assert [row for row in rows if row[1] != row[2]] == []


@pytest.mark.parametrize("name", CORPORA)
def test_each_corpus_has_its_published_counts(name):
    assert disagreements(DATA, name) == []


@pytest.mark.parametrize("name", CORPORA)
def test_the_start_of_each_corpus_survives_each_format_that_can_hold_it(tmp_path, name):
    corpus = read_corpus(DATA / CORPORA[name].files[-1], CORPORA[name].reading)
    assert lost_in(corpus.documents[:200], corpus.task, tmp_path) == []


def test_a_sample_with_a_record_that_has_no_text_is_refused_with_its_line():
    with pytest.raises(kintag.InputError, match=r'labeling\.jsonl:3: .*"text"'):
        kintag.read(DATA / "formats/doccano/import_sequence_labeling.jsonl")


def test_the_learned_splitter_follows_the_english_web_treebank():
    splitter = learn_splitter(kintag.read(DATA / "ud_en_ewt/train.conllu"))
    n_right = n_tokens = 0
    for document in kintag.read(DATA / "ud_en_ewt/dev.conllu"):
        found = splitter.split(document.text).tolist()
        n_right += sum(token in found for token in document.offsets.tolist())
        n_tokens += len(document.offsets)
    assert n_right / n_tokens > 0.99
