"""Any string, through both encoders: tagged, corrected, made a term and trained on."""

import shutil
from contextlib import suppress
from itertools import pairwise

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import data_of, found, marked

import kintag
from kintag.document import Document, Span
from kintag.training.examples import examples_of

PIECES = [
    *"aZ9.-' \n\x00\ud83d\udc00\u200b\u200d\u200e\u00ad\u0301\ufe0f\ufffd\u3000\u0600\u0903",
    *"👩🏽🇫🇷甲和站１ｋ（變ﬁ㍿ᄀ\u1161ｶﾞ",
    *("[SEP]", "[UNK]", "<s>", "##x", "Elm Yard", "👩\u200d🔧"),
]
texts = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=20).map("".join)


@pytest.fixture(scope="module", params=["ner_model", "lattice_model"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def tagger(model, tmp_path_factory):
    return kintag.load(shutil.copytree(model, tmp_path_factory.mktemp("unicode") / "model"))


def graphemes(text):
    return [0, *(match.end() for match in regex.finditer(r"\X", text))]


def check(document, text):
    assert document.text == text
    assert all(span.text == text[span.start : span.end] != "" for span in document.spans)
    assert all(a.end <= b.start for a, b in pairwise(document.spans))
    parts = (*document.spans, *document.tokens)
    assert {edge for part in parts for edge in (part.start, part.end)} <= set(graphemes(text))
    covered = {i for token in document.tokens for i in range(token.start, token.end)}
    gaps = [text[i] for i in graphemes(text)[:-1] if i not in covered]
    assert regex.fullmatch(r"[\s\p{Cc}\p{Cf}]*", "".join(gaps))


@settings(max_examples=60)
@given(texts)
def test_spans_are_whole_graphemes_of_the_text_as_given(tagger, text):
    check(tagger.tag(text, evidence=1), text)


@settings(max_examples=40)
@given(st.lists(texts.filter(len), max_size=6))
def test_every_given_token_comes_back_and_is_never_cut(tagger, tokens):
    document = tagger.tag_tokens(tokens)
    assert [token.text for token in document.tokens] == tokens
    assert {span.start for span in document.spans} <= set(document.offsets[:, 0].tolist())
    assert {span.end for span in document.spans} <= set(document.offsets[:, 1].tolist())


@settings(max_examples=20)
@given(texts, texts.filter(len), texts)
def test_a_correction_or_a_term_is_refused_or_keeps_graphemes_whole(tagger, before, name, after):
    text = before + name + after
    span = {"start": len(before), "end": len(before + name), "label": "SITE"}
    with suppress(kintag.KintagError):
        tagger.terms.add([(name, "PART")], force=True)
    with suppress(kintag.KintagError):
        tagger.memory.add([{"text": text, "spans": [span]}])
    for own in (text, "\u200d".join(text), f"{name}\u0301{text}\ufe0f"):
        check(tagger.tag(own, evidence=1), own)


def test_a_correction_never_cuts_an_emoji(model, tmp_path):
    tagger = kintag.load(shutil.copytree(model, tmp_path / "model"))
    with pytest.raises(kintag.InputError, match="offset 1 lies inside one character"):
        tagger.memory.add([marked("[👩|SITE]\u200d🔧")])
    tagger.memory.add([marked("[👩|SITE]🔧")])
    assert found(tagger.tag("👩🔧")) == [("👩", "SITE")]
    check(tagger.tag("👩\u200d🔧"), "👩\u200d🔧")


@pytest.mark.parametrize("odd", ["\x00", "\ud83d"])
def test_nul_is_stored_and_half_a_surrogate_pair_is_refused(model, tmp_path, odd):
    tagger, name = kintag.load(shutil.copytree(model, tmp_path / "model")), f"Zz{odd}yx"
    if odd == "\x00":
        tagger.terms.add([(name, "PART")], force=True)
        assert found(tagger.tag(name)) == [(name, "PART")]
        tagger.memory.add([marked(f"[{name}|SITE]")])
        assert found(tagger.tag(name)) == [(name, "SITE")]
        tagger.terms.remove([name])
    else:
        with pytest.raises(kintag.KintagError, match="not valid Unicode"):
            tagger.terms.add([(name, "PART")], force=True)
        with pytest.raises(kintag.KintagError, match="not valid Unicode"):
            tagger.memory.add([marked(f"[{name}|SITE]")])


@settings(max_examples=40)
@given(st.lists(texts.filter(len), min_size=1, max_size=6))
def test_training_reads_every_given_token_and_its_label(tagger, tokens):
    pipeline, split = tagger.edition().pipeline, tagger.tag_tokens(tokens)
    spans = [Span(token.start, token.end, "SITE", token.text) for token in split.tokens]
    data = data_of([Document(split.text, spans, split.offsets, presplit=True)])
    examples = examples_of(data, pipeline.tagset, pipeline.splitter, pipeline.reader)
    mentions = dict.fromkeys(examples.entries[["start", "end"]].tolist())
    assert list(mentions) == [(span.start, span.end) for span in spans]
    read, scores = pipeline.encode(examples.windows, ("scores",))
    assert read.tolist() == list(range(len(examples.entries))) == list(range(len(scores)))
