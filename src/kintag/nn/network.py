"""A PyTorch module behind the runtime's arrays-in, arrays-out protocol."""

import threading
from collections.abc import Iterator, Mapping, Sequence

import torch
from torch import Tensor, nn

from kintag.arrays import Array
from kintag.nn.conv import ConvTagger
from kintag.nn.graph import GraphHead
from kintag.nn.lattice import LatticeTagger
from kintag.nn.transformer import TransformerTagger

HashedTagger = LatticeTagger | ConvTagger
Tagger = HashedTagger | TransformerTagger


def as_tensors(inputs: Mapping[str, Array], module: nn.Module) -> dict[str, Tensor]:
    device = next(module.parameters()).device
    return {name: torch.from_numpy(array).to(device) for name, array in inputs.items()}


class TorchNetwork:
    def __init__(self, module: Tagger | GraphHead) -> None:
        self._module = module
        self._lock = threading.Lock()  # a transformer's forward pass puts hooks on its layers

    def run(
        self, batches: Sequence[Mapping[str, Array]], outputs: Sequence[str]
    ) -> Iterator[list[Array]]:
        """A GPU works on the next batch while the caller works on this one."""
        started = (self._start(inputs, outputs) for inputs in batches)
        pending = next(started, None)
        while pending is not None:
            arrays = [tensor.cpu().numpy() for tensor in pending]
            pending = next(started, None)
            yield arrays

    def _start(self, inputs: Mapping[str, Array], outputs: Sequence[str]) -> list[Tensor]:
        module = self._module
        with self._lock, torch.no_grad():
            if module.training:
                module.eval()
            results = module(**as_tensors(inputs, module))
        return [results[module.outputs.index(name)].float() for name in outputs]
