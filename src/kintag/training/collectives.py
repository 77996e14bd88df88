"""A team's link over torch.distributed: gloo for what is on a CPU, and NCCL for CUDA."""

import atexit
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch import distributed as dist
from torch.distributed import FileStore  # type: ignore[attr-defined]

from kintag.arrays import Array
from kintag.errors import KintagError, reason_of

_JOINING = timedelta(minutes=10)
# The others wait while the leader builds the model. A dead process is known by its closed sockets.
_WAITING = timedelta(days=2)


class Collectives:
    """It has process groups of its own, so a script may use the default one."""

    def __init__(self, rank: int, size: int, meeting: Path | None) -> None:
        """The processes find each other through the file `meeting`, or else over TCP."""
        with _in_contact():
            if not dist.is_initialized():
                store = None if meeting is None else FileStore(str(meeting), size)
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
