import asyncio
import threading

import pytest
from starlette.exceptions import HTTPException

from kintag.web.batching import Batcher

LARGE = ["x" * 20_000] * 6


class Tagging:
    """Stands in for a model. It fails on "bad", and holds large texts until it is released."""

    def __init__(self):
        self.calls = []
        self.is_holding, self.release = threading.Event(), threading.Event()

    def __call__(self, texts, evidence):
        self.calls.append(list(texts))
        if "bad" in texts:
            raise ValueError
        if LARGE[0] in texts:
            self.is_holding.set()
            assert self.release.wait(60)
        return [f"{text}:{evidence}" for text in texts]


@pytest.fixture
def tagging():
    tagging = Tagging()
    yield tagging
    tagging.release.set()


async def stays():
    return False


def together(tagging, *requests, n_workers=1):
    async def scenario():
        batcher = Batcher(tagging, n_workers=n_workers, most_large=2)
        asked = (batcher.tag(texts, evidence, stays) for texts, evidence in requests)
        return await asyncio.wait_for(asyncio.gather(*asked, return_exceptions=True), 60)

    return asyncio.run(scenario())


def test_requests_share_a_batch_and_get_their_own_answers(tagging):
    answers = together(tagging, (["a", "b"], 0), ([], 0), (["c"], 0))
    assert answers == [["a:0", "b:0"], [], ["c:0"]]
    assert tagging.calls == [["a", "b", "c"]]


def test_workers_each_take_a_share(tagging):
    together(tagging, *(([text], 0) for text in "abcde"), n_workers=2)
    assert sorted(tagging.calls) == [["a", "b", "c"], ["d", "e"]]


def test_evidence_never_reaches_a_request_that_did_not_ask(tagging):
    assert together(tagging, (["a"], 3), (["b"], 0), (["c"], 3)) == [["a:3"], ["b:0"], ["c:3"]]


def test_a_bad_request_fails_alone(tagging):
    first, bad, last = together(tagging, (["a"], 0), (["bad"], 0), (["c"], 0))
    assert (first, type(bad), last) == (["a:0"], ValueError, ["c:0"])
    assert tagging.calls[0] == ["a", "bad", "c"]


def test_a_large_request_comes_back_in_order(tagging):
    texts = [str(i) for i in range(5000)]
    assert together(tagging, (texts, 0), n_workers=2) == [[f"{text}:0" for text in texts]]
    assert len(tagging.calls) > 2


def test_a_large_request_holds_up_no_other_and_only_large_ones_are_refused(tagging):
    async def scenario():
        batcher = Batcher(tagging, n_workers=1, most_large=2)
        held = [asyncio.create_task(batcher.tag(LARGE, 0, stays))]
        await asyncio.to_thread(tagging.is_holding.wait)
        assert len(await batcher.tag(["y"] * 500, 0, stays)) == 500
        held.append(asyncio.create_task(batcher.tag(LARGE, 0, stays)))
        assert await batcher.tag(["a"], 0, stays) == ["a:0"]
        with pytest.raises(HTTPException, match="429"):
            await batcher.run_large(list)
        assert not any(task.done() for task in held)
        tagging.release.set()
        await asyncio.gather(*held)
        assert await batcher.run_large(list) == []

    asyncio.run(scenario())


def test_a_large_request_stops_when_its_client_leaves(tagging):
    async def has_left():
        return bool(tagging.calls)

    tagging.release.set()
    with pytest.raises(HTTPException, match="499"):
        asyncio.run(Batcher(tagging, n_workers=1, most_large=1).tag(LARGE, 0, has_left))
    assert len(tagging.calls) == 1
