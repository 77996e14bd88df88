"""The processes that train one model together: what they agree on, and how they fail together.

They exchange nothing but sums of arrays, so no process unpickles what another sent.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from kintag.arrays import Array, IntArray
from kintag.errors import EchoedError, KintagError, reason_of
from kintag.runtime.inputs import Windows


class Link(Protocol):
    """Each method replaces its argument by the sum of every process's."""

    def signal(self, array: Array) -> None:
        """For a few numbers. It waits for as long as the other processes live."""

    def carry(self, tensor: Any) -> None:
        """For a tensor on the device that is trained on."""


@dataclass(kw_only=True)
class Team:
    """By default, one process alone. Every process must make the same calls in the same order."""

    rank: int = 0
    size: int = 1
    local_rank: int = 0  # on this machine, like the next
    local_size: int = 1
    link: Link | None = None
    _can_exchange: bool = field(default=True, init=False)

    @property
    def leads(self) -> bool:
        """Whether this is the process that prints and writes."""
        return self.rank == 0

    def own_rows(self, lengths: IntArray) -> IntArray:
        """This process's share of some windows. All shares have much the same lengths."""
        return np.sort(np.argsort(lengths, kind="stable")[self.rank :: self.size])

    def share_of(self, windows: Windows) -> Windows:
        return windows if self.size == 1 else windows.only(self.own_rows(windows.lengths))

    def exchange(self, text: str = "") -> list[str]:
        """Wait for every process, and give each one's text. If one has failed, fail too."""
        return self._exchange(text, None)

    def agree(self, value: object, what: str, fix: str) -> None:
        digests = self.exchange(hashlib.sha256(repr(value).encode(errors="replace")).hexdigest())
        for rank, digest in enumerate(digests):
            if digest != digests[0]:
                raise KintagError(f"Process {rank} has other {what} than process 0. {fix}")

    @contextmanager
    def adding(self) -> Iterator[Callable[[Any], None]]:
        """Yield a function that replaces a tensor by the sum of every process's."""
        self.exchange()
        if self.link is None:
            yield lambda _: None
            return
        self._can_exchange = False  # the others may be waiting for a tensor, and would not hear
        yield self.link.carry
        self._can_exchange = True

    @contextmanager
    def together(self) -> Iterator[None]:
        """All processes leave this at once. If one fails, all do."""
        try:
            yield
        except Exception as error:
            if self._can_exchange:
                reason = str(error) if isinstance(error, KintagError) else reason_of(error)
                self._exchange(reason, error)
            raise
        self.exchange()

    def _exchange(self, text: str, error: Exception | None) -> list[str]:
        if self.link is None:
            return [text]
        self._can_exchange = False
        own = np.frombuffer(text.encode(errors="replace"), dtype=np.uint8)
        sizes, have_failed = heads = np.zeros((2, self.size), dtype=np.int64)
        heads[:, self.rank] = len(own), error is not None
        self.link.signal(heads)
        joined = np.zeros(sizes.sum(), dtype=np.uint8)
        parts = np.split(joined, sizes.cumsum()[:-1])
        if len(joined):
            parts[self.rank][:] = own
            self.link.signal(joined)
        texts = [part.tobytes().decode() for part in parts]
        if have_failed.any():
            raise self._failure(int(have_failed.argmax()), texts, error)
        self._can_exchange = True
        return texts

    def _failure(self, culprit: int, reasons: list[str], own: Exception | None) -> Exception:
        """One process on each machine says what went wrong."""
        if culprit == self.rank and own is not None:
            return own
        is_elsewhere = not 0 <= culprit - (self.rank - self.local_rank) < self.local_size
        kind = KintagError if is_elsewhere and self.local_rank == 0 else EchoedError
        return kind(f"Process {culprit} failed: {reasons[culprit]}")


ALONE = Team()
