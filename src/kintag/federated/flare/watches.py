"""Parts of NVFlare's parent processes that tell a party's own process who is connected."""

import json
import threading
import time
from functools import cache
from typing import Any

from nvflare.apis.event_type import EventType
from nvflare.apis.fl_component import FLComponent
from nvflare.fuel.f3.cellnet.defs import MessageHeaderKey

from kintag.federated.flare import job
from kintag.federated.flare.pipes import SILENCE_SECONDS, Inherited, News, Pipe, end

_POLL_SECONDS = 0.1
_telling = threading.Lock()


@cache
def _control() -> Pipe:
    return Pipe(Inherited.find().control)


def tell(message: str) -> None:
    with _telling:
        _control().send_bytes(message.encode())


class HubWatch(FLComponent):  # type: ignore[misc]
    """Reports the list of connected sites whenever it changes, and submits the job it is sent."""

    def handle_event(self, event_type: str, fl_ctx: Any) -> None:
        if event_type == EventType.SYSTEM_START:
            threading.Thread(target=self._watch, args=[fl_ctx.get_engine()], daemon=True).start()
        elif event_type == EventType.JOB_ABORTED:
            end()

    def _watch(self, engine: Any) -> None:
        identities = list(Inherited.find().relays)
        cell = engine.server.cell.core_cell
        reported = None
        job_id = ""
        working: set[str] = set()  # sites whose job process has connected
        ended: set[str] = set()  # registrations, which NVFlare keeps after their connections
        while True:
            clients = engine.get_clients()
            ended |= {each.token for each in clients if not cell.is_cell_connected(each.name)}
            # A site's job process has a connection of its own, so heartbeats never wait behind a
            # large message. If that connection breaks, a message may be lost with it.
            workers = {site for site in identities if cell.is_cell_connected(f"{site}.{job_id}")}
            dropped = working - workers
            working = workers
            present = sorted(
                client.name
                for client in clients
                if client.token not in ended
                and time.time() - client.last_connect_time < SILENCE_SECONDS
                and client.name not in dropped
            )
            if present != reported:
                tell(json.dumps(reported := present))
            if _control().poll(_POLL_SECONDS):
                with engine.new_context() as context:
                    description = job.description(identities)
                    engine.job_def_manager.create(description, _control().recv_bytes(), context)
                job_id = description["job_id"]


class SiteWatch(FLComponent):  # type: ignore[misc]
    """Reports that the site has registered, and that the server has gone."""

    def handle_event(self, event_type: str, fl_ctx: Any) -> None:
        if event_type == EventType.SYSTEM_BOOTSTRAP:
            cell = fl_ctx.get_engine().client.cell.core_cell
            self._heard = time.monotonic()
            cell.add_incoming_filter(channel="*", topic="*", cb=self._hear)
            threading.Thread(target=self._watch, args=[cell], daemon=True).start()
        elif event_type == EventType.SYSTEM_START:
            tell(News.CONNECTED)

    def _hear(self, message: Any) -> None:
        if message.get_header(MessageHeaderKey.ORIGIN) == "server":
            self._heard = time.monotonic()

    def _watch(self, cell: Any) -> None:
        reached = False
        while time.monotonic() - self._heard < SILENCE_SECONDS:
            connected = cell.is_cell_connected("server")
            if reached and not connected:
                break
            reached = connected
            time.sleep(_POLL_SECONDS)
        tell(News.LOST)
        end()  # or NVFlare would reconnect, with a job that is over
