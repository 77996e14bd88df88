"""Tagging two halves of a chunk at once, so that one's Python runs beside the other's network.

Outside the network they take turns. Left alone, they would hand the interpreter's lock back and
forth at every array operation, which costs all that the second core gains.
"""

import threading
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from itertools import accumulate

from kintag.document import Document

_SMALLEST = 1 << 13  # characters that are worth a second thread
_cores: ContextVar[int | None] = ContextVar("cores", default=None)
_turn: "ContextVar[threading.Lock | None]" = ContextVar("turn", default=None)


def own_cores(threads: int) -> int:
    """Of a tagger's threads, those that the caller may use."""
    return min(_cores.get() or threads, threads)


@contextmanager
def out_of_turn() -> Iterator[None]:
    """Let the other half work meanwhile. The caller must hold no other lock."""
    if (turn := _turn.get()) is None:
        yield
        return
    turn.release()
    try:
        yield
    finally:
        turn.acquire()


def in_halves(
    tag: Callable[[Sequence[Document]], list[Document]], documents: Sequence[Document], threads: int
) -> list[Document]:
    if threads == 1 or len(documents) == 1:
        return tag(documents)
    totals = list(accumulate(len(document.text) for document in documents))
    if totals[-1] < _SMALLEST:
        return tag(documents)
    fewer, turn = threads // 2, threading.Lock()
    middle = max(bisect_left(totals, totals[-1] * fewer / threads), 1)

    def tag_on(cores: int, half: Sequence[Document]) -> list[Document]:
        _cores.set(cores)
        _turn.set(turn)
        with turn:
            return tag(half)

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(tag_on, fewer, documents[:middle])
        second = copy_context().run(tag_on, threads - fewer, documents[middle:])
        return first.result() + second
