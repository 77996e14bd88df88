"""The commands, on other tools' files."""

import json

import pytest
from tiny import found
from typer.testing import CliRunner

import kintag
from kintag.cli.app import app


@pytest.fixture
def run():
    def run(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    return run


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize("to", ["doccano", "label-studio", "brat", "docbin", "parquet"])
def test_tag_writes_pre_annotations(run, write, ner, ner_model, tmp_path, to):
    text = "🔥 " + ner.examples()[0].text
    run("tag", ner_model, write(text + "\n\n"), "--to", to, "-o", tmp_path / "out")
    (read,) = kintag.read(tmp_path / "out", predictions=True)
    assert (read.text, found(read)) == (text, found(ner.tag(text)))
    assert read.spans


def test_suggest_writes_tasks_with_predictions_and_no_annotations(run, write, ner, ner_model):
    text = ner.examples()[0].text + " and then something new"
    (task,) = json.loads(run("suggest", ner_model, write(text), "--to", "label-studio").stdout)
    assert (set(task), task["data"]["text"]) == ({"data", "predictions"}, text)
    values = [result["value"] for result in task["predictions"][0]["result"]]
    assert [(value["text"], *value["labels"]) for value in values] == found(ner.tag(text)) != []


def test_tag_needs_no_good_labels_and_drops_the_old_ones(run, write, ner_model):
    broken = {"label": "X", "fragments": [[0, 1], [4, 5]]}
    for record in (
        {"tokens": ["All", "clear"], "ner_tags": [7, 8]},
        {"text": "All clear", "label": [[90, 99, "X"]]},
        {"text": "All clear", "spans": [], "discontinuous": [broken]},
    ):
        tagged = json.loads(run("tag", ner_model, write(lines(record))).stdout)
        assert tagged["text"] == "All clear"
        assert "discontinuous" not in tagged


def test_no_file_that_is_read_can_be_the_output(run, write, ner_model, tmp_path):
    text, spans = write("Oak fell", "a.txt"), write("T1\tSITE 0 3\tOak\n", "a.ann")
    for arguments in (
        ("convert", spans, "--to", "jsonl", "-o", text),
        ("convert", tmp_path, "--to", "parquet", "-o", spans),
        ("suggest", ner_model, text, "-o", text),
        ("evaluate", ner_model, spans, "--report", text),
    ):
        with pytest.raises(kintag.KintagError, match="is the input"):
            run(*arguments)
    assert (text.read_text(), spans.read_text()) == ("Oak fell", "T1\tSITE 0 3\tOak\n")


def test_inspect_counts_faults_and_what_dev_shares(run, write):
    def record(text, *spans):
        return {"text": text, "label": list(spans)}

    train = lines(
        record("Oak Hill fell", [0, 8, "SITE"], [0, 3, "TREE"]),
        record("Elm fell", [0, 3, "SITE"]),
        record("Elm  fell", [0, 3, "TREE"]),
        record("Unit 7 at 220kV", [10, 13, "NUM"]),
        record("Not opened"),
    )
    dev = lines(record("Elm fell", [0, 3, "SITE"]), record("unit 9 at 110kV", [0, 6, "UNIT"]))
    shown = json.loads(run("inspect", write(train), "--dev", write(dev, "dev"), "--json").stdout)
    expected = {
        "texts": 5,
        "unreviewed_texts": 1,
        "repeated_texts": 1,
        "conflicts": [{"text": "Elm fell", "lines": ["2", "3"]}],
        "mixed_mentions": [{"text": "Elm", "labels": {"SITE": 1, "TREE": 1}}],
        "overlapping_spans": 1,
        "misaligned_spans": 1,
        "labels": {"SITE": 2, "TREE": 2, "NUM": 1},
        "dev_texts_in_train": 1,
        "dev_texts_nearly_in_train": 1,
        "dev_labels_not_in_train": {"UNIT": 1},
    }
    assert {key: shown[key] for key in expected} == expected


def test_reading_options_reach_the_reader(run, write):
    path = write(lines({"words": ["Oak", "fell"], "gold": [1, 0]}))
    options = ("--tag-column", "gold", "--label-names", "O,B-SITE", "--from", "hf")
    assert run("convert", path, "--to", "conll", *options).stdout == "Oak\tB-SITE\nfell\tO\n\n"


def test_a_tools_export_is_scored_as_a_models_output(run, write):
    gold = write("Oak B-SITE\nfell O\n\nElm B-SITE\nfell O\n")
    guesses = lines(
        {"text": "Oak fell", "label": [[0, 3, "SITE"]]}, {"text": "Elm fell", "label": []}
    )
    assert json.loads(run("score", gold, write(guesses, "out"), "--json").stdout)["recall"] == 0.5
