"""Losses over sets of allowed tags: a token's own softmax, or a linear-chain CRF."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn


def softmax_loss(scores: Tensor, allowed: Tensor, lengths: Tensor) -> Tensor:
    """-log P(each token has an allowed tag), summed over a sentence, averaged over sentences.

    `scores` and `allowed` are (tokens, tags), sentence after sentence.
    """
    kept = scores.masked_fill(~allowed, -torch.inf)
    return (scores.logsumexp(-1) - kept.logsumexp(-1)).sum() / len(lengths)


class CRF(nn.Module):
    legal: Tensor

    def __init__(self, legal: Tensor) -> None:
        """`legal` is (tags, tags): whether the column's tag may follow the row's."""
        super().__init__()
        self.transitions = nn.Parameter(torch.zeros(legal.shape))
        self.register_buffer("legal", legal)

    def moves(self) -> Tensor:
        """The transitions' odds: zero where one is not legal."""
        return self.transitions.double().exp() * self.legal

    def forward(self, scores: Tensor, allowed: Tensor, lengths: Tensor) -> Tensor:
        """-log P(the path keeps to allowed tags), averaged over sentences. Shapes as above."""
        both = torch.stack([scores, scores.masked_fill(~allowed, -torch.inf)], dim=1)
        free, kept = _log_partition(both.double(), self.moves(), lengths).unbind()
        loss: Tensor = (free - kept) / len(lengths)
        return loss.to(scores.dtype)


class _LogPartition(torch.autograd.Function):
    """The forward algorithm on rescaled probabilities, with one small matrix product a step.

    Its gradient is the marginals, which the backward algorithm finds far sooner than autograd.
    """

    @staticmethod
    def forward(context: Any, scores: Tensor, moves: Tensor, lengths: Tensor) -> Tensor:
        """(tokens, variants, tags) to (variants,), summed over the sentences."""
        # Step-major order, longest sentence first: those that go on are the front of each step.
        ends = lengths.cpu().cumsum(0)
        lengths, by_length = lengths.cpu().sort(descending=True, stable=True)
        starts = ends[by_length] - lengths
        steps = torch.arange(int(lengths[0]))[:, None]
        order = (starts + steps)[steps < lengths].to(scores.device)
        n_variants, n_tags = scores.shape[1:]
        sizes = ((steps < lengths).sum(1) * n_variants).tolist()

        peaks = scores.amax(-1, keepdim=True)
        odds = (scores - peaks).exp()[order].view(-1, n_tags)
        alpha, totals, before = odds.clone(), odds.new_empty(len(odds), 1), None
        for now, total in zip(alpha.split(sizes), totals.split(sizes), strict=True):
            if before is not None:
                now.mul_(before[: len(now)] @ moves)
            before = now.div_(torch.sum(now, 1, keepdim=True, out=total))
        context.saved = alpha, odds.div_(totals), moves, order, sizes
        return totals.log().view(-1, n_variants).sum(0) + peaks.sum((0, 2))

    @staticmethod
    def backward(context: Any, weights: Tensor) -> tuple[Tensor, Tensor, None]:
        alpha, odds, moves, order, sizes = context.saved
        beta, onward, backwards = torch.ones_like(alpha), torch.zeros_like(alpha), moves.T
        steps = list(zip(*(part.split(sizes) for part in (odds, beta, onward)), strict=True))
        for (odds_now, beta_now, _), (_, beta_before, reached) in pairwise(reversed(steps)):
            ahead = torch.mul(odds_now, beta_now, out=reached[: len(odds_now)])
            torch.mm(ahead, backwards, out=beta_before[: len(ahead)])
        weighted = alpha.view(len(order), len(weights), -1) * weights[:, None]
        marginals = torch.empty_like(weighted).index_copy_(
            0, order, weighted * beta.view_as(weighted)
        )
        return marginals, weighted.view_as(alpha).T @ onward, None


_log_partition: Callable[[Tensor, Tensor, Tensor], Tensor] = _LogPartition.apply


def imitation_loss(
    crf: CRF | None, scores: Tensor, taught: Tensor, taught_moves: Tensor, lengths: Tensor
) -> Tensor:
    """The cross-entropy from a teacher's distribution over paths, averaged over sentences.

    The teacher is a CRF with the emissions `taught` and the transitions `taught_moves`.
    """
    emissions, odds = taught.double()[:, None].requires_grad_(), taught_moves.double().exp()
    total = _log_partition(emissions, odds.requires_grad_(), lengths)
    marginals, by_odds = torch.autograd.grad(total.sum(), (emissions, odds))
    expected = (marginals[:, 0] * scores).sum()
    if crf is None:
        return (scores.logsumexp(-1).sum() - expected).to(scores.dtype) / len(lengths)
    expected = expected + (by_odds * odds.detach() * crf.transitions).sum()
    free = _log_partition(scores.double()[:, None], crf.moves(), lengths).sum()
    return (free - expected).to(scores.dtype) / len(lengths)
