"""Listening on a socket, and serving until told to stop."""

import asyncio
import errno
import logging
import os
import signal
import socket

import uvicorn
from starlette.types import ASGIApp

from kintag.errors import KintagError
from kintag.web.replies import log_crash


def listen(host: str, port: int) -> socket.socket:
    address = "127.0.0.1" if host.lower() == "localhost" else host  # whatever it resolves to
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((address, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise KintagError(
                f"Port {port} is in use. Choose another with --port, or 0 for any free one."
            ) from error
        raise KintagError(
            f"Can't listen on {host} port {port}: {error.strerror}. Check --host and --port."
        ) from error
    # asyncio sets this only on sockets of its own making. Without it, answers wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(address: str, port: int) -> str:
    """Where a browser on this machine finds a server that is bound to the address."""
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Serve until SIGINT or SIGTERM, and then finish the requests in flight."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    config = uvicorn.Config(
        app,
        http="httptools",
        ws="none",
        lifespan="off",
        workers=1,
        log_config=None,
        access_log=False,  # a path or a query could hold text
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,  # longer than the minute for which proxies reuse a connection
    )
    server = uvicorn.Server(config)
    # uvicorn raises the signal again once it has finished, and a clean stop should exit with 0.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: setattr(server, "should_exit", True))
    asyncio.run(_serve(server, listener))


async def _serve(server: uvicorn.Server, listener: socket.socket) -> None:
    # asyncio's own handler prints a failed callback's arguments, which may be texts.
    asyncio.get_running_loop().set_exception_handler(
        lambda _, context: log_crash(context.get("exception") or RuntimeError())
    )
    await server.serve([listener])
    if server.force_exit:  # a second Ctrl-C; an ordinary exit would wait for the workers
        os._exit(128 + signal.SIGINT)
