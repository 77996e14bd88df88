from dataclasses import replace

import numpy as np
import pytest
import torch
from federating import SIZES, Sites, corpus

from kintag import KintagError
from kintag.federated.coordinator import Coordinator
from kintag.federated.link import LinkLost
from kintag.federated.messages import Message
from kintag.federated.record import Record
from kintag.training.lattice import public_key

SHORT = {"epochs": 3, "batch": 100}  # three rounds of two steps


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    sites = Sites(tmp_path_factory.mktemp("undisturbed"), **SHORT)
    sites.serve()
    return sites


@pytest.fixture
def sites(tmp_path):
    return Sites(tmp_path, **SHORT)


def assert_same_models(sites, others):
    theirs = others.weights()
    for name, weights in sites.weights().items():
        assert all(torch.equal(weights[key], theirs[name][key]) for key in weights)


@pytest.mark.parametrize(
    ("site", "kind", "skip"),
    [
        ("north", "meet", 0),
        ("south", "start", 0),
        ("south", "step", 0),
        ("south", "step", 1),
        ("west", "upload", 2),
        ("south", "end", 0),
    ],
)
def test_a_killed_site_comes_back_to_the_same_model(site, kind, skip, sites, undisturbed):
    with sites.once(site, kind, lambda: sites.crash(site), skip=skip):
        sites.serve()
    assert_same_models(sites, undisturbed)


@pytest.mark.parametrize(("kind", "skip"), [("start", 0), ("step", 1), ("upload", 1), ("end", 0)])
def test_a_killed_coordinator_applies_no_round_twice(kind, skip, sites, undisturbed, monkeypatch):
    applied, apply = [], Coordinator.apply
    monkeypatch.setattr(
        Coordinator, "apply", lambda c, sum: (applied.append(c.round), apply(c, sum))
    )
    sites.serve_until("west", kind, skip=skip)
    sites.start("north")
    sites.serve()
    assert applied == [0, 1, 2]
    assert_same_models(sites, undisturbed)
    assert not (sites.folder / "state").exists()


def test_a_run_goes_back_to_the_newest_round_that_every_party_holds(sites, undisturbed):
    sites.serve_until("west", "end")
    next(sites.folder.glob(".south*/rounds/*/3.safetensors")).write_bytes(b"")
    sites.start("south")
    sites.serve()
    assert_same_models(sites, undisturbed)


def test_a_site_that_has_the_result_needs_no_coordinator(sites, undisturbed):
    sites.serve()
    sites.start("south")
    assert sites.members["south"].is_released
    assert_same_models(sites, undisturbed)


def test_a_repeated_round_has_new_masks_and_the_same_noise(tmp_path):
    sites = Sites(tmp_path, epsilon=8, batch=40, epochs=1)
    sites.serve_until("west", "upload")
    sites.serve_until("west", "upload")
    first, again = np.split(np.stack([reply.array for _, reply in sites.replies("update")]), 2)
    assert (first == again).mean() < 1e-3
    assert np.array_equal(first.sum(0, dtype=np.uint32), again.sum(0, dtype=np.uint32))


def test_a_site_that_lost_its_state_is_named(sites):
    sites.serve_until("west", "upload", skip=1)
    next(sites.folder.glob(".south*/checkpoint.safetensors")).unlink()
    sites.start("south")
    with pytest.raises(KintagError, match=r"south has nothing of the interrupted run.*--restart"):
        sites.serve()


def test_a_site_whose_data_changed_refuses_to_resume(sites):
    sites.serve_until("west", "upload")
    sites.data = lambda name: replace(corpus(name), train=corpus(name).train[::-1])
    sites.start("south")
    with pytest.raises(KintagError, match="south has other files"):
        sites.serve()


def test_other_settings_are_refused_on_both_sides(sites):
    sites.start("south", lattice_layers=2)
    with pytest.raises(KintagError, match="south has other settings"):
        sites.serve()
    assert "lattice_layers" in str(sites.members["south"].failure)
    assert not sites.replies("update")


def test_a_gradient_that_is_not_finite_is_neither_sent_nor_applied(sites, undisturbed):
    def spoil():
        table = sites.members["south"].site.tagger.tables.grams
        table.register_post_accumulate_grad_hook(
            lambda p: p.grad[0].fill_(torch.nan).numel() and None
        )

    with (
        sites.once("west", "upload", spoil),
        pytest.raises(KintagError, match="south got a gradient that is not finite"),
    ):
        sites.serve()
    assert len(sites.replies("update")) == len(SIZES)
    sites.start("south")
    sites.serve()
    assert_same_models(sites, undisturbed)


def test_masks_that_do_not_cancel_stop_the_run(sites):
    def alter(name, _, reply):
        is_hit = (name, reply.kind) == ("west", "update")
        return replace(reply, array=reply.array[::-1]).encode() if is_hit else None

    sites.on_reply = alter
    with pytest.raises(KintagError, match="masks didn't cancel"):
        sites.serve()


def test_a_site_that_keeps_failing_stops_the_run(sites):
    def fail(name, request, _):
        if (name, request.kind) == ("north", "hello"):
            raise LinkLost([name])

    sites.on_reply = fail
    with pytest.raises(LinkLost, match="north"):
        sites.serve()


def test_a_site_enforces_the_minimum_by_itself(sites):
    sites.serve_until("west", "hello")
    hellos = dict(sites.replies("hello"))
    profiles = {name: hello["profile"] for name, hello in hellos.items()}
    profiles |= {name: profiles[name] | {"n_tokens": 10} for name in ("north", "south")}
    keys = {name: hello["key"] for name, hello in hellos.items()}
    meet = Message("meet", {"profiles": profiles, "keys": keys, "round": None})
    assert Message.decode(sites.members["west"].handle(meet.encode())).kind == "refused"
    assert "All but two of the sites" in str(sites.members["west"].failure)


def test_the_coordinator_sees_no_text_label_key_or_single_update(undisturbed):
    messages = [message for _, *both in undisturbed.log for message in both]
    seen = b"".join(replace(m, array=m.array[:1000]).encode() for m in messages)
    key = Record.load(next(undisturbed.folder.glob(".north*/checkpoint.safetensors"))).key
    assert key != public_key(0)
    assert key not in seen
    assert key.hex().encode() not in seen
    for name in SIZES:
        for word in [*corpus(name).labels, *(d.text[:4] for d in corpus(name).train)]:
            assert word.encode() not in seen
            assert word.encode("unicode_escape") not in seen
    for _, reply in undisturbed.replies("update") + undisturbed.replies("start"):
        top_bytes = reply.array.view(np.uint8)[3::4]
        top_bytes = np.bincount(top_bytes, minlength=256) / len(top_bytes)
        assert np.abs(256 * top_bytes - 1).max() < 0.25


def test_when_one_site_changes_its_data_no_other_repeats_its_update(tmp_path, undisturbed):
    """Or the difference of the two runs' sums would be that site's alone."""

    def relabelled(name):
        first, *others = corpus(name).train
        return replace(corpus(name), train=[replace(first, spans=[]), *others])

    sites = Sites(tmp_path, data=lambda n: relabelled(n) if n == "west" else corpus(n), **SHORT)
    sites.serve_until("west", "start")
    ours, theirs = (run.members["south"].site.trainer.batch(0) for run in (sites, undisturbed))
    assert not np.isin(ours.inputs["forms"], theirs.inputs["forms"]).all()
    assert not np.array_equal(ours.targets, theirs.targets)
