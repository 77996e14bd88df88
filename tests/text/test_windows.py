from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kintag.text.sentences import sentence_stops
from kintag.text.splitter import Splitter, words_at
from kintag.text.windows import largest_token, windows


@given(st.data(), st.integers(14, 130))
def test_every_token_is_kept_once_with_context_on_both_sides(data, limit):
    sizes = data.draw(st.lists(st.integers(1, largest_token(limit)), max_size=300))
    totals = [0, *accumulate(sizes)]
    cover = list(windows(totals, 0, len(sizes), limit=limit))
    assert [i for w in cover for i in range(w.keep_start, w.keep_stop)] == list(range(len(sizes)))
    for window in cover:
        assert totals[window.stop] - totals[window.start] <= limit
        assert window.start < window.keep_start or window.keep_start == 0
        assert window.keep_stop < window.stop or window.keep_stop == len(sizes)


@pytest.mark.parametrize(
    ("unit", "sentences"),
    [
        ("word", ["Dr. Lee came at 3.5 p.m. today.", 'He said "Stop it!"', "We did."]),
        ("word", ["1. Check the oil... then wait?!", "Done"]),
        ("word", ["Title\n\n", "The line\nIs clear"]),
        ("character", ["他说：“已复电。”", "电压3.5千伏！", "好"]),
    ],
)
def test_sentences_end_where_a_reader_would_end_them(unit, sentences):
    splitter, text = Splitter(unit), " ".join(sentences)
    offsets = splitter.split(text)
    stops = sentence_stops(text, offsets[:, 0], words_at(text, offsets), unit)
    assert stops == list(accumulate(len(splitter.split(sentence)) for sentence in sentences))
