"""Sharing the cores between requests.

Small requests wait together and are tagged together. Large ones run beside them, on threads of
their own and a slice at a time, so that they hold up neither the small ones nor each other.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TypeVar

from starlette.exceptions import HTTPException

from kintag.web.replies import busy

Text = str | list[str]  # whole, or as its tokens
Tag = Callable[[Sequence[Text], int], list[str]]  # texts and their evidence -> JSON records
_Result = TypeVar("_Result")

# In characters, of which each text counts a few more, so that blank ones add up too.
_SMALL, _BATCH, _SLICE, _TEXT_COST = 1 << 11, 1 << 13, 1 << 15, 32


def length(text: Text) -> int:
    return len(text) if isinstance(text, str) else sum(map(len, text))


@dataclass(frozen=True, slots=True)
class _Waiting:
    texts: Sequence[Text]
    evidence: int
    size: int
    answer: asyncio.Future[list[str]]


class Batcher:
    """Its methods are for one event loop; only `tag` and other jobs run on threads."""

    def __init__(self, tag: Tag, *, n_workers: int, most_large: int) -> None:
        self._tag = tag
        self._n_workers = n_workers
        self._most_large = most_large
        self._small_pool = ThreadPoolExecutor(n_workers, "kintag-small")
        self._large_pool = ThreadPoolExecutor(2 * n_workers, "kintag-large")
        self._waiting: deque[_Waiting] = deque()
        self._n_running = self._n_small = self._n_large = 0

    async def tag(
        self, texts: Sequence[Text], evidence: int, is_abandoned: Callable[[], Awaitable[bool]]
    ) -> list[str]:
        sizes = [length(text) + _TEXT_COST for text in texts]
        if sum(sizes) > _SMALL:
            with self._large_place():
                return await self._tag_large(list(_slices(texts, sizes)), evidence, is_abandoned)
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[list[str]] = loop.create_future()
        self._waiting.append(_Waiting(texts, evidence, sum(sizes), answer))
        if self._n_running < self._n_workers:
            loop.call_soon(self._start)  # after the other requests that have just arrived
        self._n_small += 1
        try:
            return await answer
        finally:
            self._n_small -= 1

    async def run_large(self, job: Callable[[], _Result]) -> _Result:
        with self._large_place():
            return await asyncio.wrap_future(self._large_pool.submit(job))

    @contextmanager
    def _large_place(self) -> Iterator[None]:
        if self._n_large >= self._most_large:
            raise busy("large requests")
        self._n_large += 1
        try:
            yield
        finally:
            self._n_large -= 1

    async def _tag_large(
        self,
        slices: Sequence[Sequence[Text]],
        evidence: int,
        is_abandoned: Callable[[], Awaitable[bool]],
    ) -> list[str]:
        loop, records, rest = asyncio.get_running_loop(), [], iter(slices)
        while turn := list(islice(rest, self._n_workers)):
            if await is_abandoned():
                raise HTTPException(499, "The client left.")
            jobs = (loop.run_in_executor(self._large_pool, self._tag, s, evidence) for s in turn)
            records += [record for part in await asyncio.gather(*jobs) for record in part]
        return records

    def _start(self) -> None:
        while self._waiting and self._n_running < self._n_workers:
            batch = self._next_batch()
            self._n_running += 1
            job = asyncio.wrap_future(self._small_pool.submit(self._tag_together, batch))
            job.add_done_callback(partial(self._finish, batch))

    def _next_batch(self) -> list[_Waiting]:
        """The oldest requests, up to a worker's share of all that are open.

        If it took more, the other workers would be left with batches of one.
        """
        waiting = self._waiting
        share = min(len(waiting), -(-self._n_small // self._n_workers))
        batch = [waiting.popleft()]
        size = batch[0].size
        while len(batch) < share and size < _BATCH and waiting[0].evidence == batch[0].evidence:
            batch.append(waiting.popleft())
            size += batch[-1].size
        return batch

    def _tag_together(self, batch: Sequence[_Waiting]) -> list[list[str] | BaseException]:
        try:
            records = iter(self._tag([t for own in batch for t in own.texts], batch[0].evidence))
        except BaseException as error:  # a panic in a Rust library is no Exception
            if len(batch) == 1:
                return [error]
            return [self._tag_together([own])[0] for own in batch]  # only the culprit fails
        return [list(islice(records, len(own.texts))) for own in batch]

    def _finish(
        self, batch: Sequence[_Waiting], job: asyncio.Future[list[list[str] | BaseException]]
    ) -> None:
        self._n_running -= 1
        self._start()
        for own, result in zip(batch, job.result(), strict=True):
            if own.answer.cancelled():
                continue
            if isinstance(result, BaseException):
                own.answer.set_exception(result)
            else:
                own.answer.set_result(result)


def _slices(texts: Sequence[Text], sizes: Sequence[int]) -> Iterator[Sequence[Text]]:
    start = total = 0
    for stop, size in enumerate(sizes, 1):
        total += size
        if total >= _SLICE or stop == len(sizes):
            yield texts[start:stop]
            start, total = stop, 0
