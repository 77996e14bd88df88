"""Training batches of windows, and the tagging loss on one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kintag.arrays import Array, BoolArray, IntArray
from kintag.nn.crf import softmax_loss
from kintag.nn.network import Tagger, as_tensors
from kintag.runtime.inputs import Windows
from kintag.text.tagset import UNKNOWN

# Gives an epoch's windows, always the same ones but perhaps with noise, and each token's target.
Epoch = Callable[[np.random.Generator], tuple[Windows, IntArray]]
BATCH_SUBWORDS, BATCH_TOKENS = 400, 800  # for a transformer, and for the lattice alone
FEWEST_BATCHES = 8  # an epoch; a tiny corpus gets smaller batches
# Until a model knows what lies outside any span, it would as soon give that text an open label.
_STRICT_STEPS = 40


@dataclass(frozen=True)
class Batch:
    inputs: dict[str, Array]
    targets: IntArray  # (tokens,) UNKNOWN where any answer will do
    lengths: IntArray  # (windows,) in tokens
    weight: float  # its windows against an average batch's, for every window to count alike
    also_allowed: BoolArray | None = None  # (tokens, tags), besides the targets


class Batches:
    """Each epoch deals the windows into new batches of similar length, in a new order."""

    def __init__(
        self,
        epoch: Epoch,
        lengths: IntArray,
        *,
        size: int,
        seed: int,
        fewest: int = FEWEST_BATCHES,
        also_allowed: Callable[[IntArray], BoolArray] | None = None,
    ) -> None:
        """`lengths` are those of the windows, and a batch's add up to about `size`."""
        self._also_allowed = also_allowed
        self._epoch = epoch
        self._seed = seed
        self._lengths = lengths
        self.n_positions = int(lengths.sum())
        wanted = max(-(-self.n_positions // size), fewest)
        # Every epoch has the same number of batches, because the cuts are at fixed ranks.
        totals = np.sort(lengths).cumsum()
        self._cuts = np.flatnonzero(np.diff((totals - 1) * wanted // self.n_positions)) + 1
        self.per_epoch = len(self._cuts) + 1
        self._dealt: dict[int, tuple[list[IntArray], Windows, IntArray]] = {}

    def __call__(self, step: int) -> Batch:
        epoch, place = divmod(step, self.per_epoch)
        if epoch not in self._dealt:
            random = np.random.default_rng([self._seed, epoch])
            order = np.argsort(self._lengths * random.uniform(1, 1.1, len(self._lengths)))
            batches = np.split(order, self._cuts)
            batches = [batches[i] for i in random.permutation(len(batches))]
            self._dealt = {epoch: (batches, *self._epoch(random))}
        batches, windows, targets = self._dealt[epoch]
        inputs, tokens = windows.batch(batches[place])
        weight = len(batches[place]) * self.per_epoch / len(self._lengths)
        allow = self._also_allowed if step >= _STRICT_STEPS else None
        lengths = windows.only(batches[place]).n_kept
        return Batch(inputs, targets[tokens], lengths, weight, allow(tokens) if allow else None)


def right_tags(targets: IntArray, n_tags: int) -> BoolArray:
    """(tokens, tags): each token's target, or every tag where that is UNKNOWN."""
    right: BoolArray = (targets[:, None] == np.arange(n_tags)) | (targets[:, None] == UNKNOWN)
    return right


def tagging_loss(tagger: Tagger, batch: Batch) -> Tensor:
    scores, _, _ = tagger(**as_tensors(batch.inputs, tagger))
    right = right_tags(batch.targets, scores.shape[1])
    allowed = torch.from_numpy(right if batch.also_allowed is None else right | batch.also_allowed)
    lengths = torch.from_numpy(batch.lengths)
    loss: Tensor = (tagger.crf or softmax_loss)(scores, allowed.to(scores.device), lengths)
    return loss
