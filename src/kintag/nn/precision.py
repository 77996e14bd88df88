"""Products in bfloat16, on hardware that has instructions for them."""

from contextlib import AbstractContextManager

import torch


def has_bfloat16(device: torch.device) -> bool:
    """Emulated, it is slower than float."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def in_bfloat16(device: torch.device, *, enabled: bool = True) -> AbstractContextManager[object]:
    """Weights, their gradients and normalisation stay in float."""
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled and has_bfloat16(device))
