import os
import runpy
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import kintag  # first, because it turns the other libraries' telemetry off

# isort: split
import pytest
import tiny
import torch
from hypothesis import settings

GUARD = Path(__file__).with_name("loopback.py")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150
)
settings.load_profile("seeded")
# One thread is faster for tiny models, here and in the commands that the tests run.
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def offline(request, monkeypatch):
    def refuse(*_):
        pytest.fail("An offline test tried to use the network.")

    if "external" not in request.keywords:
        monkeypatch.setattr(socket, "getaddrinfo", refuse)
        monkeypatch.setattr(socket.socket, "connect", refuse)


@pytest.fixture(scope="session")
def _guard():
    return runpy.run_path(str(GUARD))


@pytest.fixture
def loopback_only(_guard, tmp_path_factory, monkeypatch):
    """Keep this process and all that it starts on loopback, and fail if one tries to leave."""
    folder = tmp_path_factory.mktemp("guard")
    shutil.copy(GUARD, folder / "sitecustomize.py")
    record = folder / "attempts"
    record.touch()
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=":")
    monkeypatch.setenv(_guard["RECORD"], str(record))
    yield
    assert record.read_text() == ""


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.txt"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def cli():
    def run(*arguments, stdin=""):
        command = [sys.executable, "-m", "kintag", *map(str, arguments)]
        return subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")

    return run


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return str(tiny.save_encoder(tmp_path_factory.mktemp("encoder")))


@pytest.fixture(scope="session")
def entity_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "train.conll"
    path.write_text(tiny.entity_columns(300))
    return path


@pytest.fixture(scope="session")
def trained(tmp_path_factory, encoder):
    def train(content, **options):
        folder = tmp_path_factory.mktemp("trained")
        (folder / "train.txt").write_text(content, encoding="utf-8")
        defaults = {"encoder": encoder, "epochs": 12, "quiet": True, "output": folder / "model"}
        kintag.train(folder / "train.txt", **defaults | options)
        return folder / "model"

    return train


@pytest.fixture(scope="session")
def ner_model(trained, entity_file):
    return trained(entity_file.read_text(), memory="graph", precision="int8")


@pytest.fixture(scope="session")
def ner(ner_model):
    return kintag.load(ner_model)


@pytest.fixture(scope="session")
def lattice_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lattice")
    file = tiny.write_jsonl(folder / "train.jsonl", tiny.chinese_entities(500))
    kintag.train(file, output=folder / "model", epochs=25, quiet=True)
    return folder / "model"
