import io
import json
import os
from dataclasses import replace

import pytest
from tiny import chinese_sentences, entity_columns, found, marked

import kintag
from kintag.document import Document, Span
from kintag.formats.output import check_output, new_folder, text_output
from kintag.formats.remarks import Remarks
from kintag.formats.writing import Writer

SEGMENTED = "".join(" ".join(w for w, _ in words) + "\n" for words in chinese_sentences(20))


def written(documents, to, task, scheme=None, remarks=None):
    remarks = remarks or Remarks()
    writer = Writer(to=to, source="in", task=task, remarks=remarks, scheme=scheme)
    return "".join(writer.serialise(documents))


@pytest.mark.parametrize("scheme", ["iob1", "bio", "bioes", "bmes", "bilou"])
def test_every_scheme_round_trips(write, scheme):
    documents = kintag.read(write(entity_columns(20)))
    assert kintag.read(write(written(documents, "conll", "ner", scheme), "again.txt")) == documents


def test_segmented_text_round_trips(write):
    assert written(kintag.read(write(SEGMENTED)), "segmented", "cws") == SEGMENTED


@pytest.mark.parametrize("extra", [{}, {"id": 7}])
def test_a_document_of_very_many_spans_is_still_one_record(extra):
    document = replace(marked("[a|X] " * 2500), extra=extra)
    assert written([document], "jsonl", "ner") == json.dumps(document.to_dict()) + "\n"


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
        with text_output(path) as out:
            out.write("new")
            raise kintag.KintagError("bad row")

    with pytest.raises(kintag.KintagError):
        fail()
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def test_the_input_is_never_overwritten_by_any_of_its_names(write, tmp_path):
    path = write("old")
    (tmp_path / "soft").symlink_to(path)
    (tmp_path / "hard").hardlink_to(path)
    for output in (path, tmp_path / "soft", tmp_path / "hard"):
        with pytest.raises(kintag.KintagError, match="is the input"):
            check_output(output, [path])


def test_a_named_pipe_gets_each_line_as_it_is_written(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with io.FileIO(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as end, text_output(pipe) as out:
        out.write("first\n")
        assert end.read(6) == b"first\n"


def test_a_file_of_a_model_is_never_overwritten(write, tmp_path):
    (tmp_path / "builds/0a").mkdir(parents=True)
    for name in ("kintag.json", "memory.sqlite", "builds/0a/tokenizer.json"):
        with pytest.raises(kintag.KintagError, match="part of a model"):
            check_output(write("", name))


def test_a_folder_with_anything_in_it_is_never_overwritten(write, tmp_path):
    path = write("old")
    with pytest.raises(kintag.KintagError, match="exists already"), new_folder(tmp_path):
        pass
    with pytest.raises(kintag.KintagError, match="is a folder"), text_output(tmp_path):
        pass
    assert list(tmp_path.iterdir()) == [path]
