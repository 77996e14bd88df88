"""Long documents are tagged in stretches. Here a stretch is made short, so that there are many."""

import random
import shutil
import tracemalloc
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import tiny
from tiny import marked

import kintag
from kintag.document import Document, Span, as_offsets
from kintag.runtime import stretches
from kintag.runtime.spans import PackedSpans
from kintag.text.passages import passages
from kintag.text.splitter import Splitter
from kintag.text.tagset import TagSet


@pytest.fixture
def shorten(monkeypatch):
    def shorten():
        sizes = {"_LONGEST_WHOLE": 100, "_STEP": 97, "_MARGIN": 30, "_SEAMS": 12, "_MOST_LISTED": 9}
        for name, size in sizes.items():
            monkeypatch.setattr(stretches, name, size)

    return shorten


def report(n):
    rng = random.Random(0)
    frames = rng.choices([*tiny.FRAMES, '"Trip at {SITE}. We left {SITE}."'], k=n)
    return " ".join(
        frame.format(SITE=rng.choice(tiny.SITES), PART=rng.choice(tiny.PARTS)) for frame in frames
    )


@pytest.mark.parametrize("mode", ["none", "knn", "graph"])
def test_stretches_give_the_answers_of_the_whole(ner_model, tmp_path, shorten, mode):
    tagger = kintag.load(shutil.copytree(ner_model, tmp_path / "model"), memory=mode)
    tagger.memory.add([marked("Trip at [Fen|PART]wick ."), marked("We left [Gull Bay|PART].")])
    tagger.terms.add([("clear", "SITE")], force=True)
    texts = ["Trip at Oak Hill.", report(150), " " * 200, report(4), "Ok."]

    def answers():
        documents = list(tagger.tag_many(texts, evidence=2))
        documents.append(tagger.tag_tokens(texts[1].split()))
        return documents, [document.offsets.tolist() for document in documents]

    whole = answers()
    shorten()
    cut = answers()
    assert isinstance(cut[0][1].spans, PackedSpans)
    assert {span.source for span in cut[0][1].spans} == {None, "correction", "similar", "term"}
    assert cut == whole
    assert cut[0][1].spans[-1] == whole[0][1].spans[-1]


def test_a_lattice_and_a_correction_longer_than_a_stretch(lattice_model, tmp_path, shorten):
    tagger = kintag.load(shutil.copytree(lattice_model, tmp_path / "model"))
    text = "".join(document.text for document in tiny.chinese_entities(60))
    whole = tagger.tag(text)
    shorten()
    assert tagger.tag(text) == whole
    run_on = "".join(random.Random(0).choices("子丑寅卯", k=200))
    tagger.memory.add([marked(f"[{run_on}|SITE]")])
    spans = tagger.tag(f"{text}{run_on}。{text}").spans
    assert [span.text for span in spans if span.source == "correction"] == [run_on]


class Pairs:
    """Stands for a segmenter that makes words of `size` tokens, from wherever it starts."""

    tagset = TagSet(["WORD"], "cws", "character")

    def __init__(self, size):
        self.size = size

    def tokens(self, document):
        return Splitter("character").split(document.text)

    def __call__(self, document, tokens):
        edges = [*tokens[:: self.size, 0].tolist(), len(document.text)]
        spans = [Span(a, b, "WORD", document.text[a:b], 1.0) for a, b in pairwise(edges)]
        return replace(document, spans=spans, offsets=as_offsets(list(pairwise(edges))))


@pytest.mark.parametrize("size", [1, 2, 7, 50, 10_000])
def test_words_tile_the_text_even_where_two_stretches_never_agree(shorten, size):
    shorten()
    model, text = Pairs(size), "0123456789" * 100
    tagged = stretches.tag_in_stretches(Document(text), model, model, reach=0)
    assert "".join(token.text for token in tagged.tokens) == text
    assert [token.text for token in tagged.tokens] == [span.text for span in tagged.spans]
    if size > len(text):
        assert len(tagged.spans) == 1
    elif size < stretches._SEAMS:
        assert max(len(span.text) for span in tagged.spans) == size


def test_a_token_costs_a_few_bytes(ner, shorten, monkeypatch):
    shorten()
    monkeypatch.setattr(stretches, "_STEP", 500)

    def peak(n_words):
        text = "the relay at Fenwick " * (n_words // 4)
        tracemalloc.start()
        try:
            ner.tag(text)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(100)
    assert (peak(12_000) - peak(2_000)) / 10_000 < 60


def test_a_sentence_with_no_end_is_cut_into_passages_but_not_inside_a_span():
    document = marked("word " * 995 + f"[{'name ' * 9}name|SITE]" + " word" * 2500)
    document = replace(document, partial=True, outside=((0, 4), (6000, 12_000)))
    parts = list(passages(document, Splitter("word")))
    assert [len(part.text.split()) for part in parts] == [995, 1005, 1000, 505]
    assert [len(part.spans) for part in parts] == [0, 1, 0, 0]
    assert [np.diff(part.outside).sum() for part in parts] == [4, 4000, 2000, 0]
