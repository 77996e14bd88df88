import json
import stat

import pytest
import tiny
from federating import SIZES, corpus
from typer.testing import CliRunner

import kintag
from kintag import KintagError, federate
from kintag.cli.app import app
from kintag.federated import simulation, site


@pytest.fixture
def files(tmp_path):
    return [tiny.write_jsonl(tmp_path / f"{name}.jsonl", corpus(name).train) for name in SIZES]


@pytest.fixture
def unsaved(monkeypatch):
    """Without the slow ends of a run. `test_deployment.py` has them."""
    monkeypatch.setattr(simulation, "publish", lambda *_: None)
    monkeypatch.setattr(site, "fit", lambda *_, **__: None)


def test_simulate_prints_each_site_alone_federated_and_pooled(files, tmp_path, unsaved):
    command = ["federate", "simulate", str(files[2]), "-o", str(tmp_path / "out"), "--sites", "3"]
    result = CliRunner().invoke(app, [*command, "--epochs", "2", "--no-general-lexicon"])
    title, header, *rows = (line.split() for line in result.stdout.splitlines())
    assert (title, header) == (["Dev", "F1:"], ["texts", "alone", "federated", "pooled"])
    assert [row[0] for row in rows] == ["site-1", "site-2", "site-3", "mean"]
    assert 80 <= sum(int(row[1]) for row in rows[:3]) < 100
    assert "MB a round" in result.stderr


@pytest.mark.slow
def test_a_site_learns_names_that_only_the_others_have(tmp_path, unsaved):
    """Names are made up, so only having met one tells a site from a part."""
    documents = list(tiny.chinese_entities(900))
    hidden = {span.text for document in documents[:15] for span in document.spans}
    without = [d for d in documents if not hidden & {span.text for span in d.spans}]
    shares = [without[:300], documents[100:500], documents[500:]]
    files = [tiny.write_jsonl(tmp_path / f"{i}.jsonl", own) for i, own in enumerate(shares)]
    dev = tiny.write_jsonl(tmp_path / "dev.jsonl", documents[:15])
    first, *_ = federate.simulate(
        *files, output=tmp_path / "out", dev=dev, baselines=False, general_lexicon=False, epochs=12
    )
    assert first.federated.seen.gold == 0
    assert first.federated.unseen.f1 > 0.8
    assert json.loads(json.dumps(first.to_dict()))["alone"] is None


@pytest.mark.parametrize(
    ("n_files", "options", "message"),
    [
        (1, {}, "--sites N"),
        (2, {}, "3 sites or more, not 2"),
        (1, {"sites": 0}, "3 sites or more, not 0"),
        (1, {"sites": 10**9}, "too few labelled texts"),
        (3, {"batch": 8, "local_steps": 1}, "n-grams for each shared row"),
        (3, {"epsilon": 8, "local_steps": 4}, "one step a round"),
        (3, {"epsilon": float("nan")}, "epsilon can't be"),
        (3, {"delta": 1e-6}, "goes with --epsilon"),
        (3, {"epsilon": 8, "paper": True}, "no differential privacy"),
        (3, {"vectors": "words.txt"}, "can't choose its own vectors"),
        (3, {"dev": ["a", "b"]}, "once for each site"),
    ],
)
def test_what_cannot_be_run_safely_is_refused(n_files, options, message, files, tmp_path):
    with pytest.raises(KintagError, match=message):
        federate.simulate(*files[:n_files], output=tmp_path / "out", quiet=True, **options)
    assert not list(tmp_path.glob("out/*"))


def test_init_writes_private_kits_that_hold_the_agreed_settings(tmp_path):
    command = ["federate", "init", "a", "b", "c", "-o", str(tmp_path / "kits"), "--epsilon", "4"]
    kits = [tmp_path / line for line in CliRunner().invoke(app, command).stdout.splitlines()]
    assert [kit.name for kit in kits] == ["coordinator", "a", "b", "c"]
    before = tiny.contents(kits[1])
    assert json.loads(before["kit.json"])["settings"]["epsilon"] == 4
    assert CliRunner().invoke(app, ["federate", "renew", str(tmp_path / "kits")]).exit_code == 0
    after = tiny.contents(kits[1])
    assert (after["kit.json"], after["key.pem"] == before["key.pem"]) == (before["kit.json"], False)
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in tmp_path.glob("kits/**/*"))


def test_a_real_federation_has_no_way_to_the_paper_s_scheme(tmp_path):
    with pytest.raises(KintagError, match="paper"):
        kintag.federate.init(["a", "b", "c"], output=tmp_path / "kits", paper=True)
    with pytest.raises(KintagError, match="3 sites or more"):
        kintag.federate.init(["a", "b"], output=tmp_path / "kits")
