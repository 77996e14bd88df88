import pytest
from hypothesis import given
from hypothesis import strategies as st

from kintag.text.schemes import ROLES, chunks, detect, parse, spell


@st.composite
def layouts(draw):
    parts = draw(st.lists(st.tuples(st.integers(1, 4), st.sampled_from(["", "A", "B-2"]))))
    ranges, n = [], 0
    for length, label in parts:
        ranges += [(n, n + length, label)] * bool(label)
        n += length
    return ranges, n


@given(layouts(), st.sampled_from(list(ROLES)))
def test_every_scheme_reads_back_what_it_wrote(layout, scheme):
    ranges, n = layout
    read = list(chunks([parse(tag) for tag in spell(ranges, n, scheme)], scheme))
    assert [(c.start, c.stop, c.label) for c in read] == ranges
    assert all(chunk.well_formed for chunk in read)


@pytest.mark.parametrize(
    ("scheme", "tags"),
    [
        ("iob1", "I-X I-X I-X B-X O I-Y"),
        ("bio", "B-X I-X I-X B-X O B-Y"),
        ("bioes", "B-X I-X E-X S-X O S-Y"),
        ("bmes", "B-X M-X E-X S-X O S-Y"),
        ("bilou", "B-X I-X L-X U-X O U-Y"),
    ],
)
def test_schemes_are_spelled_and_detected(scheme, tags):
    assert spell([(0, 3, "X"), (3, 4, "X"), (5, 6, "Y")], 6, scheme) == tags.split()
    assert detect([[parse(tag) for tag in tags.split()]]) == scheme


def test_ill_formed_tags_are_read_as_conlleval_reads_them():
    tags = [parse(tag) for tag in ["O", "I-X", "I-Y", "B-Y", "I-Y"]]
    read = [(c.start, c.stop, c.well_formed) for c in chunks(tags, "bio")]
    assert read == [(1, 2, False), (2, 3, False), (3, 5, True)]
