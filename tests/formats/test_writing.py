import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from tiny import chinese_sentences, english_pos_columns, entity_columns, found, marked

import kintag
from kintag.document import Document, Span
from kintag.formats.corpus import Remarks
from kintag.formats.writing import destination, serialise

SEGMENTED = "".join(" ".join(w for w, _ in words) + "\n" for words in chinese_sentences(20))
CHINESE_POS = "".join(
    "".join(f"{w}\t{t}\n" for w, t in words) + "\n" for words in chinese_sentences(20)
)


def written(documents, to, task, scheme=None, remarks=None):
    remarks = remarks or Remarks()
    return "".join(serialise(documents, to, source="in", task=task, remarks=remarks, scheme=scheme))


@pytest.mark.parametrize("to", ["jsonl", "conll", "conllu"])
@pytest.mark.parametrize(
    ("content", "task"),
    [
        ("-DOCSTART- O\n\n" + entity_columns(20), "ner"),
        (english_pos_columns(20), "pos"),
        (CHINESE_POS, "pos"),
        (SEGMENTED, "cws"),
    ],
    ids=["entities", "english", "chinese", "segmented"],
)
def test_a_round_trip_keeps_texts_and_spans(write, content, task, to):
    documents = kintag.read(write(content))
    assert kintag.read(write(written(documents, to, task), "again.txt")) == documents


@pytest.mark.parametrize("scheme", ["iob1", "bio", "bioes", "bmes", "bilou"])
def test_every_scheme_round_trips(write, scheme):
    documents = kintag.read(write(entity_columns(20)))
    assert kintag.read(write(written(documents, "conll", "ner", scheme), "again.txt")) == documents


def test_segmented_text_round_trips(write):
    assert written(kintag.read(write(SEGMENTED)), "segmented", "cws") == SEGMENTED


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(), st.text(min_size=1).map(str.strip).filter(bool), st.text())
def test_native_lines_hold_any_text(write, before, mention, after):
    span = Span(len(before), len(before) + len(mention), "X", mention)
    document = Document(before + mention + after, [span])
    line = written([document], "jsonl", "ner")
    assert len(line.splitlines()) == 1
    assert kintag.read(write(line)) == [document]


def test_a_token_is_cut_rather_than_its_span_lost():
    assert (
        written([marked("Rated [110|NUM]kV")], "conll", "ner") == "Rated\tO\n110\tB-NUM\nkV\tO\n\n"
    )


def test_the_longest_of_overlapping_spans_is_written_and_the_other_counted(write):
    remarks = Remarks()
    document = Document("青石供电局", [Span(0, 2, "LOC", "青石"), Span(0, 5, "ORG", "青石供电局")])
    (read,) = kintag.read(write(written([document], "conll", "ner", remarks=remarks)))
    assert found(read) == [("青石供电局", "ORG")]
    assert remarks.messages("in") == ["in: spans left out because a longer one overlaps: 1"]


@pytest.mark.parametrize("document", [Document("Elm"), Document("Elm", [], partial=True)])
def test_unknown_labels_are_never_written_as_no_entity(document):
    with pytest.raises(kintag.InputError, match="not fully labelled"):
        written([document], "conll", "ner")


def test_a_failed_write_leaves_the_old_file(write):
    path = write("old")

    def fail():
        with destination(path, source=None) as out:
            out.write("new")
            raise kintag.KintagError("bad row")

    with pytest.raises(kintag.KintagError):
        fail()
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def test_the_input_is_never_overwritten(write):
    path = write("old")
    with pytest.raises(kintag.KintagError, match="is the input"), destination(path, source=path):
        pass
