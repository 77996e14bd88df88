"""The job process: forked before NVFlare starts, and joined to its parent by a socket pair.

NVFlare's own way starts a new interpreter, which would be unconfined, load everything again and
import from the job's folder. It talks to its parent by a port that any local user can connect to.
"""

import json
import os
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing import Pipe as socket_pair
from typing import Any

from nvflare.apis.event_type import EventType
from nvflare.apis.fl_constant import FLContextKey
from nvflare.apis.job_launcher_spec import JobLauncherSpec, JobProcessArgs, add_launcher
from nvflare.app_common.job_launcher.process_launcher import ProcessHandle
from nvflare.fuel.f3.communicator import driver_mgr
from nvflare.fuel.f3.drivers.base_driver import BaseDriver
from nvflare.fuel.f3.drivers.driver_params import DriverCap
from nvflare.fuel.f3.drivers.socket_conn import SocketConnection
from nvflare.utils.job_launcher_utils import (
    get_client_job_args,
    get_credential_env,
    get_server_job_args,
)

from kintag.federated.flare.pipes import Pipe
from kintag.federated.flare.workspace import PAIRED


@dataclass(frozen=True)
class _Sibling:
    """How each of the two processes reaches the other."""

    pid: int
    orders: Pipe
    messages: socket.socket


_sibling: _Sibling


def fork() -> Callable[[], list[str]] | None:
    """In the job process, returns a function that waits for the job and gives its arguments."""
    global _sibling
    driver_mgr.register(_PairedDriver)
    orders, messages = socket_pair(), socket.socketpair()
    pid = os.fork()
    ours = 0 if pid else 1
    orders[1 - ours].close()
    messages[1 - ours].close()
    _sibling = _Sibling(pid, orders[ours], messages[ours])
    return None if pid else _await_job


def _await_job() -> list[str]:
    order = json.loads(_sibling.orders.recv_bytes())
    os.environ.update(order["environment"])
    return list(order["arguments"])


class StandbyLauncher(JobLauncherSpec):  # type: ignore[misc]
    def handle_event(self, event_type: str, fl_ctx: Any) -> None:
        if event_type == EventType.BEFORE_JOB_LAUNCH:
            add_launcher(self, fl_ctx)

    def launch_job(self, job_meta: dict[str, Any], fl_ctx: Any) -> Any:
        given = fl_ctx.get_prop(FLContextKey.JOB_PROCESS_ARGS)  # name: (flag, value)
        serving = fl_ctx.get_identity_name() == "server"
        wanted = get_server_job_args if serving else get_client_job_args
        names = wanted(include_exe_module=False, include_set_options=False)
        arguments = [str(part) for name in names for part in given.get(name, ())]
        flag, options = given[JobProcessArgs.OPTIONS]
        order = {
            "arguments": [*arguments, flag, *options.split()],
            "environment": get_credential_env(given),
        }
        with _sibling.orders:
            _sibling.orders.send_bytes(json.dumps(order).encode())
        return ProcessHandle(pid=_sibling.pid)


class _PairedDriver(BaseDriver):  # type: ignore[misc]
    @staticmethod
    def supported_transports() -> list[str]:
        return [PAIRED]

    @staticmethod
    def capabilities() -> dict[str, bool]:
        return {DriverCap.SEND_HEARTBEAT.value: False, DriverCap.SUPPORT_SSL.value: False}

    @staticmethod
    def get_urls(scheme: str, resources: dict[str, Any]) -> tuple[str, str]:
        return (f"{PAIRED}://sibling",) * 2

    def connect(self, connector: Any) -> None:
        self.connector = connector
        connection = SocketConnection(_sibling.messages, connector)
        self.add_connection(connection)
        connection.read_loop()
        self.close_connection(connection)
        threading.Event().wait()  # NVFlare would try again, and there is no second pair

    listen = connect

    def shutdown(self) -> None:
        self.close_all()
