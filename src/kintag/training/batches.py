"""Training batches of windows, and the tagging loss on one."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kintag.arrays import Array, BoolArray, IntArray
from kintag.nn.crf import softmax_loss
from kintag.nn.network import as_tensors
from kintag.nn.transformer import TransformerTagger
from kintag.text.tagset import UNKNOWN
from kintag.training.examples import Examples

_SUBWORDS = 400  # in a batch
_FEWEST_BATCHES = 8  # an epoch; a tiny corpus gets smaller batches


@dataclass(frozen=True)
class Batch:
    inputs: dict[str, Array]
    allowed: BoolArray  # (tokens, tags): the tags that the annotation leaves possible
    lengths: IntArray  # (windows,) in tokens


class Batches:
    """Each epoch deals the windows into new batches of similar length, in a new order."""

    def __init__(self, examples: Examples, *, n_tags: int, seed: int) -> None:
        self._examples = examples
        self._n_tags = n_tags
        self._seed = seed
        self._lengths = examples.pieced.lengths
        self.n_subwords = int(self._lengths.sum())
        wanted = max(-(-self.n_subwords // _SUBWORDS), _FEWEST_BATCHES)
        # Every epoch has the same number of batches, because the cuts are at fixed ranks.
        totals = np.sort(self._lengths).cumsum()
        self._cuts = np.flatnonzero(np.diff((totals - 1) * wanted // self.n_subwords)) + 1
        self.per_epoch = len(self._cuts) + 1
        self._dealt: tuple[int, list[IntArray]] = (-1, [])

    def __call__(self, step: int) -> Batch:
        epoch, place = divmod(step, self.per_epoch)
        if self._dealt[0] != epoch:
            random = np.random.default_rng([self._seed, epoch])
            order = np.argsort(self._lengths * random.uniform(1, 1.1, len(self._lengths)))
            batches = np.split(order, self._cuts)
            self._dealt = epoch, [batches[i] for i in random.permutation(len(batches))]
        rows, pieced = self._dealt[1][place], self._examples.pieced
        inputs, tokens = pieced.batch(rows)
        tags = self._examples.entries["tag"][tokens, None]
        allowed = (tags == np.arange(self._n_tags)) | (tags == UNKNOWN)
        return Batch(inputs, allowed, pieced.n_kept[rows])


def tagging_loss(tagger: TransformerTagger, batch: Batch) -> Tensor:
    scores, _, _ = tagger(**as_tensors(batch.inputs, tagger))
    allowed, lengths = (
        torch.from_numpy(a).to(scores.device) for a in (batch.allowed, batch.lengths)
    )
    loss: Tensor = (tagger.crf or softmax_loss)(scores, allowed, lengths)
    return loss
