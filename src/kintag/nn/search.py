"""Exact nearest-neighbour search as a matrix product, for a device that does those quickly."""

import numpy as np
import torch

from kintag.arrays import FloatArray, IntArray

_MOST_PAIRS, _MOST_QUERIES = 1 << 26, 1 << 12  # compared at once


class ExactSearch:
    """In float: bfloat16 would blur distances by as much as the width of the vote's kernel."""

    def __init__(self, keys: FloatArray, device: torch.device) -> None:
        self._keys = torch.from_numpy(keys).to(device)
        self._offsets = self._keys.square().sum(1) / -2

    def search(self, queries: FloatArray, k: int) -> tuple[FloatArray, IntArray]:
        """As faiss answers: (queries, k) squared distances, least first, and rows or -1."""
        keys = self._keys
        n_found = min(k, len(keys))
        size, parts = min(max(_MOST_PAIRS // len(keys), 1), _MOST_QUERIES), []
        for block in torch.tensor(queries).to(keys).split(size):
            nearness = torch.addmm(self._offsets, block, keys.T)  # (block, keys)
            rows = nearness.topk(n_found, sorted=False).indices
            # The product loses the small distances, which matter most.
            squared, order = (keys[rows] - block[:, None]).square().sum(-1).sort()
            parts.append((squared, rows.gather(1, order)))
        squares, found = (torch.cat(column).cpu().numpy() for column in zip(*parts, strict=True))
        missing = (0, 0), (0, k - n_found)
        return (
            np.pad(squares, missing, constant_values=np.inf),
            np.pad(found, missing, constant_values=-1),
        )
