"""What is done to a whole batch at once, against the same done a text at a time."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kintag.document import Document
from kintag.text import sentences
from kintag.text.boundaries import boundaries, digest
from kintag.text.splitter import Splitter, characters, words_at
from kintag.text.tagset import TagSet
from kintag.text.tokenized import FEW
from kintag.text.units import allowed_tags, tokens_for, tokens_for_all
from kintag.text.windows import window_table, windows

ODD = '主变Ab1 .!。”"\n\r\t\0\xad\u0301\u0600\u1100\u1161\uac00\u200b\u200d'
ODD += "\u2029\u3000\ud800\ufe0f😀🇫"
PIECES = st.sampled_from([*ODD, "Elm Yard trips", "油位很低", ". ", "\n\n"]) | st.characters()
TEXTS = st.lists(st.lists(PIECES, max_size=12).map("".join), max_size=6)
FILLER = "变 " * FEW  # makes any batch a large one


def stops_one_by_one(text, offsets, unit):
    words, stops, ended, in_quote = words_at(text, offsets), [0], False, False
    for i, word in enumerate(words):
        is_end = not word.strip(sentences._ENDS[unit])
        closes = word in sentences._CLOSERS or (in_quote and word in sentences._QUOTES)
        opens = ended and not (is_end or closes or word[0].islower()) and i - stops[-1] >= 3
        before = text[offsets[i - 1, 0] : offsets[i, 0]] if i else ""
        if opens or re.search(r"\n[^\S\n]*\n|\u2029", before):
            stops.append(i)
        in_quote ^= word in ('"', "＂")
        ended = is_end or (ended and closes)
    return [*stops[1:], len(words)] if words else []


@pytest.mark.parametrize("unit", ["character", "word"])
@settings(max_examples=100, deadline=None)
@given(texts=TEXTS, is_large=st.booleans(), last=st.lists(PIECES, max_size=1))
def test_a_batch_has_the_tokens_and_sentences_of_its_texts(unit, texts, is_large, last):
    splitter, texts = Splitter(unit), [*texts, *[FILLER] * is_large, *last]
    tokens, pairs = splitter.split_all(texts), [(text, splitter.split(text)) for text in texts]
    assert [(t, own.tolist()) for t, own in tokens] == [(t, own.tolist()) for t, own in pairs]
    words, numbers = tokens.vocabulary()
    assert [words[i] for i in numbers] == [word for pair in pairs for word in words_at(*pair)]
    edges = [0]
    for pair in pairs:
        edges += [edges[-1] + stop for stop in stops_one_by_one(*pair, unit)]
    assert sentences.sentence_edges(tokens, words, numbers, unit).tolist() == edges


def test_every_code_point_is_split_in_a_batch_as_it_is_alone():
    points = [*range(0x3400), *range(0x3400, 0xA000, 97), *range(0xA000, 0xAC40)]
    texts = [f"a{chr(c)}{chr(c)}\uac00" for c in [*points, *range(0xD780, 0x10010)]]
    expected = np.concatenate([characters(text) for text in texts])
    assert np.array_equal(Splitter("character").split_all(texts).offsets, expected)


@pytest.mark.parametrize("task", ["ner", "pos", "cws"])
@settings(max_examples=30, deadline=None)
@given(texts=TEXTS, are_split=st.lists(st.booleans(), min_size=6))
def test_each_document_of_a_batch_keeps_to_its_own_words(task, texts, are_split):
    tagset, splitter = TagSet(["X"], task, "character"), Splitter("character")
    documents = [
        Document(text, offsets=Splitter("word").split(text), presplit=is_split)
        for text, is_split in zip(texts, are_split, strict=False)
    ]
    expected = [np.ones((0, len(tagset)), dtype=bool)]
    for document in documents:
        own = tokens_for(document, splitter)
        words = document.offsets if document.presplit else own
        may_open = np.isin(own[:, 0], words[:, 0])
        is_spaced = ~np.isin(own[:, 0], own[:, 1]) & (np.arange(len(own)) > 0)
        must_open = (is_spaced | (task == "pos" and document.presplit)) & (task != "ner")
        expected.append(tagset.allowed(may_open, may_open & must_open))
    found = allowed_tags(documents, tokens_for_all(documents, splitter), tagset)
    assert (np.concatenate(expected) == (True if found is None else found)).all()


@given(st.text("abnNt", min_size=1, max_size=4))
def test_a_word_of_letters_is_cut_only_where_it_is_known_to_be_fused(word):
    fused = {digest("ab"): 1}
    cuts = [own.position for own in boundaries(word, fused)]
    splitter = Splitter("word", weights=np.ones(1 << 18, np.float16), fused=fused)
    assert splitter.split(word)[1:, 0].tolist() == cuts


@given(st.lists(st.lists(st.integers(1, 2), min_size=1, max_size=30), max_size=4))
def test_the_table_of_windows_lists_those_of_each_sentence(sizes):
    totals = np.cumsum([0, *(size for own in sizes for size in own)])
    edges = np.cumsum([0, *map(len, sizes)])
    assert window_table(totals, edges, limit=10).tolist() == [
        [w.start, w.stop, w.keep_start, w.keep_stop]
        for i in range(len(sizes))
        for w in windows(totals.tolist(), edges[i], edges[i + 1], limit=10)
    ]
