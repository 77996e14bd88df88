"""The program of a party's two NVFlare processes: a parent, and a job process forked from it."""

import os
import sys
import threading
import traceback
from collections.abc import Callable

from kintag.federated.flare.pipes import Inherited, end


def main(identity: str) -> None:
    sys.modules["torch"] = None  # type: ignore[assignment]  # NVFlare loads it if it can
    from kintag.federated.flare import confinement

    confinement.confine()
    from nvflare.fuel.f3.communicator import load_comm_drivers

    from kintag.federated.flare import relays, standby  # noqa: F401 (loaded once for both)

    if identity == "server":
        from nvflare.private.fed.app.server import runner_process as job
        from nvflare.private.fed.app.server import server_train as parent

        arguments = ["-s", "fed_server.json", "--set"]
    else:
        from nvflare.private.fed.app.client import client_train as parent
        from nvflare.private.fed.app.client import worker_process as job

        arguments = ["-s", "fed_client.json", "--set", f"uid={identity}", "heart_beat_interval=2"]
    arguments = ["-m", ".", *arguments, "secure_train=true", "config_folder=config"]
    load_comm_drivers()

    inherited = Inherited.find()
    await_job = standby.fork()
    threading.Thread(target=_end_with_owner, daemon=True).start()
    if await_job:
        os.close(inherited.control)
        sys.argv[1:] = await_job()
        job.main(job.parse_arguments())
    else:
        for relay in inherited.relays.values():
            os.close(relay)
        sys.argv[1:] = arguments
        parent.main(parent.parse_arguments())


def _end_with_owner() -> None:
    _then_end(lambda: os.read(sys.stdin.fileno(), 1))


def _then_end(work: Callable[[], object]) -> None:
    try:
        work()
    except BaseException:
        traceback.print_exc()
    finally:
        end()


if __name__ == "__main__":
    if os.getpgrp() != os.getpid():
        sys.exit("This is started by `kintag federate serve` and `kintag federate join`.")
    _then_end(lambda: main(sys.argv[1]))
