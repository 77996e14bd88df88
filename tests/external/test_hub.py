"""Checks with real pretrained models."""

import pytest
from tiny import found

import kintag
from kintag.samples import SAMPLES
from kintag.training.encoders import CHINESE

pytestmark = pytest.mark.external


def test_a_hub_classifier_is_imported_in_int8(tmp_path, capsys):
    tagger = kintag.import_model("dslim/bert-base-NER", output=tmp_path / "model")
    assert "Keeping int8" in capsys.readouterr().err
    document = tagger.tag("Maria Lindqvist's team flew to Lisbon for Siemens.")
    assert found(document) == [("Maria Lindqvist", "PER"), ("Lisbon", "LOC"), ("Siemens", "ORG")]


def test_english_trains_with_its_default_encoder(tmp_path):
    tagger = kintag.train(SAMPLES["word"], output=tmp_path / "model", epochs=8)
    report = "The crew from Marsh End found an oil leak under the spare transformer."
    assert ("oil leak", "FAULT") in found(tagger.tag(report))


def test_the_lattice_trains_over_chinese_bert_from_its_embeddings(tmp_path, capsys):
    options = {"lattice": True, "vectors": CHINESE, "layers": 2, "trained_layers": 1, "epochs": 8}
    tagger = kintag.train(SAMPLES["character"], output=tmp_path / "model", **options)
    assert "starting vectors for 100% of the training tokens" in capsys.readouterr().err
    assert ("渗油", "FAULT") in found(tagger.tag("柳河站１号主变发生渗油。"))


def test_a_hub_classifier_is_converted_once_and_then_needs_no_network(tmp_path, monkeypatch, cli):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    name, text = "hf:dslim/bert-base-NER", "The crew flew to Lisbon."
    assert found(kintag.load(name).tag(text)) == [("Lisbon", "LOC")]
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert '"Lisbon"' in cli("tag", name, "--text", text).stdout
    assert "can't be fetched" in cli("tag", "hf:kintag/other", "--text", text).stderr


def test_an_unknown_model_name_gets_one_message(cli, tmp_path):
    result = cli(
        "train", SAMPLES["word"], "-o", tmp_path / "m", "--encoder", "kintag/no-such-model"
    )
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert result.stderr.splitlines()[-1].startswith('The model "kintag/no-such-model"')
