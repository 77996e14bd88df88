"""The job's two classes. They pass bytes between NVFlare and each party's own process."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from nvflare.apis.fl_constant import FLContextKey
from nvflare.collab import collab

# The job names these. Importing them here loads them before the fork, once for both processes.
from nvflare.collab.runtime import controller, executor  # noqa: F401

from kintag.federated.flare.pipes import Inherited, Pipe
from kintag.federated.flare.workspace import FOREVER

_IDLE_POLL_SECONDS = 10


class HubRelay:
    """On each site's pipe: an empty message when ready, then a reply for each request."""

    @collab.main  # type: ignore[untyped-decorator]
    def run(self) -> None:
        # Sites poll for tasks, of which there are none after the two that start the job.
        runner = collab.fl_ctx.get_prop(FLContextKey.RUNNER)
        runner.config.task_request_interval = _IDLE_POLL_SECONDS
        sites = {site.name: site for site in collab.clients}
        relays = Inherited.find().relays
        with ThreadPoolExecutor(len(relays)) as threads:
            for identity, descriptor in relays.items():
                threads.submit(_relay, Pipe(descriptor), sites.get(identity))


def _relay(pipe: Pipe, site: Any) -> None:
    """Closes the pipe when a call fails."""
    with pipe:
        if site is None:
            return
        try:
            pipe.send_bytes(b"")
            while True:
                pipe.send_bytes(site(timeout=FOREVER).answer(pipe.recv_bytes()))
                site(timeout=FOREVER).confirm()
        except Exception:
            logging.exception("The link to %s failed.", site.name)


class SiteRelay:
    """On the site's pipe: a request, its reply, and an empty message once that has arrived."""

    def __init__(self) -> None:
        (descriptor,) = Inherited.find().relays.values()
        self._pipe = Pipe(descriptor)
        self._turn = threading.Lock()

    @collab.publish  # type: ignore[untyped-decorator]
    def answer(self, request: bytes) -> bytes:
        _check_caller()
        with self._turn:
            self._pipe.send_bytes(request)
            return self._pipe.recv_bytes()

    @collab.publish  # type: ignore[untyped-decorator]
    def confirm(self) -> None:
        _check_caller()
        with self._turn:
            self._pipe.send_bytes(b"")


def _check_caller() -> None:
    if collab.caller != "server":  # NVFlare lets the sites of a job call one another
        raise PermissionError("Only the coordinator may ask a site.")
