"""A PyTorch module behind the runtime's arrays-in, arrays-out protocol."""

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

    def run(
        self, batches: Sequence[Mapping[str, Array]], outputs: Sequence[str]
    ) -> Iterator[list[Array]]:
        self._module.eval()
        for inputs in batches:
            with torch.no_grad():
                results = self._module(**as_tensors(inputs, self._module))
            yield [
                results[self._module.outputs.index(name)].float().cpu().numpy() for name in outputs
            ]
