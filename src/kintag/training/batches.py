"""Training batches of windows, and the tagging loss on one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from kintag.arrays import Array, BoolArray, IntArray
from kintag.nn.crf import softmax_loss
from kintag.nn.network import Tagger, as_tensors
from kintag.runtime.inputs import Windows
from kintag.text.tagset import UNKNOWN
from kintag.training.team import ALONE, Team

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
    # What a team's process multiplies its mean loss by, for the team's mean to be the whole's.
    share: float = 1.0


class Schedule(Protocol):
    """The batch of each step."""

    per_epoch: int
    n_positions: int  # in an epoch

    def __call__(self, step: int) -> Batch: ...


class Batches:
    """Each epoch deals the windows into new batches of similar length, in a new order.

    In a team, a batch has a part for each process. A window always goes to the same one, which
    therefore need cache only its own.
    """

    def __init__(
        self,
        epoch: Epoch,
        lengths: IntArray,
        *,
        size: int,
        seed: int,
        fewest: int = FEWEST_BATCHES,
        also_allowed: Callable[[IntArray], BoolArray] | None = None,
        team: Team = ALONE,
    ) -> None:
        """`lengths` are those of the windows, and each process's add up to about `size` a step."""
        self._also_allowed = also_allowed
        self._epoch = epoch
        self._seed = seed
        self._lengths = lengths
        self.n_positions = int(lengths.sum())
        wanted = max(-(-self.n_positions // (size * team.size)), fewest)
        # Every epoch has the same number of batches, because the cuts are at fixed ranks.
        totals = np.sort(lengths).cumsum()
        cuts = np.flatnonzero(np.diff((totals - 1) * wanted // self.n_positions)) + 1
        self.per_epoch = len(cuts) + 1
        self._n_windows = np.diff([0, *cuts, len(lengths)]).tolist()  # in each whole batch
        self.team, self._own = team, team.own_rows(lengths)
        self._own_cuts = -((team.rank - cuts) // team.size)
        self._dealt: dict[int, tuple[list[IntArray], IntArray, Windows, IntArray]] = {}

    def __call__(self, step: int) -> Batch:
        epoch, place = divmod(step, self.per_epoch)
        if epoch not in self._dealt:
            random = np.random.default_rng([self._seed, epoch])
            rough = self._lengths * random.uniform(1, 1.1, len(self._lengths))
            parts = np.split(self._own[np.argsort(rough[self._own])], self._own_cuts)
            self._dealt = {epoch: (parts, random.permutation(len(parts)), *self._epoch(random))}
        parts, order, windows, targets = self._dealt[epoch]
        rows, n_windows = parts[order[place]], self._n_windows[order[place]]
        share = len(rows) * self.team.size / n_windows
        if not len(rows):  # more processes than windows: this one's work will count for nothing
            rows = np.zeros(1, dtype=rows.dtype)
        inputs, tokens = windows.batch(rows)
        weight = n_windows * self.per_epoch / len(self._lengths)
        allow = self._also_allowed if step >= _STRICT_STEPS else None
        lengths = windows.only(rows).n_kept
        allowed = allow(tokens) if allow else None
        return Batch(inputs, targets[tokens], lengths, weight, allowed, share)


def shared_loss(loss: Callable[[Batch], Tensor], batch: Batch) -> Tensor:
    """This process's term of a loss that is a mean over the whole batch's windows."""
    return loss(batch) * batch.share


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
