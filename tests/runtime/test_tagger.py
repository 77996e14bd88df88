import gc
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count, islice, pairwise

import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st
from tiny import found

import kintag

TEXTS = [
    "Trip at Elm Yard.",
    "Ok.",
    "",
    "Trip at Oak Hill.",
    *(f"Crews from Redwater checked {'the odd ' * n}relay today." for n in range(8)),
]


def test_raw_text_is_tagged_with_exact_offsets(ner):
    document = ner.tag("🔥 Trip \u200c at \u200b Ｅｌｍ  Yard.")
    assert [(s.start, s.end, s.text) for s in document.spans if s.start] == [
        (14, 23, "Ｅｌｍ  Yard")
    ]
    assert document.tokens[-2] == kintag.Token(19, 23, "Yard", "SITE")


@given(st.text(max_size=200))
def test_any_string_gives_ordered_spans_that_are_slices_of_it(ner, text):
    document = ner.tag(text, evidence=1)
    assert document.text == text
    assert all(s.text == text[s.start : s.end] != "" and 0 <= s.score <= 1 for s in document.spans)
    assert all(a.end <= b.start for a, b in pairwise(document.spans))


def test_given_tokens_are_kept_even_if_invisible(ner):
    tokens = ["Trip", "\u200e", "at", "Elm", "Yard", "a b", "\u200b"]
    assert [token.text for token in ner.tag_tokens(tokens).tokens] == tokens


@pytest.mark.parametrize(
    ("method", "argument"), [("tag", ["Elm"]), ("tag_many", "Elm"), ("tag_tokens", "Elm")]
)
def test_texts_and_tokens_are_never_guessed_at(ner, method, argument):
    with pytest.raises(kintag.KintagError, match="tag"):
        getattr(ner, method)(argument)


def test_results_do_not_depend_on_batch_order_or_threads(ner_model, ner):
    alone = [ner.tag(text, evidence=2) for text in TEXTS]
    for threads in (1, 2):
        tagger = kintag.load(ner_model, threads=threads)
        assert list(tagger.tag_many(TEXTS, evidence=2)) == alone
        assert list(tagger.tag_many(TEXTS[::-1], evidence=2)) == alone[::-1]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda text: ner.tag(text, evidence=2), TEXTS * 10)) == alone * 10


def test_nothing_is_truncated(ner):
    document = ner.tag("The line is clear. " * 300 + "Trip at Elm Yard.")
    assert [(span.start, span.end) for span in document.spans] == [(5708, 5716)]


def test_evaluation_counts_the_end_of_a_long_text_and_labels_that_the_model_lacks(ner, tmp_path):
    gold = tiny.marked("the line is clear " * 300 + ". Trip at [Elm Yard|SITE]. [Ok|STATE].")
    overall = kintag.evaluate(ner, tiny.write_jsonl(tmp_path / "gold.jsonl", [gold])).scores.overall
    assert (overall.gold, overall.correct) == (2, 1)


def test_a_word_of_many_subwords_is_labelled_whole(ner):
    document = ner.tag("Trip at Thrandlewick.")
    assert len(ner.edition().pipeline.reader.subwords("thrandlewick")) > 3
    assert [token.text for token in document.tokens] == ["Trip", "at", "Thrandlewick", "."]
    assert [span.text for span in document.spans] == ["Thrandlewick"]


def test_a_list_of_short_texts_is_not_taken_for_tokens(lattice_model):
    texts = ["主变", "母线", "电缆"]
    assert [document.text for document in kintag.load(lattice_model).tag_many(texts)] == texts


@pytest.mark.slow
@pytest.mark.parametrize("fixture", ["ner_model", "lattice_model"])
def test_new_words_make_neither_the_process_nor_the_folder_grow(request, fixture):
    model = request.getfixturevalue(fixture)
    tagger, before, numbers = kintag.load(model), tiny.contents(model), count()

    def objects_after(n_texts):
        for _ in tagger.tag_many(f"Job qx{n} at Elm Yard." for n in islice(numbers, n_texts)):
            pass
        gc.collect()
        return sys.getallocatedblocks()

    warm = objects_after(20_000)  # fills the caches of words
    assert objects_after(10_000) - warm < 1000
    assert tiny.contents(model) == before


def test_tag_many_is_lazy(ner):
    numbers = count()
    first = list(islice(ner.tag_many(f"Trip {n}" for n in numbers), 3))
    assert [document.text for document in first] == ["Trip 0", "Trip 1", "Trip 2"]
    assert next(numbers) < 100


@pytest.mark.parametrize("mode", ["none", "knn", "graph"])
def test_evidence_shows_stored_mentions_and_changes_nothing(ner_model, mode):
    tagger = kintag.load(ner_model, memory=mode)
    (plain,), (span,) = (tagger.tag("Trip at Elm Yard.", evidence=n).spans for n in (0, 3))
    assert replace(span, evidence=None) == plain
    mentions = [(e.text[e.start : e.end], e.label) for e in span.evidence]
    assert mentions == [("Elm Yard", "SITE")] * 3
    odd = tagger.tag("Gull transformer Yard surge the Oak main Ford", evidence=1).spans
    assert any(own.evidence[0].voted for own in odd) == (mode != "none")
    assert {e.text for e in span.evidence} <= {example.text for example in tagger.examples()}
    weights = [e.weight for e in span.evidence]
    assert weights == sorted(weights, reverse=True)
    assert 0 < sum(weights) <= 1.001


def test_tagging_imports_no_training_library(ner_model):
    script = (
        "import sys, kintag.cli.app, kintag;"
        f"print(len(kintag.load({str(ner_model)!r}).tag('Trip at Elm Yard.', evidence=1).spans));"
        "print(*{'torch', 'transformers', 'onnx', 'safetensors', 'filelock'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["1"]


def test_the_folder_is_private_and_works_moved_and_read_only(ner_model, tmp_path):
    assert all(path.stat().st_mode & 0o077 == 0 for path in (ner_model, *ner_model.rglob("*")))
    moved = shutil.copytree(ner_model, tmp_path / "模型 #1")
    before = {path: path.stat().st_mtime_ns for path in moved.rglob("*")}
    for path in before:
        path.chmod(0o500)
    assert found(kintag.load(moved).tag("Trip at Elm Yard.", evidence=1)) == [("Elm Yard", "SITE")]
    assert {path: path.stat().st_mtime_ns for path in moved.rglob("*")} == before


def test_the_recorded_dev_score_is_what_evaluate_gives(ner_model, ner, tmp_path):
    result = kintag.evaluate(ner, tiny.write_jsonl(tmp_path / "dev.jsonl", ner.examples("dev")))
    recorded = json.loads((ner_model / "kintag.json").read_text())["dev_scores"]["graph"]
    assert result.scores.overall.f1 == recorded > 0.9
    assert (result.n_in_memory, result.n_in_dev) == (0, result.n_texts)


def test_a_bert_is_packed_so_that_any_lengths_share_a_batch(ner):
    texts = [kintag.Document(text) for text in ("Ok", "Trip at Elm Yard.")]
    assert len(list(ner.edition().pipeline.prepare(texts).windows.equal_batches())) == 1


def test_a_lattice_answers_alike_on_any_number_of_threads(lattice_model):
    one, three = (kintag.load(lattice_model, threads=threads) for threads in (1, 3))
    texts = [document.text for document in one.examples()]
    texts *= 1 + 10_000 // sum(map(len, texts))
    assert list(three.tag_many(texts, evidence=1)) == list(one.tag_many(texts, evidence=1))
