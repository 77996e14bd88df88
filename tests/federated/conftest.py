import runpy
import shutil
import socket
from pathlib import Path

import pytest

_GUARD = Path(__file__).with_name("loopback.py")


@pytest.fixture
def port():
    """A port that is free on loopback."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="session")
def _guard():
    return runpy.run_path(str(_GUARD))


@pytest.fixture
def loopback_only(_guard, tmp_path_factory, monkeypatch):
    """Keep this process and all that it starts on loopback, and fail if one tries to leave."""
    folder = tmp_path_factory.mktemp("guard")
    shutil.copy(_GUARD, folder / "sitecustomize.py")
    record = folder / "attempts"
    record.touch()
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=":")
    monkeypatch.setenv(_guard["RECORD"], str(record))
    yield
    assert record.read_text() == ""
