"""Three sites and a coordinator, as commands, over NVFlare on loopback."""

import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
import tiny
from federating import SIZES, corpus
from safetensors.numpy import load_file

import kintag
from kintag.federated.deployment import SECRET
from kintag.federated.simulation import secret_of

pytestmark = pytest.mark.external
NAMES = ["site-1", "site-2", "site-3"]
SETTINGS = {"general_lexicon": False, "epochs": 20}


def weights(model):
    arrays = load_file(next(model.glob("builds/*/*.safetensors")))
    return {name: array.tobytes() for name, array in arrays.items()}


def test_a_run_that_loses_a_site_and_its_coordinator_matches_the_simulation(
    tmp_path, port, loopback_only
):
    files = [tiny.write_jsonl(tmp_path / f"{name}.jsonl", corpus(name).train) for name in SIZES]
    (terms := tmp_path / "terms.txt").write_text("跳闸\n复电\n", encoding="utf-8")
    hub, *kits = kintag.federate.init(NAMES, output=tmp_path / "kits", port=port, **SETTINGS)
    commands = {"coordinator": ["serve", hub]}
    for name, kit, file in zip(NAMES, kits, files, strict=True):
        (kit / SECRET).write_bytes(secret_of(name, 0))
        options = ["-o", tmp_path / name, "--memory", "none", "--lexicon", terms]
        commands[name] = ["join", kit, file, *options]

    with ExitStack() as stack:

        def start(party):
            log = stack.enter_context((tmp_path / f"{party}.log").open("a"))
            command = [
                sys.executable,
                "-m",
                "kintag",
                "federate",
                *commands[party],
                "--wait",
                "200",
            ]
            process = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
            stack.callback(process.kill)
            return process

        def kill_after(party, n_rounds):
            while not any(int(p.stem) >= n_rounds for p in hub.glob("run/rounds/*/*.safetensors")):
                assert all(process.poll() is None for process in running.values())
                time.sleep(0.02)
            running[party].kill()
            running[party].wait()
            running[party] = start(party)

        running = {party: start(party) for party in commands}
        kill_after("site-2", 3)
        kill_after("coordinator", 10)
        simulated = kintag.federate.simulate(
            *files,
            output=tmp_path / "simulated",
            baselines=False,
            quiet=True,
            memory="none",
            lexicon=terms,
            **SETTINGS,
        )
        assert [process.wait(400) for process in running.values()] == [0] * 4

    logs = {party: (tmp_path / f"{party}.log").read_text() for party in commands}
    assert "Lost the link to site-2" in logs["coordinator"]
    assert all(logs[party].count("Resuming after round") == 2 for party in commands)
    assert "Round 20/20" in logs["coordinator"]
    for name, own, result in zip(NAMES, SIZES, simulated, strict=True):
        assert weights(tmp_path / name) == weights(result.model)
        tagger, data = kintag.load(tmp_path / name), corpus(own)
        assert list(tagger.labels) == data.labels
        assert {d.text for d in tagger.examples()} <= {d.text for d in data.train}
        assert kintag.evaluate(tagger, tmp_path / f"{own}.jsonl").scores.overall.f1 > 0.8
    assert not list(tmp_path.glob(".*kintag-training"))
    left = b"".join(tiny.contents(hub).values())
    assert not any(word.encode() in left for word in ("THING_north", "跳闸", "甲"))
