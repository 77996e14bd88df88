"""Losses over sets of allowed tags: a token's own softmax, or a linear-chain CRF."""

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

    def forward(self, scores: Tensor, allowed: Tensor, lengths: Tensor) -> Tensor:
        """-log P(the path keeps to allowed tags), averaged over sentences. Shapes as above."""
        both = torch.stack([scores, scores.masked_fill(~allowed, -torch.inf)], dim=1)
        padded = nn.utils.rnn.pad_sequence(list(both.split(lengths.tolist())))
        free, kept = self._log_partition(padded.double(), lengths).unbind(-1)
        return (free - kept).mean().to(scores.dtype)

    def _log_partition(self, scores: Tensor, lengths: Tensor) -> Tensor:
        """The forward algorithm on rescaled probabilities: one small matrix product a step."""
        peaks = scores.detach().amax(-1, keepdim=True)  # (steps, sentences, 2, 1)
        moves = self.transitions.double().exp() * self.legal
        alpha = None
        totals = []
        for emission in (scores - peaks).exp():  # (sentences, 2, tags)
            alpha = emission if alpha is None else (alpha @ moves) * emission
            totals.append(alpha.sum(-1, keepdim=True))
            alpha = alpha / totals[-1]
        steps = (torch.stack(totals).log() + peaks).squeeze(-1)  # (steps, sentences, 2)
        inside = torch.arange(len(scores), device=scores.device)[:, None] < lengths
        return (steps * inside[..., None]).sum(0)
