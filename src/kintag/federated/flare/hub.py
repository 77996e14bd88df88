"""The coordinator's end of the link."""

import errno
import json
import socket
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import wait as readable

from kintag.errors import KintagError
from kintag.federated.flare import job
from kintag.federated.flare.engine import Engine, check_engine, engine, log_of
from kintag.federated.flare.pipes import BROKEN
from kintag.federated.flare.workspace import listening_address
from kintag.federated.kits import COORDINATOR, Kit
from kintag.federated.link import LinkLost
from kintag.render.progress import Reporter

_ATTEMPTS = 5  # at starting the job, in one gathering


@contextmanager
def hub(kit: Kit, *, wait: float, reporter: Reporter) -> Iterator["Hub"]:
    """Listen for the kit's sites. `wait` is how many seconds each gathering waits for them."""
    if kit.party != COORDINATOR:
        raise KintagError(
            f"{kit.path} is the kit of the site {kit.party}. "
            "Use it with `kintag federate join`, or serve the coordinator's kit."
        )
    check_engine()
    with kit.held(), ExitStack() as running:
        yield Hub(kit, running, wait, reporter)


class Hub:
    """After any fault the server is replaced, and every site connects to the new one."""

    def __init__(self, kit: Kit, running: ExitStack, wait: float, reporter: Reporter) -> None:
        self._kit = kit
        self._running = running
        self._wait = wait
        self._reporter = reporter
        self._used = False  # whether the running server has had a gathering
        self._gathered = False
        self._start()

    def gather(self) -> None:
        """Wait until every site is connected and a new job relays to all of them."""
        for attempt in range(1, _ATTEMPTS + 1):
            if self._used:
                self._start()
            self._used = True
            self._await_sites()
            try:
                self._start_job()
            except LinkLost as lost:
                if attempt == _ATTEMPTS:
                    raise KintagError(
                        f"{lost} The run failed to start {_ATTEMPTS} times. "
                        f"See {log_of(self._kit)}, and that file in the sites' kits."
                    ) from lost
                self._reporter.note(str(lost))
            else:
                self._gathered = True
                return

    def ask(self, requests: Mapping[str, bytes]) -> dict[str, bytes]:
        """Send each named site its request, and wait for as long as they are all alive."""
        if unknown := requests.keys() - self._kit.sites:
            raise ValueError(f"Not sites of this federation: {sorted(unknown)}")
        sites = [site for site in self._kit.sites if site in requests]
        if not self._gathered:
            raise LinkLost(sites)
        self._gathered = False  # until every reply is read, since a late one would answer the next
        if departed := self._departed(sites):
            raise LinkLost(departed)
        for site in sites:
            try:
                self._engine.relays[site].send_bytes(requests[site])
            except BROKEN as error:
                raise LinkLost([site], self._see_log) from error
        replies = self._collect(sites, None)
        self._gathered = True
        return replies

    @property
    def _see_log(self) -> str:
        return f"NVFlare's log is {log_of(self._kit)}."

    def _start(self) -> None:
        self._running.close()
        _check_port(self._kit)
        self._engine: Engine = self._running.enter_context(engine(self._kit))
        self._present: set[str] = set()
        self._left: set[str] = set()  # a site that comes back is not in the running job
        self._used = self._gathered = False

    def _await_sites(self) -> None:
        kit, control = self._kit, self._engine.control
        deadline = None  # the wait begins once the server listens
        arrived: set[str] | None = None
        while True:
            seconds = job.START_SECONDS if deadline is None else deadline - time.monotonic()
            if not control.poll(max(seconds, 0)):
                break
            try:
                self._hear()
            except BROKEN as error:
                raise KintagError(f"NVFlare's server stopped. {self._see_log}") from error
            deadline = deadline or time.monotonic() + self._wait
            new = [site for site in kit.sites if site in self._present - (arrived or set())]
            missing = [site for site in kit.sites if site not in self._present]
            notes = [f"Connected: {', '.join(new)}."] if new else []
            if missing:
                notes.append(f"Waiting at {kit.host}:{kit.port} for {', '.join(missing)}.")
            if self._present != arrived:
                self._reporter.note(" ".join(notes))
            arrived = self._present
            if not missing:
                self._left.clear()
                return
        if deadline is None:
            raise KintagError(f"NVFlare's server didn't start. {self._see_log}")
        raise KintagError(
            f"{', '.join(missing)} didn't connect within {self._wait:g} seconds. Run `kintag "
            "federate join` there with the latest kit of this federation, and check that "
            f"{kit.host}:{kit.port} can be reached from there."
        )

    def _start_job(self) -> None:
        try:
            self._engine.control.send_bytes(job.archive(len(self._kit.sites)))
        except BROKEN as error:
            raise LinkLost(self._kit.sites, self._see_log) from error
        self._collect(self._kit.sites, time.monotonic() + job.START_SECONDS)

    def _collect(self, sites: Collection[str], deadline: float | None) -> dict[str, bytes]:
        """The next message of each site's relay."""
        relays = self._engine.relays
        messages: dict[str, bytes] = {}
        while pending := [site for site in sites if site not in messages]:
            seconds = None if deadline is None else max(deadline - time.monotonic(), 0)
            if not readable([self._engine.control, *(relays[site] for site in pending)], seconds):
                raise LinkLost(pending, self._see_log)
            broken = []
            # A site may leave straight after its last reply, so replies count before departures.
            departed = self._departed(pending)
            for site in pending:
                try:
                    if relays[site].poll():
                        messages[site] = relays[site].recv_bytes()
                except BROKEN:
                    broken.append(site)
            if lost := [site for site in departed if site not in messages]:
                raise LinkLost(lost)
            if broken:
                raise LinkLost(broken, self._see_log)
        return {site: messages[site] for site in sites}

    def _departed(self, sites: Collection[str]) -> list[str]:
        try:
            self._hear()
        except BROKEN as error:
            raise LinkLost(list(sites), f"NVFlare's server stopped. {self._see_log}") from error
        return [site for site in sites if site in self._left]

    def _hear(self) -> None:
        while self._engine.control.poll():
            identities = json.loads(self._engine.control.recv_bytes())
            present = {site for site in self._kit.sites if self._kit.identity(site) in identities}
            self._left |= self._present - present
            self._present = present


def _check_port(kit: Kit) -> None:
    """NVFlare would keep trying in silence."""
    with socket.socket() as trial:
        trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            trial.bind(listening_address(kit))
        except OSError as error:
            taken = error.errno == errno.EADDRINUSE
            fix = "Stop the program that uses it, or make" if taken else "Make"
            raise KintagError(
                f"Can't listen on port {kit.port} ({error.strerror}). {fix} kits with another port."
            ) from error
