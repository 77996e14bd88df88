"""Retraining a model that has corrections."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import tiny
from tiny import contents, found, marked, partly

import kintag
from kintag.memory.corrections import Correction
from kintag.render.progress import Reporter
from kintag.settings import Reading
from kintag.text.splitter import Splitter
from kintag.text.tagset import UNKNOWN, TagSet
from kintag.training import run
from kintag.training.data import gather
from kintag.training.examples import examples_of
from kintag.training.inheritance import Inheritance, with_corrections

DAYS = [
    "Crews from [Fenwick|PLACE] checked the [relay|PART] [today|TIME] zzq.",
    "Crews from [Gull Bay|PLACE] checked the [cable|PART] [today|TIME] again.",
    "[Redwater|PLACE] lost its [busbar|PART] [overnight|TIME] again.",
    "Then [Oak Hill|PLACE] lost its [relay|PART] [overnight|TIME].",
]


def test_retraining_keeps_and_learns_corrections_even_those_made_meanwhile(
    ner_model, entity_file, encoder, tmp_path, monkeypatch, capsys
):
    model = shutil.copytree(ner_model, tmp_path / "model")
    running = kintag.load(model)
    running.memory.rename_label("SITE", "PLACE")
    plain = next(d for d in running.examples() if d.text.startswith("Trip"))
    conflict, *days = running.memory.add([replace(plain, spans=[]), *map(marked, DAYS)])
    fit, late = run.fit, []

    def interrupted(*arguments, **options):
        late.extend(kintag.load(model).memory.add([marked("The [line|WIRE] is clear.")]))
        return fit(*arguments, **options)

    monkeypatch.setattr(run, "fit", interrupted)
    kintag.train(entity_file, output=model, encoder=encoder, epochs=12, memory="knn")
    assert (
        f"Correction {conflict.id} conflicts with the training data at line"
        in capsys.readouterr().err
    )
    assert running.memory.list() == [conflict, *days, *late]
    assert found(running.tag("The line is clear.")) == [("line", "WIRE")]
    assert running.tag(plain.text).spans == []

    running.memory.remove([correction.id for correction in (conflict, *days, *late)])
    assert "trained on what you removed" in capsys.readouterr().err
    assert not any(b"zzq" in content for content in contents(model).values())
    assert found(running.tag("Marsh End lost its cable overnight .")) == [
        ("Marsh End", "PLACE"),
        ("cable", "PART"),
        ("overnight", "TIME"),  # which the training file has unlabelled, dozens of times
    ]
    assert found(running.tag("The line is clear .")) == []


def test_corrections_terms_and_names_can_come_from_another_model(
    ner_model, entity_file, encoder, tmp_path
):
    old = kintag.load(shutil.copytree(ner_model, tmp_path / "old"))
    old.memory.rename_label("SITE", "PLACE")
    old.memory.add([partly("The [line|PLACE] is down.")])
    old.terms.add([("clear", "PART")], force=True)
    options = {"encoder": encoder, "epochs": 1, "memory": "none", "precision": "float"}
    new = kintag.train(
        entity_file, output=tmp_path / "new", corrections_from=tmp_path / "old", **options
    )
    assert [c.document for c in new.memory.list()] == [c.document for c in old.memory.list()]
    assert new.terms.forced() == [("clear", "PART")]
    assert new.labels == ["PART", "PLACE"]

    # Taken again, the other's corrections go under our names, and never over our own.
    own = new.memory.add([partly("The [line|PART] is down.")])
    old.memory.rename_label("PLACE", "WHERE")
    old.memory.add([marked("[Ok|WHERE]")])
    Inheritance.of(tmp_path / "new", tmp_path / "old").hand_over()
    assert new.memory.list()[1:2] == own
    assert [found(c.document) for c in new.memory.list()[2:]] == [[("Ok", "PLACE")]]


def test_another_task_is_refused_rather_than_the_corrections_lost(ner_model, tmp_path, write):
    model = shutil.copytree(ner_model, tmp_path / "model")
    kintag.load(model).memory.add([marked("Ok.")])
    with pytest.raises(kintag.KintagError, match="holds corrections"):
        kintag.train(write(tiny.english_pos_columns(30)), output=model)


def test_older_sentences_do_not_teach_that_a_new_label_is_absent(entity_file, tmp_path):
    quiet = Reporter(quiet=True)
    data = gather([entity_file], None, Reading(), previous=tmp_path, reporter=quiet)
    correction = replace(
        marked("It fell [today|TIME]"), annotated=frozenset({"TIME", *data.labels})
    )
    data = with_corrections(data, [Correction(1, correction)], [], quiet)
    tagset = TagSet(data.labels, "ner", "word")
    examples = examples_of(data, tagset, Splitter("word"), lambda texts: texts)
    words = np.array([text[a:b] for text, offsets in examples.windows for a, b in offsets])
    tags, is_old = examples.entries["tag"], examples.entries["example"] < len(data.train)
    assert set(words[tags == UNKNOWN]) == {"today"}
    also = examples.also_allowed(np.arange(len(words)))
    assert (also == (is_old & (tags == 0))[:, None] & tagset.with_labels(["TIME"])).all()
    assert data.sparse_labels == ["TIME"]


def test_a_file_lacks_a_labels_annotation_only_if_that_cannot_be_chance(write, tmp_path):
    large = write(tiny.entity_columns(300), "large.conll")
    small = write("It O\nfell O\ntoday B-TIME\n\n" * 3, "small.conll")
    data = gather([large, small], None, Reading(), previous=tmp_path, reporter=Reporter(quiet=True))
    lacking = {frozenset(data.unannotated(document)) for document in data.train}
    assert lacking == {frozenset(["TIME"]), frozenset()}
