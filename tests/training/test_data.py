import random
import string
from dataclasses import replace

import pytest
import tiny
from tiny import found, marked

import kintag
from kintag.document import Document
from kintag.render.progress import Reporter
from kintag.settings import Reading
from kintag.text.passages import passages
from kintag.text.splitter import Splitter
from kintag.text.tagset import UNKNOWN, TagSet
from kintag.training.data import gather, report_unknown_labels
from kintag.training.examples import examples_of
from kintag.training.holdout import hold_out
from kintag.training.pretrained import load_piecer


def distinct(n, seed=0):
    rng = random.Random(seed)
    return [
        marked(f"[{''.join(rng.choices(string.ascii_lowercase, k=9))}|SITE] fell") for _ in range(n)
    ]


def gathered(*files, dev=None):
    return gather(files, dev, Reading(), previous=files[0].parent / "model", reporter=Reporter())


def test_records_are_gathered_like_a_file_and_unreviewed_ones_left_out(tmp_path, capsys):
    records = [{"text": "Oak fell", "label": [[0, 3, "SITE"]]}, {"text": "Elm fell", "label": []}]
    for reading, n_texts in ((Reading(), 1), (Reading(true_negatives=True), 2)):
        data = gather([records], None, reading, previous=tmp_path, reporter=Reporter())
        assert len(data.train) == n_texts
    assert capsys.readouterr().err.count("left out as unreviewed") == 1


def test_too_many_labels_are_refused(write):
    with pytest.raises(kintag.InputError, match="501 labels are over the limit of 500"):
        gathered(write("".join(f"Oak B-T{n}\nfell O\n\n" for n in range(501))))


def test_near_duplicates_stay_on_one_side():
    documents = [replace(d, text=d.text + end) for d in distinct(100) for end in ("", " 12.", "!")]
    train, dev = hold_out(documents, [None] * 300)
    assert 27 <= len(dev) <= 33
    assert len(train) + len(dev) == 300
    assert {d.spans[0].text for d in train}.isdisjoint(d.spans[0].text for d in dev)


def test_documents_are_held_out_whole():
    documents = distinct(200)
    train, dev = hold_out(documents, [i // 5 for i in range(200)])
    assert len(dev) == 20
    assert {documents.index(d) // 5 for d in train}.isdisjoint(documents.index(d) // 5 for d in dev)


def test_the_last_example_of_a_label_is_kept_for_training():
    documents = [replace(d, spans=[replace(d.spans[0], label=d.text)]) for d in distinct(50)]
    assert hold_out(documents, [None] * 50) == (documents, [])


def test_an_earlier_dev_split_is_kept_with_fresh_labels():
    _, earlier = hold_out(distinct(100), [None] * 100)
    grown = [replace(d, spans=[]) for d in distinct(100)] + distinct(50, seed=1)
    train, dev = hold_out(grown, [None] * 150, earlier)
    assert dev == [replace(d, spans=[]) for d in earlier]
    assert len(train) == 150 - len(dev)


def test_training_texts_that_are_in_dev_are_left_out(tmp_path, capsys):
    documents = distinct(10)
    train = tiny.write_jsonl(tmp_path / "train", [*documents, Document("No labels here")])
    data = gathered(train, dev=tiny.write_jsonl(tmp_path / "dev", documents[:2]))
    assert data.train == documents[2:]
    assert "also in dev: 2" in capsys.readouterr().err


def test_a_dev_label_that_train_lacks_is_named_with_its_line(write, capsys):
    dev = write("Oak B-SITE\n\nT4 B-EQP\nfailed O\n\n", "dev")
    data = gathered(write("Elm B-SITE\nYard I-SITE\n\n"), dev=dev)
    report_unknown_labels(data, data.labels, Reporter())
    assert f"{dev}:3: the label EQP" in capsys.readouterr().err


def test_files_of_different_tasks_are_refused(write):
    with pytest.raises(kintag.InputError, match="other"):
        gathered(write("Elm B-SITE\nfell O\n\n"), write("It PRP\nran VBD\n\n", "other"))


def test_long_documents_become_sentences_but_never_inside_a_span():
    document = marked("We saw [Elm Yard|SITE] fall. Then [the St! Ann Road|SITE] went. " * 30)
    parts = list(passages(document, Splitter("word")))
    assert len(parts) == 60
    assert "".join(part.text for part in parts) == document.text
    assert [(p.text[s.start : s.end], s.label) for p in parts for s in p.spans] == found(document)


def test_a_partial_document_teaches_only_what_it_marks(encoder):
    document = replace(marked("At [Elm Yard|SITE] and Oak"), partial=True, outside=((0, 2),))
    piecer = load_piecer(encoder, tiny.config(), "word", window=64)
    examples = examples_of(
        tiny.data_of([document]), TagSet(["SITE"], "ner", "word"), Splitter("word"), piecer
    )
    assert examples.entries["tag"].tolist() == [0, 1, 3, UNKNOWN, UNKNOWN]
    assert examples.entries[["start", "end"]].tolist()[1:3] == [(3, 11), (3, 11)]


def test_a_long_document_that_is_in_dev_is_left_out_too(tmp_path):
    def long(seed):
        return marked("".join(f"At [{d.spans[0].text}|SITE] it fell. " for d in distinct(60, seed)))

    train = tiny.write_jsonl(tmp_path / "train", [long(0), long(1), long(2)])
    data = gathered(train, dev=tiny.write_jsonl(tmp_path / "dev", [long(0)]))
    assert (len(data.train), len(data.dev)) == (120, 60)


def test_a_line_that_every_document_repeats_stays_in_training():
    documents = [d for own in distinct(100) for d in (own, marked("End of report"))]
    train, dev = hold_out(documents, [i // 2 for i in range(200)])
    assert len(dev) >= 10
    assert len(train) + len(dev) == 200


def test_a_text_removed_from_the_files_leaves_the_dev_split():
    _, earlier = hold_out(distinct(100), [None] * 100)
    rest = [document for document in distinct(100) if document != earlier[0]]
    assert hold_out(rest, [None] * 99, earlier)[1] == earlier[1:]
