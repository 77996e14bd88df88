"""Two real processes under torchrun, started as docs/scaling.md starts them."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest
import tiny
import torch
from tiny import found

import kintag

pytestmark = [pytest.mark.external, pytest.mark.usefixtures("loopback_only")]

# For its log, torchrun looks up the machine's name, and that may ask a name server.
TORCHRUN = (
    "import socket; socket.gethostname = lambda: 'localhost';"
    "from torch.distributed.run import main; main()"
)
LOOPBACK = "--rdzv-backend c10d --rdzv-conf store_type=file --local-addr 127.0.0.1"
SCRIPT = """
import os, sys, kintag
rank, (file, raw, output) = int(os.environ["RANK"]), sys.argv[1:]
try:
    kintag.train("absent.conll" if rank else file, output=output, encoder="conv")
except kintag.KintagError as error:
    os.write(1, f"{rank} {error}\\n".encode())

import torch
from kintag.training import run
def save(job, recipe, _):
    torch.save(recipe.tagger.state_dict(), f"{output}-{rank}.pt")
run.publish, kintag.api.Tagger = save, lambda *_, **__: None
kintag.train(file, output=output, encoder="conv", text=raw, epochs=1, threads=1, device="cpu")
"""


@contextmanager
def torchrun(*arguments):
    command = [sys.executable, "-c", TORCHRUN, "--nproc-per-node", "2", *LOOPBACK.split()]
    environment = {key: value for key, value in os.environ.items() if "SOCKET_IFNAME" not in key}
    with psutil.Popen(
        [*command, *map(str, arguments)],
        env=environment | {"TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                process.terminate()


def until(process, start):
    lines = []
    for line in process.stderr:
        lines.append(line)
        if line.startswith(start):
            return "".join(lines)
    pytest.fail("".join(lines))


def test_two_processes_train_on_loopback_and_resume_after_one_is_killed(entity_file, tmp_path):
    model, options = tmp_path / "model", "--encoder conv --epochs 12 --memory none --device cpu"
    command = ["-m", "kintag", "train", entity_file, "-o", model, *options.split(), "--threads=1"]
    with torchrun(*command) as process:
        told = until(process, "Epoch 1/")
        workers = process.children(recursive=True)
        sockets = [own for each in (process, *workers) for own in each.net_connections()]
        max(workers, key=lambda worker: worker.environ()["RANK"]).kill()
        assert process.wait(60)
    assert len(workers) == 2
    assert any(own.status == psutil.CONN_LISTEN for own in sockets)
    addresses = {end.ip for own in sockets for end in (own.laddr, own.raddr) if end}
    assert addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert told.count("on cpu in 2 processes") == 1
    assert "every network interface" not in told
    assert not model.exists()

    with pytest.raises(kintag.KintagError, match="another number of processes"):
        kintag.train(entity_file, output=model, resume=True, encoder="conv", epochs=12)
    with torchrun(*command, "--resume") as process:
        told = process.communicate(timeout=300)[1]
    assert process.returncode == 0, told
    assert told.count("Resuming at step") == told.count("Epoch 12/12") == told.count("Saved") == 1
    assert found(kintag.load(model).tag("Trip at Elm Yard.")) == [("Elm Yard", "SITE")]
    assert json.loads((model / "kintag.json").read_text())["dev_scores"]["none"] > 0.95
    assert not list(tmp_path.glob(".*"))


def test_a_script_sees_a_failure_in_every_process_and_can_train_again(entity_file, write, tmp_path):
    raw = write("\n".join(tiny.SITES), "raw.txt")
    with torchrun(write(SCRIPT, "script.py"), entity_file, raw, tmp_path / "model") as process:
        printed, told = process.communicate(timeout=300)
    assert process.returncode == 0, told
    first, second = sorted(printed.splitlines())
    assert first.startswith("0 Process 1 failed: absent.conll: No such file")
    assert second.startswith("1 absent.conll: No such file")
    assert told.count("tokens of raw text") == 1
    weights = [torch.load(tmp_path / f"model-{rank}.pt") for rank in range(2)]
    torch.testing.assert_close(*weights, rtol=0, atol=0)
