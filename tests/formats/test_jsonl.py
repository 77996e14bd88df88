from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from kintag.document import Discontinuous, Document, Evidence, Span, as_offsets, many
from kintag.formats.jsonl import encoded
from kintag.formats.records import dumps

TEXT = st.text('a变"\\\n\0\x7f\x85\u2028\u3000😀', max_size=4)
SCORES = st.floats() | st.sampled_from([None, 1, 1.0, 0.0, -0.0, 1e-4])
SPANS = st.builds(Span, st.integers(0, 9), st.integers(0, 9), TEXT, TEXT, SCORES)
MORE = [
    {},
    {"spans": None},
    {"spans": [Span(0, 1, "X", "a", 0.5, [Evidence(1, "a", 0, 1, "X", 0.5, True)])]},
    {"spans": [Span(0, 1, "X", "a", 0.5, None, "term", 3)]},
    {"offsets": as_offsets([(0, 1)]), "presplit": True},
    {"partial": True},
    {"outside": ((0, 1),)},
    {"extra": {"id": 3}},
    {"discontinuous": (Discontinuous.of("abc", [(0, 1), (2, 3)], "X"),)},
]


@given(TEXT, st.lists(SPANS, max_size=3))
def test_a_line_that_is_spelled_out_is_what_json_would_write(text, spans):
    for more in MORE:
        document = replace(Document(text, spans), **more)
        assert encoded(document) == dumps(document.to_dict())


def test_objects_made_from_columns_are_those_that_their_class_makes():
    made = many(Span, 2, start=[0, 2], end=[1, 3], label="XY", text="ab", source_id=[None, 4])
    assert made == [Span(0, 1, "X", "a"), Span(2, 3, "Y", "b", source_id=4)]
    assert many(Document, 1, text=["a"], extra=[{}]) == [Document("a")]
