import threading
import time

import pytest

from kintag.document import Document
from kintag.runtime.halves import in_halves, out_of_turn, own_cores


@pytest.mark.parametrize("sizes", [[1000] * 20, [20_000, 0], [0, 20_000]])
@pytest.mark.parametrize("threads", [2, 3, 8])
def test_two_threads_share_the_texts_and_the_cores(sizes, threads):
    documents, cores = [Document("x" * size, line=i) for i, size in enumerate(sizes)], {}

    def tag(half):
        assert half
        cores[threading.get_ident()] = own_cores(threads)
        return list(half)

    assert [own.line for own in in_halves(tag, documents, threads)] == list(range(len(sizes)))
    assert (len(cores), sum(cores.values()), own_cores(threads)) == (2, threads, threads)


@pytest.mark.parametrize(("size", "threads"), [(10, 2), (10_000, 1)])
def test_little_work_or_one_thread_stays_with_the_caller(size, threads):
    documents = [Document("x" * size)] * 4
    assert in_halves(lambda _: [threading.get_ident()], documents, threads) == [
        threading.get_ident()
    ]


def test_the_halves_overlap_only_out_of_turn():
    documents, both, in_turn = [Document("a" * 9000)] * 2, threading.Barrier(2, timeout=20), []

    def tag(half):
        for _ in range(2):
            in_turn.append(half)
            time.sleep(0.01)
            assert in_turn.pop() is half
            assert not in_turn
            with out_of_turn():
                both.wait()
        return half

    assert in_halves(tag, documents, 2) == documents
