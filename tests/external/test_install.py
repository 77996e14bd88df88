"""Installing outside the checkout, as the docs say to."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

pytestmark = pytest.mark.external
ROOT = Path(__file__).parents[2]
TORCH = f"torch=={torch.__version__.partition('+')[0]}"  # or pip may fetch a CUDA build


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    """Holds a git repository of the package, and the wheels that a server needs."""
    place = tmp_path_factory.mktemp("install")
    shutil.copytree(ROOT / "src", place / "repository/src")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, place / "repository")
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for command in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        run("git", *identity, *command, cwd=place / "repository")
    run(sys.executable, "-m", "pip", "wheel", "./repository[serve]", "-w", "wheels", cwd=place)
    yield place
    shutil.rmtree(place)


def environment(place, name):
    run(sys.executable, "-m", "venv", name, cwd=place)
    return place / name / "bin"


def test_the_base_install_needs_no_network_is_small_and_takes_corrections(place, ner, ner_model):
    tools = environment(place, "server")
    offline = (tools / "pip", "--isolated", "install", "--no-index", "--find-links", "wheels")
    run(*offline, "kintag", cwd=place)
    assert "torch" not in run(tools / "pip", "list", cwd=place)
    files = [path for path in tools.parent.rglob("*") if not path.is_symlink()]
    assert sum(path.stat().st_size for path in files) < 400e6
    shutil.copytree(ner_model, place / "model")
    fix = {"text": "Reset Falcon", "spans": [{"start": 6, "end": 12, "label": ner.labels[0]}]}
    (place / "fix.jsonl").write_text(json.dumps(fix))
    run(tools / "kintag", "memory", "add", "model", "fix.jsonl", cwd=place)
    tagged = json.loads(run(tools / "kintag", "tag", "model", "--text", fix["text"], cwd=place))
    assert [(span["text"], span["source"]) for span in tagged["spans"]] == [
        ("Falcon", "correction")
    ]
    run(*offline, "kintag[serve]", cwd=place)
    assert list(tools.parent.glob("lib/*/site-packages/kintag/web/**/index.html"))


def test_the_demo_runs_from_a_wheel_and_from_a_git_url(place):
    tools = environment(place, "trainer")
    (wheel,) = (place / "wheels").glob("kintag-*.whl")
    for source in (wheel.as_uri(), f"git+file://localhost{place}/repository"):
        run(tools / "pip", "install", "--no-compile", f"kintag[train] @ {source}", TORCH, cwd=place)
        assert "follows a correction" in run(tools / "kintag", "demo", cwd=place)
        run(tools / "pip", "uninstall", "--yes", "kintag", cwd=place)
