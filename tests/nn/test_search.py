import numpy as np
import pytest
import torch
from tiny import DEVICES

from kintag.memory.index import ENTRY, TokenIndex
from kintag.nn import search


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("n_keys", [5, 300, 3000])
def test_the_search_is_exact_over_the_keys_that_faiss_holds(n_keys, device, monkeypatch):
    monkeypatch.setattr(search, "_MOST_QUERIES", 16)
    random = np.random.default_rng(0)
    keys = random.normal(0, 0.125, (n_keys, 128)).astype(np.float32)
    stored = TokenIndex.build(keys, np.zeros(n_keys, dtype=ENTRY), threads=1)
    held = stored.keys()
    assert held == pytest.approx(keys, abs=0.005)

    queries = np.concatenate([held[:5], random.normal(0, 0.125, (45, 128)).astype(np.float32)])
    index = TokenIndex(search.ExactSearch(held, torch.device(device)), stored.entries)
    found, approximate = index.search(queries, k=8), stored.search(queries, k=8)
    distances, n = np.linalg.norm(queries[:, None] - held, axis=-1), min(n_keys, 8)
    assert (found.rows[:, :n] == distances.argsort(1)[:, :n]).all()
    assert found.distances[:, :n] == pytest.approx(np.sort(distances)[:, :n], abs=1e-5)
    assert np.isinf(found.distances[:, n:]).all()
    assert (found.distances <= approximate.distances + 1e-3).all()
    assert index.search(queries[:0]).rows.shape == (0, 32)
