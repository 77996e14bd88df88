"""The coordinator's part in training: the shared parameters' offsets, and their optimiser."""

from math import sqrt

import torch
from torch import nn

from kintag.arrays import FloatArray
from kintag.federated.party import agreed
from kintag.federated.plan import Plan
from kintag.federated.split import Shared
from kintag.nn.lattice import LatticeTagger
from kintag.settings import Federation, Settings, Unit
from kintag.training.lattice import architecture_of
from kintag.training.loop import Group, Trainer

# For two rounds an epoch. With more, each round moves less and the moments last for more rounds.
_TABLE_RATE, _LAYER_RATE, _NOISY_TABLE_RATE = 0.25, 1e-2, 0.01
_BETAS, _MOST_BETAS = (0.5, 0.9), (0.9, 0.999)
_LEAST_LAYER_RATE = 3e-3
_TABLE_DECAY = 0.7  # its total over an epoch
_MOMENTUM = 0.5


class Coordinator:
    """It holds how far the parameters are from their start, which only the sites know."""

    def __init__(self, plan: Plan, settings: Federation, unit: Unit) -> None:
        shape = architecture_of(agreed(Settings(), settings, unit), unit, n_tags=1)
        shared = Shared.of(LatticeTagger(shape), plan.n_folds)
        n_table_values = sum(shared.sizes[: len(shared.tables)])
        self._tables = nn.Parameter(torch.zeros(n_table_values))
        self._layers = nn.Parameter(torch.zeros(sum(shared.sizes) - n_table_values))
        pace = min(2 / plan.rounds_an_epoch, 1)
        first, second = (min(b**pace, most) for b, most in zip(_BETAS, _MOST_BETAS, strict=True))
        rate = (_TABLE_RATE if plan.noise is None else _NOISY_TABLE_RATE) * sqrt(pace)
        decay = _TABLE_DECAY / max(plan.rounds_an_epoch, 1) / rate
        tables = Group([self._tables], rate, decay, None, betas=(first, second))
        if plan.local_steps == 1:
            rate = max(_LAYER_RATE * sqrt(pace), _LEAST_LAYER_RATE)
            layers = Group([self._layers], rate, 0, None, betas=(first, second))
        else:  # the sites' own optimisers have sized the move already
            layers = Group([self._layers], 1, 0, None, momentum=_MOMENTUM)
        groups = {"tables": tables, "layers": layers}
        self.trainer = Trainer(nn.Module(), groups, int, n_steps=plan.n_rounds, seed=0)

    @property
    def round(self) -> int:
        return self.trainer.step

    def offsets(self) -> FloatArray:
        return torch.cat([self._tables.data, self._layers.data]).numpy()

    def apply(self, aggregate: FloatArray) -> None:
        """`aggregate` is the sum of the sites' weighted updates: equation 7."""
        parts = torch.from_numpy(aggregate).float().split([len(self._tables), len(self._layers)])
        self._tables.grad, self._layers.grad = parts
        self.trainer.apply()
