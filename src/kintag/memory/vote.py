"""kNN-SL: neighbours vote for their tags, and the vote is mixed with the model's own scores."""

from dataclasses import dataclass

import numpy as np

from kintag.arrays import Array, FloatArray, IntArray, log_softmax

K = 32


@dataclass(frozen=True, slots=True)
class Neighbours:
    """Each array is (tokens, k), nearest first. A missing neighbour is infinitely far."""

    rows: IntArray  # in the index
    tags: IntArray
    distances: FloatArray

    def __getitem__(self, tokens: Array | tuple[slice, slice]) -> "Neighbours":
        return Neighbours(self.rows[tokens], self.tags[tokens], self.distances[tokens])


def margins(scores: FloatArray) -> FloatArray:
    """How far each token's best score is ahead. Tags that tie are one label of a BIO model."""
    best = scores.max(axis=1, keepdims=True)
    ahead: FloatArray = best[:, 0] - np.where(scores < best, scores, best - 1e4).max(axis=1)
    return ahead


def weights(neighbours: Neighbours, *, temperature: float) -> FloatArray:
    """exp(-distance / temperature), as shares of each token's total. Shape (tokens, k)."""
    distances = neighbours.distances
    nearest = np.nan_to_num(distances[:, :1], posinf=0.0)
    kernel = np.exp((nearest - distances) / np.float32(temperature))
    shares: FloatArray = kernel / np.maximum(kernel.sum(axis=1, keepdims=True), 1)
    return shares


def vote(neighbours: Neighbours, *, n_tags: int, temperature: float) -> FloatArray:
    """Turn each token's neighbours into a distribution over tags. Shape (tokens, n_tags)."""
    n_tokens = len(neighbours.tags)
    cells = np.arange(n_tokens)[:, None] * n_tags + neighbours.tags  # (tokens, k)
    shares = weights(neighbours, temperature=temperature)
    totals = np.bincount(cells.ravel(), shares.ravel(), n_tokens * n_tags)
    return totals.astype(np.float32).reshape(n_tokens, n_tags)


def mix(scores: FloatArray, votes: FloatArray, *, model_weight: float) -> FloatArray:
    """log(λ·softmax(scores) + (1-λ)·votes). At λ = 1 this decodes as the scores alone do."""
    with np.errstate(divide="ignore"):
        own = np.log(model_weight) + log_softmax(scores)
        mixed: FloatArray = np.logaddexp(own, np.log((1 - model_weight) * votes))
    return mixed.astype(np.float32)
