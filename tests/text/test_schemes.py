import pytest
from hypothesis import given
from hypothesis import strategies as st

from kintag.text.schemes import ROLES, Tagged, detect, parse, spell


def chunks(sentences, scheme):
    found = Tagged([list(map(parse, tags)) for tags in sentences]).chunks(scheme)
    return list(zip(found.firsts, found.stops, found.labels, found.well_formed, strict=True))


def chunks_one_by_one(sentences, scheme):
    """conlleval's rule. A span is well-formed if it is spelled as the scheme would spell it."""
    before = 0
    for tags in sentences:
        ranges, previous = [], ("O", "")
        for i, (role, label) in enumerate(map(parse, tags)):
            if label and (label != previous[1] or role in "BSU" or previous[0] in "ELSU"):
                ranges.append((i, i + 1, label))
            elif label:
                ranges[-1] = (ranges[-1][0], i + 1, label)
            previous = role, label
        spelled = spell(ranges, len(tags), scheme)
        yield from (
            (before + a, before + b, own, spelled[a:b] == tags[a:b]) for a, b, own in ranges
        )
        before += len(tags)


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
    assert chunks([spell(ranges, n, scheme)], scheme) == [(*own, True) for own in ranges]


TAGS = st.sampled_from(["O", "B-Y", "I-Y", *(f"{role}-X" for role in "BIESMLU")])


@given(st.lists(st.lists(TAGS, max_size=6)), st.sampled_from(list(ROLES)))
def test_any_tags_are_read_as_they_would_be_one_by_one(sentences, scheme):
    assert chunks(sentences, scheme) == list(chunks_one_by_one(sentences, scheme))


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
    read = chunks([["O", "I-X", "I-Y", "B-Y", "I-Y"]], "bio")
    assert read == [(1, 2, "X", False), (2, 3, "Y", False), (3, 5, "Y", True)]
