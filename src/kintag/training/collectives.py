"""A team's link over torch.distributed: gloo for what is on a CPU, and NCCL for CUDA."""

import atexit
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch
from torch import Tensor
from torch import distributed as dist
from torch.distributed import TCPStore  # type: ignore[attr-defined]

from kintag.arrays import Array
from kintag.errors import KintagError, reason_of

_JOINING = timedelta(minutes=10)
# The others wait while the leader builds the model. A dead process is known by its closed sockets.
_WAITING = timedelta(days=2)


class Collectives:
    """It has process groups of its own, so a script may use the default one."""

    def __init__(self, rank: int, size: int) -> None:
        with _in_contact():
            if not dist.is_initialized():
                store = None if uses_torchruns_store() else _new_store(rank, size)
                dist.init_process_group(
                    "gloo", store=store, rank=rank, world_size=size, timeout=_JOINING
                )
                atexit.register(_leave)
            self._signals = dist.new_group(backend="gloo", timeout=_WAITING)
        self._carriers: dict[str, Any] = {}

    def signal(self, array: Array) -> None:
        with _in_contact():
            dist.all_reduce(torch.from_numpy(array), group=self._signals)

    def carry(self, tensor: Tensor) -> None:
        backend = "nccl" if tensor.is_cuda else "gloo"
        with _in_contact():
            if backend not in self._carriers:
                self._carriers[backend] = dist.new_group(backend=backend)
            dist.all_reduce(tensor, group=self._carriers[backend])


def uses_torchruns_store() -> bool:
    """Whether the processes meet at a server that torchrun has opened, or must open one."""
    return os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True"


def _new_store(rank: int, size: int) -> TCPStore:
    """A TCPStore listens on every interface, whatever its address, unless it is given a socket."""
    host, port, descriptor = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]), None
    if rank == 0:
        family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0]
        descriptor = socket.create_server((host, port), family=family).detach()
    return TCPStore(host, port, size, rank == 0, _JOINING, master_listen_fd=descriptor)


def _leave() -> None:
    if dist.is_initialized():
        dist.destroy_process_group()


@contextmanager
def _in_contact() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:  # gloo raises the bare class
        raise KintagError(
            f"Lost contact with another process. Repeat the command with --resume. "
            f"({reason_of(error)})"
        ) from error
