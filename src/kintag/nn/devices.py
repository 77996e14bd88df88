"""Telling whether a device that the user named can be used."""

import torch

from kintag.errors import KintagError


def checked_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise KintagError(
            f'The device "{name}" is not available here. Try --device cpu.'
        ) from error
    return device
