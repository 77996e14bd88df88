from itertools import pairwise, product

import pytest
import torch

from kintag.nn.crf import CRF, softmax_loss
from kintag.text.tagset import TagSet

LENGTHS = torch.tensor([4, 1, 3])


def problem(seed):
    torch.manual_seed(seed)
    allowed = torch.rand(8, 5) < 0.5
    allowed[:, 0] = True
    return (3 * torch.randn(8, 5, dtype=torch.float64)).requires_grad_(), allowed


def by_enumeration(scores, allowed, transitions, legal):
    losses = []
    for own, mask in zip(
        scores.split(LENGTHS.tolist()), allowed.split(LENGTHS.tolist()), strict=True
    ):
        paths = [
            p for p in product(range(5), repeat=len(own)) if all(legal[m] for m in pairwise(p))
        ]
        totals = torch.stack(
            [
                own[range(len(own)), p].sum() + sum(transitions[m] for m in pairwise(p))
                for p in paths
            ]
        )
        kept = torch.tensor([bool(mask[range(len(own)), p].all()) for p in paths])
        losses.append(totals.logsumexp(0) - totals[kept].logsumexp(0))
    return torch.stack(losses).mean()


@pytest.mark.parametrize("seed", range(3))
def test_the_crf_loss_and_its_gradients_match_enumeration(seed):
    scores, allowed = problem(seed)
    crf = CRF(torch.from_numpy(TagSet(["X"], "ner", "word").legal_transitions())).double()
    torch.nn.init.normal_(crf.transitions)
    fast, slow = (
        crf(scores, allowed, LENGTHS),
        by_enumeration(scores, allowed, crf.transitions, crf.legal),
    )
    torch.testing.assert_close(fast, slow)
    inputs = (scores, crf.transitions)
    torch.testing.assert_close(torch.autograd.grad(fast, inputs), torch.autograd.grad(slow, inputs))


def test_the_softmax_loss_is_a_crf_without_transitions():
    scores, allowed = problem(0)
    expected = by_enumeration(
        scores, allowed, torch.zeros(5, 5), torch.ones(5, 5, dtype=torch.bool)
    )
    torch.testing.assert_close(softmax_loss(scores, allowed, LENGTHS), expected)
