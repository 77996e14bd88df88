"""The defaults. They depend on the encoder's size and the corpus's, never the clock."""

from typing import Any

import torch

from kintag.errors import KintagError
from kintag.nn.devices import checked_device
from kintag.runtime.network import available_cores
from kintag.settings import Settings
from kintag.training.encoders import CHINESE
from kintag.training.team import ALONE, Team

_CPU_LAYERS = {CHINESE: 6}  # half the cost, and no worse at segmenting
_CPU_PARAMETERS = 22e6  # trained at most: all of a small encoder, three layers of a base one
_SUBWORDS_SEEN = 800_000  # over a whole run
_FEWEST_STEPS = 200
_LATTICE_TOKENS_SEEN, _FEWEST_LATTICE_STEPS = 4_000_000, 400
_VARIED_HASHED, _VARIED = 10, 2  # tokens of variations for each labelled one
_MOST_LESSON_TOKENS, _MOST_LESSON_SCORES = 1_000_000, 1 << 28


def device_of(settings: Settings, team: Team = ALONE) -> torch.device:
    """In a team, each of a machine's processes takes a GPU of its own."""
    name = settings.device or ("cuda" if torch.cuda.is_available() else "cpu")
    if team.local_size > 1 and name.startswith("cuda"):
        n_gpus = torch.cuda.device_count()
        if name != "cuda" or n_gpus < team.local_size:
            raise KintagError(
                f"{team.local_size} processes need a GPU each, and this machine has {n_gpus}. "
                "Pass --device cuda with no more processes than that, or --device cpu."
            )
        name = f"cuda:{team.local_rank}"
    device = checked_device(name)
    if team.size > 1 and device.type == "cuda" and device.index is not None:
        torch.cuda.set_device(device)  # NCCL would otherwise take memory on the first GPU
    return device


def threads_of(settings: Settings, team: Team) -> int | None:
    """torchrun would leave each process one thread, however many cores there are."""
    return settings.threads or (
        max(available_cores() // team.local_size, 1) if team.size > 1 else None
    )


def depth_of(name: str, settings: Settings, config: Any, device: torch.device) -> int:
    depth: int = config.num_hidden_layers
    default = _CPU_LAYERS.get(name, depth) if device.type == "cpu" else depth
    return min(settings.layers or default, depth)


def n_trained_layers(
    settings: Settings, layers: list[torch.nn.Module], device: torch.device
) -> int:
    if settings.trained_layers is not None:
        return min(settings.trained_layers, len(layers))
    if device.type != "cpu" or not layers:
        return len(layers)
    size = sum(parameter.numel() for parameter in layers[-1].parameters())
    return min(max(int(_CPU_PARAMETERS / size), 2), len(layers))


def learning_rate(n_parameters: int) -> float:
    """2e-4 for 21 million trained parameters, 5e-5 for a whole base encoder."""
    return min(max(4200 / max(n_parameters, 1), 2e-5), 2e-3)


def n_epochs(n_subwords: int, steps_an_epoch: int) -> int:
    """Two to eight, and more only where the corpus is too small to give enough steps."""
    epochs = min(max(round(_SUBWORDS_SEEN / n_subwords), 2), 8)
    return _enough(epochs, _FEWEST_STEPS, steps_an_epoch)


def n_lattice_epochs(n_tokens: int, steps_an_epoch: int) -> int:
    """Five to twenty, and more only where the corpus is too small to give enough steps."""
    epochs = min(max(round(_LATTICE_TOKENS_SEEN / n_tokens), 5), 20)
    return _enough(epochs, _FEWEST_LATTICE_STEPS, steps_an_epoch)


def n_lesson_tokens(n_labelled: int, n_raw: int, *, n_tags: int, is_hashed: bool) -> int:
    """All of the raw text and then variations, as far as the teacher's time and memory allow."""
    n_varied = (_VARIED_HASHED if is_hashed else _VARIED) * n_labelled
    return min(n_raw + n_varied, _MOST_LESSON_TOKENS, _MOST_LESSON_SCORES // n_tags)


def n_student_epochs(n_positions: int, steps_an_epoch: int, *, is_hashed: bool) -> int:
    if is_hashed:
        return n_lattice_epochs(n_positions // 2, steps_an_epoch)
    return _enough(round(_SUBWORDS_SEEN / n_positions), _FEWEST_STEPS, steps_an_epoch)


def _enough(epochs: int, fewest_steps: int, steps_an_epoch: int) -> int:
    return max(epochs, min(-(-fewest_steps // steps_an_epoch), 60))
