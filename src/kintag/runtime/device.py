"""Tagging on a GPU. This is the one way from the runtime to PyTorch, and it is taken only then."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from kintag.arrays import IntArray
from kintag.errors import KintagError, ModelError, needs_extra, reason_of
from kintag.memory.index import TokenIndex
from kintag.runtime.inputs import Windows
from kintag.runtime.pipeline import Pipeline

# Positions, padding included: enough for a batch's arithmetic to outlast launching its kernels.
_BATCH = 8192


class Device:
    def __init__(self, name: str) -> None:
        self.name = name
        with needs_extra("train"):
            from kintag.nn.accelerator import Accelerator
        self._accelerator = Accelerator(name)

    @classmethod
    def named(cls, name: str | None) -> "Device | None":
        """None for ONNX Runtime on the CPU."""
        return None if name in (None, "cpu") else cls(name)

    def running(self, pipeline: Pipeline, weights: Path) -> Pipeline:
        """The pipeline with its network here. Its reader must not be a packed graph's."""
        try:
            with needs_extra("train"):
                network = self._accelerator.network(weights)
        except KintagError:
            raise
        except Exception as error:  # CUDA, safetensors and transformers each raise their own
            reason = reason_of(error)
            raise ModelError(
                f"{weights} can't be loaded on {self.name}. Try --device cpu. ({reason})"
            ) from error
        return replace(pipeline, network=network, batching=padded_batches)

    def holding(self, index: TokenIndex) -> TokenIndex:
        return TokenIndex(self._accelerator.search(index.keys()), index.entries)


def padded_batches(windows: Windows, size: int = _BATCH) -> Iterator[IntArray]:
    """Longest first, in batches of up to `size` positions, a quarter of which may be padding."""
    lengths = windows.lengths
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        longest = int(lengths[order[0]])
        padding = (longest - lengths[order[: max(size // longest, 1)]]).cumsum()
        rows, order = np.split(order, [np.count_nonzero(padding <= size // 4)])
        yield rows
