"""Starting and stopping a party's NVFlare processes. They serve one job and are never reused."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from multiprocessing import Pipe as socket_pair
from pathlib import Path

from kintag.errors import KintagError, needs_extra
from kintag.federated.flare.pipes import Inherited, Pipe
from kintag.federated.flare.workspace import write_workspace
from kintag.federated.kits import COORDINATOR, Kit

_LOG_BYTES = 10_000_000


@dataclass(frozen=True)
class Engine:
    control: Pipe
    relays: dict[str, Pipe]  # by site


def log_of(kit: Kit) -> Path:
    return kit.path / "nvflare.log"


def check_engine() -> None:
    if os.name != "posix":
        raise KintagError("NVFlare doesn't run on Windows. Use Linux, macOS or WSL.")
    with needs_extra("federated"):
        if find_spec("nvflare") is None:
            raise ModuleNotFoundError(name="nvflare")


@contextmanager
def engine(kit: Kit) -> Iterator[Engine]:
    sites: Sequence[str] = kit.sites if kit.party == COORDINATOR else [kit.party]
    with ExitStack() as stack:
        with ExitStack() as given_away:
            pairs = [socket_pair() for _ in range(1 + len(sites))]
            control, *relays = (stack.enter_context(ours) for ours, _ in pairs)
            theirs = [given_away.enter_context(end).fileno() for _, end in pairs]
            identities = map(kit.identity, sites)
            inherited = Inherited(theirs[0], dict(zip(identities, theirs[1:], strict=True)))
            try:
                process = stack.enter_context(_start(kit, inherited))
            except OSError as error:
                raise KintagError(
                    f"Can't start NVFlare in {kit.path} ({error.strerror}). "
                    "Check that you can write there and that the disk has room."
                ) from error
            stack.callback(_kill, process.pid)
        yield Engine(control, dict(zip(sites, relays, strict=True)))


def _start(kit: Kit, inherited: Inherited) -> subprocess.Popen[bytes]:
    workspace = write_workspace(kit)
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.upper().startswith(("NVFL", "FL_LOG"))  # they would override the kit
    }
    environment |= inherited.environment() | {
        "NVFLARE_SECURE_LOGGING": "1",
        "NVFL_JOB_STORE_ROOT": str(workspace / "jobs"),
        "TMPDIR": str(workspace / "tmp"),
        # The launcher forks, which is safe only while numpy has started no thread.
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    log = log_of(kit)
    log.touch(mode=0o600)
    # -P keeps the working directory off the import path.
    launcher = [sys.executable, "-P", "-u", "-m", "kintag.federated.flare.launcher"]
    with log.open("ab" if log.stat().st_size < _LOG_BYTES else "wb") as output:
        return subprocess.Popen(
            [*launcher, kit.identity(kit.party)],
            cwd=workspace,
            env=environment,
            stdin=subprocess.PIPE,  # the children end when it closes, however this process ends
            stdout=output,
            stderr=output,
            pass_fds=[inherited.control, *inherited.relays.values()],
            start_new_session=True,
            umask=0o077,
        )


def _kill(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group that has exited
        os.killpg(group, signal.SIGKILL)
