"""A team whose processes are threads here, and whose link is a sum in memory."""

import copy
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import tiny
import torch
from tiny import job_of

from kintag.errors import EchoedError, KintagError
from kintag.settings import Settings
from kintag.training import plan, run
from kintag.training.batches import Batch, Batches, shared_loss
from kintag.training.devset import DevSet
from kintag.training.loop import Group, Trainer
from kintag.training.team import Team


def in_a_team(size, work, *, local_size=None):
    """What each process returned or raised."""
    barrier, offered, local_size = threading.Barrier(size, timeout=30), {}, local_size or size

    def add_up(rank, values):
        offered[rank] = copy.deepcopy(values)
        barrier.wait()
        values[...] = sum(offered[i] for i in range(size))
        barrier.wait()

    def process(rank):
        link = SimpleNamespace(signal=partial(add_up, rank), carry=partial(add_up, rank))
        places = {"local_rank": rank % local_size, "local_size": local_size}
        team = Team(rank=rank, size=size, link=link, **places)
        try:
            with team.together():
                return work(team)
        except Exception as error:
            return error

    with ThreadPoolExecutor(size) as pool:
        return list(pool.map(process, range(size)))


class Numbered:
    """Windows of one token each, whose batches are just their numbers."""

    def __init__(self, n):
        self.n_kept = np.ones(n, dtype=int)

    def batch(self, rows):
        return {"rows": rows}, rows

    def only(self, rows):
        return Numbered(len(rows))


@pytest.mark.parametrize(("n_windows", "size"), [(500, 2), (500, 3), (9, 4), (2, 3)])
def test_each_window_counts_once_an_epoch_and_stays_with_its_process(n_windows, size):
    lengths = np.random.default_rng(0).integers(1, 40, n_windows)
    teams = [Team(rank=rank, size=size) for rank in range(size)]
    epoch = Numbered(n_windows), np.arange(n_windows)
    dealers = [Batches(lambda _: epoch, lengths, size=100, seed=1, team=team) for team in teams]
    counts = np.zeros(n_windows)
    for step in range(2 * dealers[0].per_epoch):
        parts = [dealer(step) for dealer in dealers]
        assert sum(part.share for part in parts) == pytest.approx(size)
        for team, part in zip(teams, parts, strict=True):
            if part.share:
                assert np.isin(part.targets, team.own_rows(lengths)).all()
                counts[part.targets] += part.weight * part.share / size / len(part.targets)
    assert counts == pytest.approx(2 * dealers[0].per_epoch / n_windows)
    assert dealers[0].per_epoch <= max(lengths.sum() / (100 * size) + 1, 8)


@pytest.mark.parametrize("kind", ["transformer", "lattice", "conv"])
def test_a_team_has_the_gradient_of_the_joined_batch(kind, encoder, write, tmp_path):
    name = encoder if kind == "transformer" else kind
    job, *rest = job_of(Team(), write(tiny.entity_columns(75)), tmp_path / "model", encoder=name)
    alone, *recipes = (
        run.new_recipe(replace(job, team=team), *rest)
        for team in (Team(), Team(rank=0, size=2), Team(rank=1, size=2))
    )
    for parameter in alone.tagger.parameters():
        parameter.data += 0.02 * torch.randn_like(parameter)
    recipes[0].tagger.load_state_dict(alone.tagger.state_dict())  # the other must get these too

    def gradients(recipe, team, batch):
        recipe.tagger.eval().train = lambda *_: None  # no dropout
        trainer = Trainer(recipe.tagger, recipe.groups, int, n_steps=9, seed=0, team=team)
        loss = trainer.gradients(partial(shared_loss, recipe.loss, batch))
        return loss, [parameter.grad for parameter in recipe.tagger.parameters()]

    step = next(step for step in range(8) if recipes[0].batches(step).share != 1)
    parts = [recipe.batches(step) for recipe in recipes]
    dealt = [recipe.batches._dealt[0] for recipe in recipes]
    rows = np.concatenate([own[order[step]] for own, order, _, _ in dealt])
    windows, targets = dealt[0][2:]
    inputs, tokens = windows.batch(rows)
    joined = Batch(inputs, targets[tokens], windows.n_kept[rows], parts[0].weight)
    loss, expected = gradients(alone, Team(), joined)

    first, second = in_a_team(2, lambda team: gradients(recipes[team.rank], team, parts[team.rank]))
    assert first[0] == second[0] == pytest.approx(loss, rel=1e-5)
    torch.testing.assert_close(first[1], expected, rtol=1e-3, atol=1e-5)
    torch.testing.assert_close(first[1], second[1], rtol=0, atol=0)


def test_a_parameter_that_only_one_process_uses_is_moved_in_all_and_an_unused_one_in_none():
    def work(team):
        module = torch.nn.ParameterList([torch.ones(2) for _ in range(3)])
        groups = {"all": Group(list(module), 0.1, largest_gradient=None)}
        trainer = Trainer(module, groups, int, n_steps=1, seed=0, team=team)
        trainer.gradients(lambda: module[team.rank].sum())
        return [None if own.grad is None else own.grad.tolist() for own in module]

    assert in_a_team(2, work) == [[[0.5, 0.5], [0.5, 0.5], None]] * 2


def test_a_team_scores_dev_as_one_process_does(entity_file, tmp_path):
    job, *rest = job_of(Team(), entity_file, tmp_path / "model", encoder="conv")
    recipe = run.new_recipe(job, *rest)
    trainer = Trainer(recipe.tagger, recipe.groups, recipe.batches, n_steps=9, seed=0)
    for step in range(3):
        trainer.gradients(partial(recipe.loss, trainer.batch(step)))
        trainer.apply()

    def score(team):
        dev = DevSet(job.data, run.pipeline_of(job, recipe))
        own = team.share_of(dev.prepared.windows)
        return run._dev_score(replace(job, team=team), recipe, dev, own)

    assert 0 < score(Team()) < 1
    assert in_a_team(3, score) == [score(Team())] * 3


@pytest.mark.parametrize("difference", ["data", "settings", "output"])
def test_processes_that_differ_are_refused(difference, write, tmp_path):
    files = [write(tiny.entity_columns(40, seed), f"{seed}.conll") for seed in range(2)]

    def work(team):
        own = {name: team.rank * (name == difference) for name in ("data", "settings", "output")}
        folder = tmp_path / f"model-{own['output']}"
        job_of(team, files[own["data"]], folder, encoder="conv", seed=own["settings"])

    (told,) = [error for error in in_a_team(2, work) if not isinstance(error, EchoedError)]
    expected = "doesn't see the same" if difference == "output" else f"has other {difference}"
    assert isinstance(told, KintagError)
    assert str(told).startswith(f"Process 1 {expected}")
    assert sorted(tmp_path.iterdir()) == files


@pytest.mark.parametrize("others_are_done", [False, True])
def test_a_failure_ends_every_process_and_is_told_once_a_machine(others_are_done):
    def work(team):
        team.exchange()
        if team.rank == 3:
            raise MemoryError("No room")
        while not others_are_done:
            team.exchange()

    errors = in_a_team(4, work, local_size=2)
    assert list(map(type, errors)) == [KintagError, EchoedError, EchoedError, MemoryError]
    assert str(errors[0]) == "Process 3 failed: No room"


@pytest.mark.parametrize(("device", "n_gpus"), [("cuda", 1), ("cuda:0", 2)])
def test_processes_may_not_share_a_gpu(device, n_gpus, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: n_gpus)
    with pytest.raises(KintagError, match="2 processes need a GPU each"):
        plan.device_of(Settings(device=device), Team(size=2, local_size=2))


def test_a_machines_processes_divide_its_cores(monkeypatch):
    monkeypatch.setattr(plan, "available_cores", lambda: 8)
    team = Team(size=6, local_size=3)
    assert plan.threads_of(Settings(), team) == 2
    assert plan.threads_of(Settings(threads=5), team) == 5
