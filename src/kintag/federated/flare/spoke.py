"""A site's end of the link."""

import socket
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import wait as readable

from kintag.errors import KintagError
from kintag.federated.flare.engine import Engine, check_engine, engine, log_of
from kintag.federated.flare.pipes import BROKEN, News
from kintag.federated.flare.workspace import address
from kintag.federated.kits import AUTHORITY, CERTIFICATE, COORDINATOR, KEY, Kit
from kintag.render.progress import Reporter

_RETRY_SECONDS = 0.25
_HANDSHAKE_SECONDS = 10
_ATTEMPTS = 3  # in a row at which NVFlare stops by itself


def answer(
    kit: Kit,
    handle: Callable[[bytes], bytes],
    *,
    until: Callable[[], bool],
    wait: float,
    reporter: Reporter,
) -> None:
    """Reply to the coordinator's requests, in this thread, until `until()` is true after a reply.

    Reconnects whenever the link is lost, and gives up after `wait` seconds without a coordinator.
    """
    kit.check_is_site()
    check_engine()
    with kit.held():
        deadline = time.monotonic() + wait
        failures = 0
        while True:
            _await_coordinator(kit, deadline, wait, reporter)
            with engine(kit) as running:
                session = _Session(kit, running, reporter)
                while (request := session.receive()) is not None:
                    failures = 0
                    session.send(handle(request))
                    if until():
                        session.send(b"leaving")
                        session.receive()  # until the reply has arrived, or the link is lost
                        return
                    session.send(b"")
            failures += News.LOST not in session.news
            if failures == _ATTEMPTS:
                raise KintagError(f"NVFlare's client keeps stopping. Its log is {log_of(kit)}.")
            if News.CONNECTED in session.news:
                reporter.note("Lost the link to the coordinator.")
                deadline = time.monotonic() + wait
            elif time.monotonic() > deadline and News.LOST in session.news:
                raise _no_coordinator(kit, wait, "it didn't let this site in")


@dataclass(frozen=True)
class _Session:
    kit: Kit
    engine: Engine
    reporter: Reporter
    news: set[News] = field(default_factory=set)

    def receive(self) -> bytes | None:
        """The relay's next message, or None once the link is lost."""
        control, relay = self.engine.control, self.engine.relays[self.kit.party]
        try:
            while True:
                readable([control, relay])
                if not control.poll():
                    return relay.recv_bytes()
                self._hear(News(control.recv_bytes().decode()))
        except BROKEN:
            return None

    def send(self, message: bytes) -> None:
        with suppress(*BROKEN):  # the next `receive` says so
            self.engine.relays[self.kit.party].send_bytes(message)

    def _hear(self, news: News) -> None:
        self.news.add(news)
        if news == News.CONNECTED:
            self.reporter.note(f"Connected to the coordinator as {self.kit.party}.")
        elif news == News.REFUSED_JOB:
            raise KintagError(
                "Refused the coordinator's job, because it is not the one that this kintag runs. "
                "Check that the coordinator has the same version of kintag, unmodified."
            )


def _await_coordinator(kit: Kit, deadline: float, wait: float, reporter: Reporter) -> None:
    """Returns once the coordinator listens. NVFlare would retry a wrong certificate in silence."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(kit.path / AUTHORITY)
    context.load_cert_chain(kit.path / CERTIFICATE, kit.path / KEY)
    place = f"{kit.host}:{kit.port}"
    noted = False
    while True:
        try:
            with (
                socket.create_connection(address(kit), _HANDSHAKE_SECONDS) as plain,
                context.wrap_socket(plain, server_hostname=kit.identity(COORDINATOR)),
            ):
                return
        except ssl.SSLCertVerificationError as error:
            Kit.open(kit.path)  # says so if the certificates have expired since the start
            raise KintagError(
                f"The certificate of the coordinator at {place} doesn't match this kit. They come "
                "from different runs of `kintag federate init` or `kintag federate renew`: "
                "ask the coordinator for this site's latest kit."
            ) from error
        except OSError as error:
            if time.monotonic() >= deadline:
                raise _no_coordinator(kit, wait, error.strerror or str(error)) from error
        if not noted:
            reporter.note(f"Waiting for the coordinator at {place}.")
            noted = True
        time.sleep(_RETRY_SECONDS)


def _no_coordinator(kit: Kit, wait: float, cause: str) -> KintagError:
    return KintagError(
        f"No coordinator at {kit.host}:{kit.port} for {wait:g} seconds ({cause}). Check that "
        "`kintag federate serve` is running there, and that no firewall closes the port."
    )
