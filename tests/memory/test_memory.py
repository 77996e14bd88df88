import math
from dataclasses import replace

import numpy as np
import pytest
from tiny import marked

from kintag.document import as_offsets
from kintag.memory.database import Database
from kintag.memory.index import ENTRY, TokenIndex
from kintag.memory.store import ExampleStore
from kintag.memory.vote import Neighbours, mix, vote


def clustered(n, seed):
    centres = np.random.default_rng(0).normal(size=(60, 32))
    random = np.random.default_rng(seed)
    return (centres[random.integers(0, 60, n)] + 0.3 * random.normal(size=(n, 32))).astype("f")


def test_votes_follow_the_rbf_kernel():
    neighbours = Neighbours(
        rows=np.zeros((1, 4), int),
        tags=np.array([[2, 0, 2, 1]]),
        distances=np.array([[1.0, 2.0, 3.0, np.inf]]),
    )
    a, b, c = (math.exp(-d / 2) for d in (1, 2, 3))
    expected = np.array([[b, 0, a + c]]) / (a + b + c)
    assert vote(neighbours, n_tags=3, temperature=2) == pytest.approx(expected)


@pytest.mark.parametrize(("weight", "expected"), [(1, [0.75, 0.25]), (0.6, [0.45, 0.55])])
def test_votes_are_mixed_as_probabilities(weight, expected):
    mixed = mix(np.log([[6.0, 2.0]]), np.array([[0.0, 1.0]]), model_weight=weight)
    assert np.exp(mixed[0]) == pytest.approx(expected)


@pytest.mark.parametrize("n_keys", [500, 6000])
def test_the_index_finds_what_exact_search_finds_whatever_the_batch(tmp_path, n_keys):
    keys, queries = clustered(n_keys, 1), clustered(100, 2)
    TokenIndex.build(keys, np.zeros(n_keys, ENTRY), threads=1).save(tmp_path)
    index = TokenIndex.load(tmp_path)
    exact = np.linalg.norm(queries[:, None] - keys, axis=-1)
    found = index.search(queries, k=5)
    assert found.distances == pytest.approx(np.sort(exact)[:, :5], abs=0.05)
    assert (found.rows[:, 0] == exact.argmin(axis=1)).mean() > 0.9
    alone = np.concatenate([index.search(query[None], k=5).distances for query in queries])
    assert (alone == found.distances).all()


def test_a_memory_smaller_than_k_still_gives_a_distribution():
    entries = np.zeros(2, ENTRY)
    entries["tag"] = [0, 1]
    index = TokenIndex.build(np.eye(2, 8, dtype="f"), entries, threads=1)
    votes = vote(index.search(np.zeros((1, 8), "f")), n_tags=2, temperature=0.1)
    assert votes.tolist() == [[0.5, 0.5]]


def test_the_store_returns_examples_whole_and_never_reuses_an_id(tmp_path):
    (path := tmp_path / "a?b#c.sqlite").touch()
    store = ExampleStore(Database(path))
    plain = marked("'); DROP TABLE examples; -- [青石站|SITE]")
    split = replace(
        plain, offsets=as_offsets([(0, 3)]), presplit=True, partial=True, outside=((0, 3),)
    )
    store.add_build("old", {"train": [plain, split]})
    assert store.documents("old", "train") == [plain, split]
    old_ids = {id_ for id_, _ in store.texts("old", [0, 1]).values()}
    store.drop_other_builds("new")
    assert "青石站".encode() not in (tmp_path / "a?b#c.sqlite").read_bytes()
    store.add_build("new", {"train": [plain]})
    assert store.texts("new", [0])[0][0] > max(old_ids)
