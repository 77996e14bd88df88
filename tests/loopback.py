"""Stops a process before it uses any address but loopback, and records the attempt.

The `loopback_only` fixture installs this as `sitecustomize` in every Python that a test starts.
"""

import ipaddress
import os
import socket
import sys

RECORD = "KINTAG_TEST_OUTSIDE_LOOPBACK"


def _is_loopback(host):
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _audit(event, arguments):
    if not event.startswith("socket.") or RECORD not in os.environ:
        return
    if event in ("socket.bind", "socket.connect", "socket.sendto", "socket.sendmsg"):
        if arguments[0].family == socket.AF_UNIX or arguments[1] is None:
            return
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = arguments[0]
    elif event == "socket.getnameinfo":
        host = arguments[0][0]
    else:
        return
    if not _is_loopback(host):
        with open(os.environ[RECORD], "a") as record:  # noqa: PTH123
            print(event, repr(host), sys.orig_argv, file=record)
        raise RuntimeError(f"{event} to {host!r}, which is not loopback")


sys.addaudithook(_audit)
