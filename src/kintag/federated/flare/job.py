"""The one job that a federation runs. It names installed classes and carries no code."""

import io
import json
import zipfile
from collections.abc import Mapping, Sequence
from typing import Any

_CONTROLLER = "nvflare.collab.runtime.controller.CollabController"
_EXECUTOR = "nvflare.collab.runtime.executor.CollabExecutor"
_HUB_RELAY = "kintag.federated.flare.relays.HubRelay"
_SITE_RELAY = "kintag.federated.flare.relays.SiteRelay"
CLASSES = (_CONTROLLER, _EXECUTOR, _HUB_RELAY, _SITE_RELAY)

START_SECONDS = 180  # for the job to start, once all the sites are there


def site_app() -> dict[str, bytes]:
    """The files of the job's part for a site, by path."""
    executor = {"path": _EXECUTOR, "args": {"client_obj_id": "relay"}}
    config = {
        "format_version": 2,
        "executors": [{"tasks": ["*"], "executor": executor}],
        "components": [{"id": "relay", "path": _SITE_RELAY, "args": {}}],
    }
    return {"config/config_fed_client.json": json.dumps(config).encode()}


def _hub_app(n_sites: int) -> dict[str, bytes]:
    arguments = {
        "server_obj_id": "relay",
        "sync_task_timeout": START_SECONDS,
        "max_call_threads": n_sites,
    }
    config = {
        "format_version": 2,
        "server": {"task_request_interval": 0.2},
        "workflows": [{"id": "controller", "path": _CONTROLLER, "args": arguments}],
        "components": [{"id": "relay", "path": _HUB_RELAY, "args": {}}],
    }
    return {"config/config_fed_server.json": json.dumps(config).encode()}


def archive(n_sites: int) -> bytes:
    """The job as NVFlare stores it."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zipped:
        for app, files in {"hub": _hub_app(n_sites), "site": site_app()}.items():
            for path, content in files.items():
                zipped.writestr(f"kintag/{app}/{path}", content)
    return buffer.getvalue()


def description(identities: Sequence[str]) -> dict[str, Any]:
    return {
        "name": "kintag",
        "job_folder_name": "kintag",
        "deploy_map": {"hub": ["server"], "site": list(identities)},
        "min_clients": len(identities),
        "resource_spec": {},
        "submitter_name": "coordinator",
        "submitter_org": "kintag",
        "submitter_role": "lead",
    }


def holds_exactly(zipped: bytes, files: Mapping[str, bytes]) -> bool:
    with zipfile.ZipFile(io.BytesIO(zipped)) as app:
        found = [entry for entry in app.infolist() if entry.filename != "config/"]
        return sorted((entry.filename, app.read(entry)) for entry in found) == sorted(files.items())
