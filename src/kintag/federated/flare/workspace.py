"""NVFlare's working folder and configuration, written afresh inside the kit at every start."""

import ipaddress
import json
import shutil
from pathlib import Path
from typing import Any

from kintag.federated.flare import job
from kintag.federated.kits import AUTHORITY, CERTIFICATE, COORDINATOR, KEY, Kit

PAIRED = "paired"  # the scheme between a party's two NVFlare processes
# Whether a party is alive is judged by its heartbeats, so no message has a time limit.
FOREVER = 10**7

_ROLES = ("project_admin", "org_admin", "lead", "member")
_RIGHTS = {"submit_job": "any", "byoc": "none", "shell_commands": "none", "operate": "none"}
_CREDENTIALS = {  # relative to the workspace's "startup" folder
    "ssl_root_cert": f"../../{AUTHORITY}",
    "ssl_cert": f"../../{CERTIFICATE}",
    "ssl_private_key": f"../../{KEY}",
    "connection_security": "mtls",
}
_TRANSPORT = {
    "allow_adhoc_conns": False,
    "internal": {"scheme": PAIRED, "resources": {"host": "localhost"}},
    "streaming_ack_wait": FOREVER,
    "streaming_ack_progress_timeout": FOREVER,
    "streaming_read_timeout": FOREVER,
    "streaming_send_timeout": FOREVER,
}
_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(process)d %(name)s: %(message)s"}},
    "handlers": {"log": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"level": "WARNING", "handlers": ["log"]},
}


def address(kit: Kit) -> tuple[str, int]:
    """Where the sites find the coordinator."""
    return ("127.0.0.1" if kit.host == "localhost" else kit.host, kit.port)


def listening_address(kit: Kit) -> tuple[str, int]:
    """What NVFlare's server binds: loopback if the host is, and otherwise every interface."""
    host, port = address(kit)
    local = host.replace(".", "").isdigit() and ipaddress.ip_address(host).is_loopback
    return (host if local else "", port)


def write_workspace(kit: Kit) -> Path:
    folder = kit.path / "nvflare"
    shutil.rmtree(folder, ignore_errors=True)  # with any earlier job
    folder.mkdir(mode=0o700)
    for name in ("startup", "local", "tmp"):
        (folder / name).mkdir(mode=0o700)
    serving = kit.party == COORDINATOR
    host, port = address(kit)
    # The "http" scheme is a WebSocket inside TLS. The server's own process submits the job, so
    # there is no administrator whose signature a job could carry.
    server = {"name": kit.federation, "service": {"target": f"{host}:{port}", "scheme": "http"}}
    startup = _server(kit, server) if serving else _client(kit, server)
    files = {
        f"startup/fed_{'server' if serving else 'client'}.json": {
            "format_version": 2,
            "require_signed_jobs": False,
            **startup,
        },
        "local/resources.json": {
            "format_version": 2,
            "class_list_enforcement_mode": "enforce",
            "class_allow_list": job.CLASSES,
            "allow_log_streaming": False,
        },
        # Of the two processes, only the parent reads a file whose name ends like this.
        "local/kit__p_resources.json": {"components": _SERVER_PARTS if serving else _CLIENT_PARTS},
        "local/authorization.json": {
            "format_version": "1.0",
            "permissions": dict.fromkeys(_ROLES, _RIGHTS),
        },
        "local/comm_config.json": _TRANSPORT,
        "local/log_config.json": _LOGGING,
    }
    for name, content in files.items():
        (folder / name).touch(mode=0o600)
        (folder / name).write_text(json.dumps(content, indent=2))
    return folder


def _server(kit: Kit, server: dict[str, Any]) -> dict[str, Any]:
    limits = {"max_num_clients": len(kit.sites), "heart_beat_timeout": FOREVER, "admin_timeout": 60}
    return {"servers": [server | _CREDENTIALS | limits]}


def _client(kit: Kit, server: dict[str, Any]) -> dict[str, Any]:
    client = {"fqsn": kit.identity(kit.party), "is_leaf": True, "client_register_interval": 0.2}
    return {
        "servers": [server | {"identity": kit.identity(COORDINATOR)}],
        "client": client | _CREDENTIALS,
    }


def _part(name: str, path: str, **arguments: Any) -> dict[str, Any]:
    return {"id": name, "path": path, "args": arguments}


_OURS, _COMMON = "kintag.federated.flare", "nvflare.app_common"
_SERVER_PARTS = [
    _part("watch", f"{_OURS}.watches.HubWatch"),
    _part("launcher", f"{_OURS}.standby.StandbyLauncher"),
    _part("job_manager", "nvflare.apis.impl.job_def_manager.SimpleJobDefManager"),
    _part("job_store", f"{_COMMON}.storages.filesystem_storage.FilesystemStorage"),
    _part(
        "job_scheduler",
        f"{_COMMON}.job_schedulers.job_scheduler.DefaultJobScheduler",
        min_schedule_interval=0.5,
    ),
]
_CLIENT_PARTS = [
    _part("watch", f"{_OURS}.watches.SiteWatch"),
    _part("launcher", f"{_OURS}.standby.StandbyLauncher"),
    _part("app_deployer", f"{_OURS}.confinement.OnlyOurJob"),
    _part(
        "resource_manager",
        f"{_COMMON}.resource_managers.list_resource_manager.ListResourceManager",
        resources={},
    ),
]
