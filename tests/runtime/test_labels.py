import shutil

import pytest
from tiny import found, marked

import kintag

TEXT = "The relay at Elm Yard failed."


@pytest.fixture
def model(ner_model, tmp_path):
    return shutil.copytree(ner_model, tmp_path / "model")


def test_a_new_label_is_announced_once_and_reaches_other_mentions(model, capsys):
    tagger = kintag.load(model)
    others = ["Trip at Oak Hill.", "The cable at Redwater failed.", "The line is clear."]
    before = list(map(found, tagger.tag_many(others)))
    for code in ("x1", "x2", "x3", "x5"):
        tagger.memory.add(
            [marked(f"Crews from [Fenwick|SITE] checked the [relay|PART] [{code}|CODE].")]
        )
    assert capsys.readouterr().err == "New label: CODE.\n"
    assert tagger.labels == ["PART", "SITE", "CODE"]
    span = tagger.tag("Crews from Redwater checked the cable x7.", evidence=2).spans[-1]
    assert (span.text, span.label, span.source) == ("x7", "CODE", "similar")
    assert [(item.kind, item.label) for item in span.evidence] == [("correction", "CODE")] * 2
    assert list(map(found, tagger.tag_many(others))) == before


def test_a_rename_reaches_answers_evidence_corrections_and_terms(cli, model, entity_file):
    tagger = kintag.load(model)
    tagger.memory.add([marked("[Ok|SITE].")])
    tagger.terms.add([("clear", "SITE")], force=True)
    assert cli("labels", "rename", model, "SITE", "PLACE").returncode == 0
    tagger.memory.rename_label("PART", "SITE")
    assert cli("labels", "list", model).stdout == "SITE\nPLACE\n"
    document = tagger.tag(TEXT, evidence=1)
    assert found(document) == [("relay", "SITE"), ("Elm Yard", "PLACE")]
    assert [span.evidence[0].label for span in document.spans] == ["SITE", "PLACE"]
    assert found(tagger.memory.list()[0].document) == [("Ok", "PLACE")]
    assert tagger.terms.list() == [("clear", "PLACE")]
    with pytest.raises(kintag.InputError, match=r'renamed\. Write "SITE"'):
        tagger.memory.add([marked("[Ok|PART].")])
    assert kintag.evaluate(tagger, entity_file).scores.overall.f1 > 0.9
    with pytest.raises(kintag.KintagError, match="can't be merged"):
        tagger.memory.rename_label("SITE", "PLACE")


def test_a_renamed_label_is_as_strong_a_hint(lattice_model, tmp_path):
    tagger = kintag.load(shutil.copytree(lattice_model, tmp_path / "model"))
    tagger.terms.add([("甲甲甲甲", "SITE")])
    before = [span.score for span in tagger.tag("甲甲甲甲和乙乙乙已复电。").spans]
    tagger.memory.rename_label("SITE", "PLACE")
    assert [span.score for span in tagger.tag("甲甲甲甲和乙乙乙已复电。").spans] == before


def test_dropping_a_label_hides_it_and_loses_nothing(model):
    tagger = kintag.load(model)
    tagger.memory.add([marked("[Ok|SITE] and [fine|PART].")])
    before = list(tagger.tag_many([TEXT, "Ok and fine."]))
    tagger.memory.drop_labels(["SITE"])
    assert tagger.labels == ["PART"]
    after = tagger.tag_many([TEXT, "Ok and fine."])
    assert list(map(found, after)) == [[("relay", "PART")], [("fine", "PART")]]
    with pytest.raises(kintag.InputError, match="was dropped"):
        tagger.memory.add([marked("[Ok|SITE]")])
    tagger.memory.restore_labels(["SITE"])
    assert list(tagger.tag_many([TEXT, "Ok and fine."])) == before
