"""The job's two classes. They pass bytes between NVFlare and each party's own process."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from nvflare.apis.fl_constant import FLContextKey
from nvflare.collab import collab

# The job names these. Importing them here loads them before the fork, once for both processes.
from nvflare.collab.runtime import controller, executor  # noqa: F401
from nvflare.fuel.utils.buffer_list import ConsumableBufferList

from kintag.federated.flare.pipes import Inherited, Pipe
from kintag.federated.flare.workspace import FOREVER

_IDLE_POLL_SECONDS = 10

# NVFlare spells out each request for a debug line, logged or not, at 10 ms a megabyte.
ConsumableBufferList.__repr__ = object.__repr__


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
                reply, leaving = site(timeout=FOREVER).answer(pipe.recv_bytes())
                pipe.send_bytes(reply)
                if leaving:
                    site(timeout=FOREVER).release()
        except Exception:
            logging.exception("The link to %s failed.", site.name)


class SiteRelay:
    """On the site's pipe: a request, its reply, and whether the site is leaving.

    A site that is leaving gets an empty message once its reply has arrived.
    """

    def __init__(self) -> None:
        (descriptor,) = Inherited.find().relays.values()
        self._pipe = Pipe(descriptor)
        self._turn = threading.Lock()

    @collab.publish  # type: ignore[untyped-decorator]
    def answer(self, request: bytes) -> list[bytes | bool]:
        _check_caller()
        with self._turn:
            self._pipe.send_bytes(request)
            return [self._pipe.recv_bytes(), bool(self._pipe.recv_bytes())]

    @collab.publish  # type: ignore[untyped-decorator]
    def release(self) -> None:
        _check_caller()
        with self._turn:
            self._pipe.send_bytes(b"")


def _check_caller() -> None:
    if collab.caller != "server":  # NVFlare lets the sites of a job call one another
        raise PermissionError("Only the coordinator may ask a site.")
