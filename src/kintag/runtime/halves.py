"""Tagging two halves of a chunk at once, so that one's Python runs beside the other's network.

More parts would only queue for the interpreter's lock. Further cores go to each half's batches.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from itertools import accumulate

from kintag.document import Document

_SMALLEST = 1 << 13  # characters that are worth a second thread
_cores: ContextVar[int | None] = ContextVar("cores", default=None)


def own_cores(threads: int) -> int:
    """Of a tagger's threads, those that the caller may use."""
    return min(_cores.get() or threads, threads)


def in_halves(
    tag: Callable[[Sequence[Document]], list[Document]], documents: Sequence[Document], threads: int
) -> list[Document]:
    if threads == 1 or len(documents) == 1:
        return tag(documents)
    totals = list(accumulate(len(document.text) for document in documents))
    if totals[-1] < _SMALLEST:
        return tag(documents)
    fewer = threads // 2
    middle = max(bisect_left(totals, totals[-1] * fewer / threads), 1)

    def tag_on(cores: int, half: Sequence[Document]) -> list[Document]:
        _cores.set(cores)
        return tag(half)

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(tag_on, fewer, documents[:middle])
        second = copy_context().run(tag_on, threads - fewer, documents[middle:])
        return first.result() + second
