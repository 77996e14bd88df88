"""Which of a lattice's parameters the sites share, and those as one flat array."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from kintag.arrays import FloatArray
from kintag.nn.lattice import LatticeTagger


@dataclass(frozen=True)
class Shared:
    """Everything up to each layer's feed-forward part, except the table of kinds.

    That table has rows for a site's labels and for the types of its terms.
    """

    tables: list[nn.Parameter]
    layers: list[nn.Parameter]
    n_folds: int  # rows that lie a table's length / n_folds apart travel as one

    @classmethod
    def of(cls, tagger: LatticeTagger, n_folds: int) -> "Shared":
        modules = [tagger.token_input, tagger.word_input, tagger.local_norm, tagger.local]
        names = ("attention_norm", "attention")
        modules += [layer.get_submodule(name) for layer in tagger.layers for name in names]
        layers = [parameter for module in modules for parameter in module.parameters()]
        return cls([tagger.tables.tokens, tagger.tables.grams], layers, n_folds)

    @property
    def parameters(self) -> list[nn.Parameter]:
        return [*self.tables, *self.layers]

    @property
    def sizes(self) -> list[int]:
        """Of the parameters' parts of a flat array."""
        folded = [table.numel() // self.n_folds for table in self.tables]
        return [*folded, *(parameter.numel() for parameter in self.layers)]

    def flatten(self, values: Iterable[Tensor]) -> FloatArray:
        """From a gradient, or a change, for each of the parameters."""
        pairs = zip(values, self.sizes, strict=True)
        return torch.cat([value.reshape(-1, size).sum(0) for value, size in pairs]).cpu().numpy()

    def unflatten(self, flat: FloatArray) -> Iterator[Tensor]:
        parts = torch.from_numpy(np.asarray(flat, dtype=np.float32)).split(self.sizes)
        for part, parameter in zip(parts, self.parameters, strict=True):
            whole = part.to(parameter.device).repeat(parameter.numel() // len(part))
            yield whole.view_as(parameter)
