"""Joining the other processes that torchrun started. PyTorch is imported only if there are some."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kintag.errors import needs_extra
from kintag.render.progress import Reporter
from kintag.training.team import ALONE, Team

_EXPOSED = (
    "torchrun is listening on every network interface, with no password. "
    "docs/scaling.md has a command that keeps to loopback."
)


def _is_alone() -> bool:
    return "TORCHELASTIC_RUN_ID" not in os.environ or os.environ.get("WORLD_SIZE", "1") == "1"


def is_leader() -> bool:
    """Whether this is the process that prints."""
    return _is_alone() or os.environ["RANK"] == "0"


@contextmanager
def teamwork(*, quiet: bool) -> Iterator[tuple[Team, Reporter]]:
    """This process's place in its team, and a reporter that is silent unless it leads."""
    if _is_alone():
        yield ALONE, Reporter(quiet=quiet)
        return
    with needs_extra("train"):
        from kintag.training.collectives import Collectives

    team = Team(
        rank=int(os.environ["RANK"]),
        size=int(os.environ["WORLD_SIZE"]),
        local_rank=int(os.environ["LOCAL_RANK"]),
        local_size=int(os.environ["LOCAL_WORLD_SIZE"]),
    )
    reporter = Reporter(quiet=quiet or not team.leads)
    meeting = None
    if team.local_size == team.size:
        # Left alone, these libraries choose an interface that other machines can reach.
        loopback = next(name for _, name in socket.if_nameindex() if name in ("lo", "lo0"))
        for variable in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
            os.environ.setdefault(variable, loopback)
        meeting = _meeting_file()
        if meeting is None or os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True":
            reporter.note(_EXPOSED)
    team.link = Collectives(team.rank, team.size, meeting)
    with team.together():
        yield team, reporter


def _meeting_file() -> Path | None:
    """In the private folder that torchrun makes for each attempt, unless its logs are off.

    A TCP store would listen on every interface, and ask a name server about each client.
    """
    error_file = os.environ.get("TORCHELASTIC_ERROR_FILE")  # ATTEMPT/LOCAL_RANK/error.json
    return Path(error_file).absolute().parents[1] / "kintag-store" if error_file else None
