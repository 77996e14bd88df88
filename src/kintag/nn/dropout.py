"""Dropout for narrow networks."""

import torch
from torch import Tensor, nn


class Dropout(nn.Module):
    """Draws a byte for each unit, which on a CPU is several times faster than nn.Dropout."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self._cut = round(256 * rate)

    def forward(self, states: Tensor) -> Tensor:
        if not self.training:
            return states
        bits = states.new_empty(states.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
        kept = bits.view(torch.uint8)[: states.numel()].view(states.shape) >= self._cut
        return states * kept.view(torch.uint8).to(states.dtype).mul_(256 / (256 - self._cut))
