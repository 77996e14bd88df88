"""Products in bfloat16, on hardware that has instructions for them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

# All but cuDNN's, which makes a plan for each new shape, and nearly every batch has one.
_ATTENTIONS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


@cache
def has_bfloat16(device: torch.device) -> bool:
    """Emulated, it is slower than float."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def in_bfloat16(device: torch.device) -> Iterator[None]:
    """Weights, their gradients and normalisation stay in float."""
    with ExitStack() as stack:
        if has_bfloat16(device):
            stack.enter_context(torch.autocast(device.type, torch.bfloat16))
            if device.type == "cuda":
                stack.enter_context(sdpa_kernel(_ATTENTIONS))
        yield


def round_for_tagging(encoder: Any, device: torch.device) -> None:
    """Make a Hugging Face model's products bfloat16 for good. A classifier on top stays in float.

    Its scores would otherwise tie, which the vote takes for one label.
    """
    if not has_bfloat16(device):
        return
    layers = encoder.base_model
    for module in layers.modules():
        if isinstance(module, nn.Linear):
            module.bfloat16()  # or autocast would round the weights again for every batch
    forward = layers.forward

    def rounded(*args: Any, **kwargs: Any) -> Any:
        with in_bfloat16(device):
            output = forward(*args, **kwargs)
        output.last_hidden_state = output.last_hidden_state.float()
        return output

    layers.forward = rounded
