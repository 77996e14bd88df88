"""Checks with real pretrained models."""

import pytest
from tiny import found

import kintag
from kintag.samples import SAMPLES

pytestmark = pytest.mark.external


def test_a_hub_classifier_is_imported_in_int8(tmp_path, capsys):
    tagger = kintag.import_model("dslim/bert-base-NER", output=tmp_path / "model")
    assert "Keeping int8" in capsys.readouterr().err
    document = tagger.tag("Maria Lindqvist's team flew to Lisbon for Siemens.")
    assert found(document) == [("Maria Lindqvist", "PER"), ("Lisbon", "LOC"), ("Siemens", "ORG")]


def test_the_demo_runs_with_the_default_encoder(cli):
    result = cli("demo")
    assert result.returncode == 0, result.stderr
    assert "[oil leak FAULT]" in result.stdout


def test_chinese_trains_with_its_default_encoder(tmp_path):
    tagger = kintag.train(SAMPLES["character"], output=tmp_path / "model", epochs=8)
    assert ("渗油", "FAULT") in found(tagger.tag("柳河站１号主变发生渗油。"))


def test_an_unknown_model_name_gets_one_message(cli, tmp_path):
    result = cli(
        "train", SAMPLES["word"], "-o", tmp_path / "m", "--encoder", "kintag/no-such-model"
    )
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert result.stderr.splitlines()[-1].startswith('The model "kintag/no-such-model"')
