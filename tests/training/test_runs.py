"""What happens when a run stops, fails, repeats or goes wrong."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tiny
import torch
from tiny import contents, found

import kintag
from kintag.render.progress import Reporter
from kintag.runtime import folder
from kintag.training import building
from kintag.training.checkpoint import Best, Checkpoint
from kintag.training.epochs import run_epochs
from kintag.training.loop import Group, Trainer
from kintag.training.workspace import workspace


def manifest(path):
    return json.loads((path / "kintag.json").read_text())


@pytest.mark.slow
def test_a_killed_run_harms_nothing_and_resumes_to_the_same_weights(
    ner_model, entity_file, encoder, tmp_path, capsys
):
    model = shutil.copytree(ner_model, tmp_path / "model")
    running, before = kintag.load(model), contents(model)
    dev_before = running.examples("dev")
    renamed = tmp_path / "renamed.conll"
    renamed.write_text(entity_file.read_text().replace("SITE", "PLACE"))
    options = {"encoder": encoder, "epochs": 12, "trained_layers": 1, "threads": 1, "seed": 3}
    options["memory"] = "knn"
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    command = [sys.executable, "-m", "kintag", "train", renamed, "-o", model, *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Epoch 3/"))
        process.kill()
    assert contents(model) == before

    with pytest.raises(kintag.KintagError, match="other data or settings"):
        kintag.train(renamed, output=model, resume=True, **options | {"seed": 4})
    kintag.train(renamed, output=model, resume=True, **options)
    assert "Resuming at step" in capsys.readouterr().err
    kintag.train(renamed, output=tmp_path / "straight", **options)
    assert manifest(model)["build"] == manifest(tmp_path / "straight")["build"]

    assert found(running.tag("Trip at Elm Yard.", evidence=1)) == [("Elm Yard", "PLACE")]
    assert [d.text for d in running.examples("dev")] == [d.text for d in dev_before]
    assert len(list((model / "builds").iterdir())) == 1
    assert not list(tmp_path.glob(".*"))


def test_a_publication_that_fails_leaves_the_old_model_answering(
    ner_model, ner, tmp_path, monkeypatch
):
    target = folder.ModelFolder(shutil.copytree(ner_model, tmp_path / "model"))
    old = target.manifest()
    draft = shutil.copytree(target.build_path(old.build), tmp_path / "draft")
    commit = folder._commit

    def fill_disk(source, destination):
        if destination.name == "kintag.json":
            raise OSError("No space left on device")
        commit(source, destination)

    monkeypatch.setattr(folder, "_commit", fill_disk)
    new = old.model_copy(update={"build": "0" * 16})
    with pytest.raises(OSError, match="No space"):
        target.publish(draft, new, {"train": [tiny.marked("[Other|SITE]")]})
    text = "Trip at Elm Yard."
    assert kintag.load(target.path).tag(text, evidence=3) == ner.tag(text, evidence=3)


@pytest.fixture
def ruined_int8(monkeypatch):
    real = building.quantize

    def ruinous(*arguments):
        rounded = real(*arguments)
        for tensor in rounded.graph.initializer:
            if tensor.name.endswith("/q"):
                tensor.raw_data = bytes(len(tensor.raw_data))
        return rounded

    monkeypatch.setattr(building, "quantize", ruinous)


@pytest.mark.slow
def test_int8_is_judged_with_the_memory_voting(trained, entity_file, ruined_int8, capsys):
    scores = manifest(trained(entity_file.read_text(), memory="knn", quiet=False))["dev_scores"]
    printed = re.search(r"float 100.00, int8 ([\d.]+)\. Keeping int8", capsys.readouterr().err)
    assert float(printed[1]) == round(100 * scores["knn"], 2) > 100 * scores["none"] + 10


def test_float_is_kept_when_int8_costs_too_much(trained, entity_file, ruined_int8, capsys):
    model = trained(entity_file.read_text(), memory="none", quiet=False)
    assert re.search(r"float 100.00, int8 [0-8]?\d\.\d\d. Keeping float", capsys.readouterr().err)
    assert manifest(model)["precision"] == "float"
    assert not list(model.rglob("int8.*"))
    assert found(kintag.load(model).tag("Trip at Elm Yard.")) == [("Elm Yard", "SITE")]


def test_training_stops_early_and_keeps_the_best_epoch(tmp_path):
    module = torch.nn.Linear(1, 1)
    groups = {"all": Group(list(module.parameters()), 0.01)}
    trainer = Trainer(module, groups, lambda step: torch.ones(1), n_steps=1000, seed=0)
    scores, biases = iter([0.5, 0.9, 0.8, 0.7, 0.95]), []

    def dev_score():
        biases.append(module.bias.item())
        return next(scores)

    run_epochs(
        trainer,
        lambda batch: module(batch).sum(),
        dev_score,
        best=Best(),
        per_epoch=100,
        patience=2,
        checkpoint=Checkpoint(tmp_path / "checkpoint", ""),
        reporter=Reporter(quiet=True),
    )
    assert trainer.step == 400
    assert module.bias.item() == biases[1] != biases[3]


def test_dropout_follows_from_the_seed_and_the_step():
    module = torch.nn.Sequential(torch.nn.Dropout(), torch.nn.Linear(50, 1))

    def gradient(seed, step):
        groups = {"all": Group(list(module.parameters()), 0.01)}
        trainer = Trainer(module, groups, lambda step: torch.ones(50), n_steps=9, seed=seed)
        trainer.step = step
        trainer.gradients(lambda: module(trainer.batch(step)).sum())
        return module[1].weight.grad.numpy().copy()

    assert np.array_equal(gradient(0, 5), gradient(0, 5))
    assert not np.array_equal(gradient(0, 5), gradient(0, 6))
    assert not np.array_equal(gradient(0, 5), gradient(1, 5))


def test_two_runs_cannot_share_an_output(tmp_path):
    with workspace(tmp_path / "model"):
        with pytest.raises(kintag.KintagError, match="Another run"), workspace(tmp_path / "model"):
            pass
        assert list(tmp_path.glob(".*/build"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoder": "./no/such/folder"}, "There is no folder"),
        ({"device": "quantum"}, "not available"),
        ({"epochs": 0}, "epochs can't be 0"),
        ({"epoch": 3}, "epoch can't be"),
        ({"dev": "absent.conll"}, "absent.conll: No such file"),
    ],
)
def test_bad_options_are_refused_and_leave_nothing(
    entity_file, encoder, tmp_path, options, message
):
    with pytest.raises(kintag.KintagError, match=message):
        kintag.train(entity_file, output=tmp_path / "model", **{"encoder": encoder} | options)
    assert not list(tmp_path.iterdir())
