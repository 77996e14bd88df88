from hypothesis import given
from hypothesis import strategies as st

from kintag.text.phrases import Phrases, Squeezed
from kintag.text.splitter import Splitter


def find(phrases, text, unit):
    known = Phrases()
    for phrase in phrases:
        known.add(phrase, phrase)
    squeezed = Squeezed(text, Splitter(unit).split(text))
    return sorted((*squeezed.stretch(a, b), value) for a, b, value in known.find(squeezed))


@given(st.sets(st.text("甲乙", min_size=1, max_size=10), max_size=12), st.text("甲乙", max_size=30))
def test_every_occurrence_is_found_once(phrases, text):
    expected = [
        (i, i + len(p), p) for p in phrases for i in range(len(text)) if text.startswith(p, i)
    ]
    assert find(phrases, text, "character") == sorted(expected)


def test_width_and_spacing_do_not_matter_but_the_edges_of_words_do():
    assert find(["10kV"], "１０ ｋＶ和110kV和10kVA", "character") == [(0, 5, "10kV")]
    assert find(["ElmYard"], "Elm\n Yard, not Elm Yards", "word") == [(0, 9, "ElmYard")]
