"""How a network reaches the runtime, and the ONNX Runtime implementation of that."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from kintag.arrays import Array
from kintag.errors import ModelError
from kintag.runtime.halves import out_of_turn, own_cores

ALL_OUTPUTS = "all_outputs"  # an optional input of some graphs: if false, they give only scores


class Network(Protocol):
    def run(
        self, batches: Sequence[Mapping[str, Array]], outputs: Sequence[str]
    ) -> Iterator[list[Array]]:
        """For each batch in order, the named outputs: any of scores, vectors and keys."""


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class OnnxNetwork:
    """Spreads a few batches' operators over the cores, and many batches one to a core.

    The second way never waits at an operator's end, and both give the same bits.
    """

    def __init__(self, path: Path, *, threads: int, is_small: bool = False) -> None:
        """A small network's operators take less time than waking another core would."""
        self._is_small = is_small
        self._path = path
        self._threads = threads
        self._sessions: dict[int, Any] = {}
        self._lock = threading.Lock()

    def run(
        self, batches: Sequence[Mapping[str, Array]], outputs: Sequence[str]
    ) -> Iterator[list[Array]]:
        if not batches:
            return
        threads = own_cores(self._threads)
        side_by_side = threads > 1 and len(batches) >= 2 * (1 if self._is_small else threads)
        session = self._session(1 if side_by_side or self._is_small else threads)
        skips = tuple(outputs) == ("scores",) and session.get_overridable_initializers()
        flags = {ALL_OUTPUTS: np.array(False)} if skips else {}

        def run_one(inputs: Mapping[str, Array]) -> list[Array]:
            results: list[Array] = session.run(outputs, {**inputs, **flags})
            return results

        def run_all() -> Iterator[list[Array]]:
            if side_by_side:
                with ThreadPoolExecutor(threads) as pool:
                    yield from pool.map(run_one, batches)
            else:
                yield from map(run_one, batches)

        if self._is_small and threads < self._threads:  # this is one of two halves
            with out_of_turn():
                results = list(run_all())
            yield from results
        else:
            yield from run_all()

    def _session(self, threads: int) -> Any:
        import onnxruntime  # commands that only read files never load it

        with self._lock:
            if threads not in self._sessions:
                onnxruntime.disable_telemetry_events()  # in case it was imported before kintag
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads = threads
                options.log_severity_level = 4
                options.enable_mem_pattern = False  # it would keep a plan for every batch shape
                options.add_session_config_entry("session.force_spinning_stop", "1")
                try:
                    self._sessions[threads] = onnxruntime.InferenceSession(
                        self._path,
                        options,
                        providers=["CPUExecutionProvider"],
                        # The fused operator is ten times slower than the two it replaces.
                        disabled_optimizers=["SkipLayerNormFusion"],
                    )
                except Exception as error:  # its error classes share no other base
                    raise ModelError(f"{self._path} can't be loaded: {error}") from error
            return self._sessions[threads]
