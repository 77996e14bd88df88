"""Differential privacy: sampled sentences, each one's gradient clipped, and noise on the sum."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor

from kintag.arrays import FloatArray, IntArray
from kintag.errors import KintagError, needs_extra
from kintag.federated.masking import add_keystream

# Of Rényi divergence. Those between whole numbers take far longer to work out.
_ORDERS = [1.5, 2.5, 3.5, *range(2, 64), 128, 256, 512]


@cache
def noise_for(epsilon: float, delta: float, *, rate: float, n_steps: int) -> float:
    """The deviation with which these steps spend `epsilon`, by Opacus' accountant."""
    with needs_extra("federated"):  # it takes seconds to import
        from opacus.accountants.utils import get_noise_multiplier

    try:
        with warnings.catch_warnings(action="ignore"):  # of orders that its search only passes
            noise: float = get_noise_multiplier(
                target_epsilon=epsilon,
                target_delta=delta,
                sample_rate=rate,
                steps=n_steps,
                accountant="rdp",
                alphas=_ORDERS,
            )
    except ValueError as error:
        raise KintagError("No amount of noise reaches that --epsilon. Raise it.") from error
    return noise


def uniform(key: bytes, n: int) -> FloatArray:
    """Numbers between 0 and 1 that nobody can predict without the key."""
    bits = np.zeros(n, dtype="<u8")
    add_keystream(key, bits)
    return ((bits >> 12) + 0.5) / 2**52


def normal(key: bytes, n: int) -> FloatArray:
    values: FloatArray = torch.special.ndtri(torch.from_numpy(uniform(key, n))).numpy()
    return values


def sample(key: bytes, n: int, rate: float) -> IntArray:
    """Each of `n` sentences is taken or left independently, as the accountant assumes."""
    return np.flatnonzero(uniform(key, n) < rate)


def clipped_sum(
    loss: Callable[[int], Tensor], sentences: IntArray, parameters: Sequence[Tensor]
) -> list[Tensor]:
    """The sum of the sentences' gradients, each cut to a length of at most one."""
    totals = [torch.zeros_like(parameter) for parameter in parameters]
    for sentence in sentences.tolist():
        gradients = torch.autograd.grad(loss(sentence), parameters)
        parts = [part.coalesce() if part.is_sparse else part for part in gradients]
        values = (part.values() if part.is_sparse else part for part in parts)
        length = float(torch.stack([value.norm() for value in values]).norm())
        for total, part in zip(totals, parts, strict=True):
            total.add_(part, alpha=1 / max(length, 1))
    return totals
