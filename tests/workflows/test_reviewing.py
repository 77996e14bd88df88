import json
import shutil

import pytest
import tiny
from tiny import marked

import kintag


def test_audit_ranks_planted_errors_first_with_the_neighbours_that_disagree(trained, cli):
    planted = (
        "Trip O\nat O\nGull B-PART\nBay I-PART\nagain O\n\n"
        "Later O\nwe O\nreplaced O\nthe O\nbusbar O\n. O\n\n"
    )
    model = trained(tiny.entity_columns(300) + planted, memory="none", precision="float")
    rows = [json.loads(line) for line in cli("audit", model, "-n", 2).stdout.splitlines()]
    suggested = {(s["text"], s["label"]) for row in rows for s in row["suggested"]}
    assert suggested == {("Gull Bay", "SITE"), ("busbar", "PART")}
    for row in rows:
        assert row["evidence"][0]["label"] == row["suggested"][0]["label"]
        assert row["id"] not in [item["id"] for item in row["evidence"]]

    tagger = kintag.load(model)
    tagger.memory.add([marked("Trip at [Gull Bay|SITE] again")])
    assert "Gull Bay" not in kintag.audit(tagger, n=1)[0].text


def test_suggest_prefers_doubt_and_skips_what_is_known_or_nearly_repeated(cli, ner_model, ner):
    odd = "Gull transformer Yard surge the Oak main Ford checked"
    known = ner.examples()[0].text
    pool = ["We replaced the relay today.", known, "", odd, odd.upper(), f"{odd} today"]
    result = cli("suggest", ner_model, "-", stdin="\n".join(pool))
    first, second = map(json.loads, result.stdout.splitlines())
    assert first["text"].startswith(odd)
    assert second["text"] == pool[0]
    assert first["score"] > second["score"]
    assert "spans" not in first


def test_a_model_without_examples_cannot_be_audited(ner_model, tmp_path):
    exported = kintag.export(
        shutil.copytree(ner_model, tmp_path / "model"), output=tmp_path / "out"
    )
    with pytest.raises(kintag.ModelError, match="no examples to audit"):
        kintag.audit(exported)
