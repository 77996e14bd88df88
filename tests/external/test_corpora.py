"""Checks against public corpora and their recorded scores."""

import os
import runpy
from pathlib import Path

import pytest

import kintag
from kintag.formats.reading import read_corpus
from kintag.settings import Reading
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


@pytest.mark.parametrize(
    ("file", "task", "scheme", "n_texts", "n_spans"),
    [
        ("conll2003/train.txt", "ner", "iob1", 14_041, 23_499),
        ("resume/train.char.bmes", "ner", "bmes", 3_821, 13_440),
        ("power_grid/train.txt", "ner", "bmes", 8_829, 26_031),
        ("weibo/train.conll", "ner", "bio", 1_350, 1_895),
        ("msra/train_piece_a.txt", "ner", "bio", 2_363, 3_818),
        ("wnut17/train.conll", "ner", "bio", 3_394, 1_975),
        ("ritter_pos/all.txt", "pos", None, 787, 15_185),
        ("ark_twpos/test.conll", "pos", None, 500, 7_152),
        ("ud_en_ewt/test.conllu", "pos", None, 2_077, 25_094),
        ("ud_zh_gsd_r1.4/test.conllu", "pos", None, 500, 12_012),
        ("sighan2005/cityu/test.utf8", "cws", None, 1_492, 40_936),
        ("sighan2005/as/test.utf8", "cws", None, 14_429, 122_610),
    ],
)
def test_corpora_read_without_options(file, task, scheme, n_texts, n_spans):
    corpus = read_corpus(DATA / file, Reading())
    assert (corpus.task, corpus.scheme, len(corpus.documents)) == (task, scheme, n_texts)
    assert sum(len(document.spans) for document in corpus.documents) == n_spans


def test_the_learned_splitter_follows_the_english_web_treebank():
    splitter = learn_splitter(kintag.read(DATA / "ud_en_ewt/train.conllu"))
    n_right = n_tokens = 0
    for document in kintag.read(DATA / "ud_en_ewt/dev.conllu"):
        found = splitter.split(document.text).tolist()
        n_right += sum(token in found for token in document.offsets.tolist())
        n_tokens += len(document.offsets)
    assert n_right / n_tokens > 0.99
