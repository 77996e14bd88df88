"""A published build's weights and keys, on a PyTorch device."""

from pathlib import Path

from kintag.arrays import FloatArray
from kintag.nn.devices import checked_device
from kintag.nn.network import TorchNetwork
from kintag.nn.precision import round_for_tagging
from kintag.nn.saved import load_tagger
from kintag.nn.search import ExactSearch


class Accelerator:
    def __init__(self, name: str) -> None:
        self.device = checked_device(name)

    def network(self, weights: Path) -> TorchNetwork:
        tagger = load_tagger(weights).requires_grad_(False)
        if tagger.body is not None:
            round_for_tagging(tagger.body.encoder, self.device)
        return TorchNetwork(tagger.to(self.device))

    def search(self, keys: FloatArray) -> ExactSearch:
        return ExactSearch(keys, self.device)
