from itertools import pairwise, product

import pytest
import torch

from kintag.nn.crf import CRF, imitation_loss, softmax_loss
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


@pytest.mark.parametrize("has_crf", [True, False])
def test_imitation_is_the_cross_entropy_over_all_paths(has_crf):
    torch.manual_seed(0)
    legal = torch.tensor([[1, 1, 0], [1, 0, 1], [1, 1, 1]], dtype=torch.bool)
    crf, lengths = CRF(legal), torch.tensor([3, 1, 2])
    torch.nn.init.normal_(crf.transitions)
    scores, taught = torch.randn(6, 3, requires_grad=True), torch.randn(6, 3)
    moves = torch.randn(3, 3).masked_fill(~legal, -torch.inf)

    def weights(emissions, transitions, paths):
        totals = [
            emissions[range(len(path)), path].sum() + transitions[path[:-1], path[1:]].sum()
            for path in paths
        ]
        return torch.stack(totals)

    expected = 0
    for own, theirs in zip(scores.split([3, 1, 2]), taught.split([3, 1, 2]), strict=True):
        paths = [list(path) for path in product(range(3), repeat=len(own))]
        paths = [path for path in paths if legal[path[:-1], path[1:]].all()]
        if has_crf:
            logs = weights(own, crf.transitions, paths).log_softmax(0)
        else:
            logs = weights(own.log_softmax(1), torch.zeros(3, 3), paths)
        expected -= (weights(theirs, moves, paths).softmax(0) * logs).sum() / 3
    loss = imitation_loss(crf if has_crf else None, scores, taught, moves, lengths)
    torch.testing.assert_close(loss, expected)
    inputs = [scores, crf.transitions] if has_crf else [scores]
    torch.testing.assert_close(*(torch.autograd.grad(own, inputs) for own in (loss, expected)))
