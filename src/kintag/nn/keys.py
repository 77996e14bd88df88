"""A token's key for the memory: half its context, and half the token itself.

A trained top layer says little but the class, so the context alone would not do.
"""

import torch
from torch import Tensor, nn

from kintag.memory.encoded import KEY_HALF


def keys_of(context: Tensor, identity: Tensor) -> Tensor:
    return torch.cat([nn.functional.normalize(half, dim=-1) for half in (context, identity)], -1)


def projection(width: int) -> nn.Linear:
    """A fixed random projection: it roughly keeps distances, and needs no data to fit."""
    linear = nn.Linear(width, KEY_HALF, bias=False).requires_grad_(False)
    nn.init.orthogonal_(linear.weight, generator=torch.Generator().manual_seed(0))
    return linear
