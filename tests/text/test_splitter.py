import numpy as np
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st
from tiny import marked

from kintag.document import Document, as_offsets
from kintag.text.conventions import learn_splitter
from kintag.text.graphemes import without_flag_runs
from kintag.text.spacing import join
from kintag.text.splitter import Splitter, cut_at, words_at

AWKWARD = "aZ9 .,-'nt@/\n\r\u200b\u200d\u00ad\u0301\ufe0f👩🏽🇫🇷青石１ｋ。\u0600\u0903ᄀ\u1161"
texts = st.text() | st.text(AWKWARD)
SPLITTERS = {unit: Splitter(unit) for unit in ("word", "character")}


def words(splitter, text):
    return words_at(text, splitter.split(text))


def presplit(sentence):
    text, offsets = join(sentence.split(), "word")
    return Document(text, [], offsets, presplit=True)


@given(texts, st.sampled_from(list(SPLITTERS)))
def test_tokens_are_whole_graphemes_in_order_and_lose_nothing_visible(text, unit):
    offsets = SPLITTERS[unit].split(text)
    graphemes = list(regex.finditer(r"\X", text))
    assert set(offsets.ravel().tolist()) <= {0, *(match.end() for match in graphemes)}
    assert (np.diff(offsets.ravel()) >= 0).all()
    assert (offsets[:, 0] < offsets[:, 1]).all()
    covered = {i for start, end in offsets.tolist() for i in range(start, end)}
    visible = {m.start() for m in graphemes if not regex.match(r"[\s\p{Cc}\p{Cf}]", m[0])}
    assert visible <= covered


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Pumps don't run.", "Pumps do n't run ."),
        ("Dr. Lee’s well-known (U.S.) plant", "Dr. Lee ’s well-known ( U.S. ) plant"),
        ("$1,200.50, or 3%...", "$ 1,200.50 , or 3 % ..."),
        ("See https://example.org/a?b=1, or a.b@example.org.", None),
        ("Rated １１０ｋＶ，２．５", "Rated １１０ｋＶ ， ２．５"),
        ("Elm主变 trans\u00adformer", "Elm 主 变 trans\u00adformer"),
    ],
)
def test_rules_split_english(text, expected):
    expected = expected or "See https://example.org/a?b=1 , or a.b@example.org ."
    assert words(SPLITTERS["word"], text) == expected.split()


def test_conventions_are_learned_from_columns_and_survive_saving(tmp_path):
    pairs = [("high", "voltage"), ("back", "up"), ("oil", "filled"), ("air", "cooled")]
    corpus = [presplit(f"the {a} - {b} unit won't start .") for a, b in pairs * 5]
    learn_splitter(corpus).save(tmp_path / "splitter.npz")
    splitter = Splitter.load(tmp_path / "splitter.npz", "word")
    split = words(splitter, "A gas-tight seal won't fail.")
    assert " ".join(split) == "A gas - tight seal won't fail ."


def test_words_written_as_one_are_learned():
    corpus = [Document("We cannot go", [], as_offsets([(0, 2), (3, 6), (6, 9), (10, 12)]), True)]
    assert words(learn_splitter(corpus * 9), "Cannot stop") == ["Can", "not", "stop"]


def test_span_edges_teach_cuts_where_there_are_no_tokens():
    corpus = [marked(f"Rated [{n}|NUM]kV today") for n in (10, 35, 110, 220) * 3]
    assert words(learn_splitter(corpus), "Now 500kV.") == ["Now", "500", "kV", "."]


def test_cutting_ignores_positions_outside_tokens():
    cut = cut_at(as_offsets([(1, 4), (6, 9)]), np.array([0, 1, 2, 2, 5, 8, 9, 12]))
    assert cut.tolist() == [[1, 2], [2, 4], [6, 8], [8, 9]]


@given(st.text(AWKWARD, max_size=4), st.integers(60, 70), st.text(AWKWARD, max_size=4))
def test_a_run_of_flags_is_replaced_by_text_with_the_same_graphemes(before, n, after):
    text = before + "🇫" * n + after
    quick = without_flag_runs(text)
    assert "🇫" * 64 not in quick
    assert list(map(len, regex.findall(r"\X", quick))) == list(map(len, regex.findall(r"\X", text)))


def test_a_run_with_no_spaces_is_cut_in_blocks_as_it_would_be_whole():
    text = "well-known,3.5kV;主变" * 300 + "é" * 9000 + "/don't"
    splitter = SPLITTERS["word"]
    assert splitter.split(text)[1:, 0].tolist() == list(splitter._cuts(text))
