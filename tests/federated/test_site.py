from dataclasses import replace

import numpy as np
import pytest
import torch
from federating import SIZES, Sites

from kintag.federated import site as site_module
from kintag.federated.coordinator import Coordinator
from kintag.nn.dropout import Dropout
from kintag.text.tagset import TagSet
from kintag.training.batches import tagging_loss


@pytest.fixture
def aggregates(monkeypatch):
    found, apply = [], Coordinator.apply
    monkeypatch.setattr(
        Coordinator, "apply", lambda c, total: (found.append(total), apply(c, total))
    )
    return found


@pytest.mark.parametrize("exposed", [True, False])
def test_a_step_s_aggregate_is_the_gradient_of_the_weighted_losses(
    exposed, tmp_path, monkeypatch, aggregates
):
    """Against autograd through all three networks at once, with the shared parameters tied."""
    monkeypatch.setattr(Dropout, "forward", lambda _, states: states)
    monkeypatch.setattr(site_module, "_LARGEST_BATCH", 500)  # so a large step comes in parts
    sites = Sites(tmp_path, exposed=exposed, local_steps=1, batch=20 if exposed else None)
    sites.serve_until("west", "step", skip=2)
    step = [request for _, request, _ in sites.log if request.kind == "step"][3]
    assert step["round"] == 1

    replay = Sites(tmp_path / "again", exposed=exposed, local_steps=1, batch=sites.settings.batch)
    replay.serve_until("west", "upload")  # leaves the private layers as that step found them
    total, leaves = 0, None
    for name, member in replay.members.items():
        site = member.site
        site.receive(step.array)
        names = {p: key for key, p in site.tagger.named_parameters()}
        leaves = leaves or [p.detach().clone().requires_grad_() for p in site.shared.parameters]
        for parameter, leaf in zip(site.shared.parameters, leaves, strict=True):
            owner, _, attribute = names[parameter].rpartition(".")
            site.tagger.get_submodule(owner)._parameters[attribute] = leaf
        n_parts = site.trainer.batch.per_epoch // site.plan.steps_an_epoch
        batches = [site.trainer.batch(n_parts + part) for part in range(n_parts)]
        summed = sum(tagging_loss(site.tagger, batch) * len(batch.lengths) for batch in batches)
        mean = summed / (SIZES[name] / site.plan.steps_an_epoch)
        total = total + SIZES[name] / sum(SIZES.values()) * mean
    gradients = [gradient.to_dense() for gradient in torch.autograd.grad(total, leaves)]
    expected = site.shared.flatten(gradients)
    assert np.linalg.norm(aggregates[1] - expected) < 1e-5 * np.linalg.norm(expected)


def test_batches_are_in_proportion_to_the_sites(tmp_path):
    sites = Sites(tmp_path, exposed=True, batch=20, epochs=1, is_durable=False)
    sites.serve()
    for name, member in sites.members.items():
        sizes = [len(member.site.trainer.batch(step).lengths) for step in range(10)]
        assert sum(sizes) == SIZES[name]
        assert max(sizes) - min(sizes) <= 2


def test_sites_end_with_the_same_shared_layers_and_their_own_private_ones(tmp_path):
    sites = Sites(tmp_path, is_durable=False, lattice_layers=2, epochs=2)
    sites.serve()
    weights = sites.weights()
    north, south, west = (weights[name] for name in SIZES)
    same = {name for name in north if torch.equal(north[name], south[name])}
    private = ("feed_forward", "output_norm", "head", "crf.transitions", "kinds")
    assert set(north) - same == {name for name in north if any(p in name for p in private)}
    assert north["tables.grams"].any()
    assert (len(north["head.bias"]), len(west["head.bias"])) == (5, 9)


def test_one_sentence_moves_a_noisy_upload_by_no_more_than_its_bound(tmp_path, monkeypatch):
    """Though its mention is in the other sentences too, and would change their lexicon."""
    monkeypatch.setattr(site_module.noising, "normal", lambda _, n: np.zeros(n))
    monkeypatch.setattr(site_module.noising, "sample", lambda _, n, rate: np.arange(12))
    sites = Sites(tmp_path, epsilon=8, batch=100, epochs=1, is_durable=False)
    sites.serve_until("west", "start")
    member = sites.members["north"]
    data, site = member.party.job.data, member.site
    texts = [d.text for d in data.train]
    other = replace(data.train[0], spans=[]), replace(data.train[-1], spans=[])
    changed = replace(data, train=[other[0], *data.train[1:-1], other[1]])
    assert any(span.text in text for span in data.train[-1].spans for text in texts[1:12])

    def uploads(data):
        party = replace(member.party, job=replace(member.party.job, data=data))
        twin = site_module.Site(party, site.plan, name="north", key=b"k", secret=b"s")
        offsets = np.random.default_rng(0).normal(0, 0.05, sum(twin.shared.sizes))
        twin.tagger.tables.kinds.data.normal_(generator=torch.Generator().manual_seed(0))
        # In units of one sentence: the expected batch is 100 over all the sites.
        return [100 * twin.train_round(offsets.astype(np.float32))[0] for _ in range(2)]

    for ours, theirs in zip(uploads(data), uploads(changed), strict=True):
        assert 0.1 < np.linalg.norm(ours - theirs) <= 2
    unsampled = replace(data, train=[*data.train[:-1], other[1]])
    assert all(map(np.array_equal, uploads(data), uploads(unsampled)))


def test_the_other_sites_noise_alone_is_what_the_accountant_was_promised(tmp_path, aggregates):
    sites = Sites(tmp_path, epsilon=2, batch=10, epochs=1, is_durable=False)
    sites.serve_until("north", "step", skip=2)
    plan = sites.members["north"].site.plan
    first, second = (10 * total for total in aggregates)
    assert first.std() * (2 / 3) ** 0.5 == pytest.approx(plan.noise, rel=0.01)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.01


@pytest.mark.parametrize("settings", [{}, {"epsilon": 8, "batch": 20}])
def test_an_update_owes_nothing_to_the_names_of_the_labels(settings, tmp_path):
    sites = Sites(tmp_path, is_durable=False, epochs=1, **settings)
    sites.serve_until("west", "start")
    member = sites.members["north"]

    def update(label):
        data = member.party.job.data
        train = [d.relabelled(lambda _: label) for d in data.train]
        data = replace(data, train=train, labels=[label])
        job = replace(member.party.job, data=data, tagset=TagSet([label], "ner", "character"))
        site = site_module.Site(
            replace(member.party, job=job), member.site.plan, name="north", key=b"k", secret=b"s"
        )
        return site.train_round(np.zeros(sum(site.shared.sizes), np.float32))[0]

    ours, theirs = update("DIAGNOSIS"), update("PLACE")
    assert np.linalg.norm(ours - theirs) < 0.01 * np.linalg.norm(ours)


def test_the_agreed_least_count_reaches_a_site_s_batches(tmp_path):
    def n_rows(least_count):
        sites = Sites(tmp_path / str(least_count), is_durable=False, least_count=least_count)
        sites.serve_until("west", "start")
        return len(np.unique(sites.members["west"].site.trainer.batch(0).inputs["forms"]))

    assert n_rows(10**6) > 2 * n_rows(None)
