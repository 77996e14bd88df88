"""The one training step, in three parts that can each be called from outside."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from kintag.errors import KintagError
from kintag.training.averaging import average, start_alike
from kintag.training.team import ALONE, Team

Batch = TypeVar("Batch")
_WARM_UP = 0.08  # share of the steps


class DivergedError(KintagError):
    """A loss or a gradient that is not finite."""


@dataclass(frozen=True)
class Group:
    """Parameters that share an optimiser."""

    parameters: Sequence[nn.Parameter]
    learning_rate: float
    decay: float = 0.01
    largest_gradient: float | None = 1.0  # by the norm over the whole group
    # Embedding tables may have sparse gradients, and decay towards their starting values.
    are_tables: bool = False
    betas: tuple[float, float] = (0.9, 0.999)
    momentum: float | None = None  # for Nesterov's method at a steady rate, instead of AdamW


class Trainer(Generic[Batch]):
    """Batches, dropout and the learning rate all follow from the seed and the step.

    In a team, each process has its own part of a batch, and all take the same step.
    """

    def __init__(
        self,
        module: nn.Module,
        groups: Mapping[str, Group],
        batches: Callable[[int], Batch],
        *,
        n_steps: int,
        seed: int,
        team: Team = ALONE,
    ) -> None:
        self.module = module
        self.groups = {name: group for name, group in groups.items() if group.parameters}
        self.batch = batches  # step -> batch
        self.n_steps = n_steps
        self.step = 0
        self.team = team
        self._seed = seed
        if team.size > 1:
            every = [*module.parameters(), *self._trained(False), *self._trained(True)]
            start_alike(list(dict.fromkeys(every)), team)
        self._optimisers = {name: _optimiser(group) for name, group in self.groups.items()}
        self._anchors = {
            f"{name}/{i}": parameter.data.clone()
            for name, group in self.groups.items()
            for i, parameter in enumerate(group.parameters)
            if group.are_tables and parameter.any()
        }

    def gradients(self, *objectives: Callable[[], Tensor]) -> float:
        """Leave the gradient of the objectives' sum on the parameters, and return its value.

        In a team, both are the mean over the processes.
        """
        self.module.train()
        seeds = np.random.SeedSequence([self._seed, self.step, self.team.rank])
        torch.manual_seed(int(seeds.generate_state(1)[0]))
        for group in self.groups.values():
            for parameter in group.parameters:
                if not group.are_tables:
                    parameter.grad = None
                elif parameter.grad is None:  # sparse gradients are added into this
                    parameter.grad = torch.zeros_like(parameter)
                else:
                    parameter.grad.zero_()
        total = 0.0
        for objective in objectives:
            loss = objective()
            if not loss.isfinite():
                raise DivergedError("Training diverged. Try a lower --learning-rate.")
            loss.backward()
            total += loss.item()
        if self.team.size > 1:
            return average(self._trained(False), self._trained(True), total, self.team)
        return total

    def _trained(self, are_tables: bool) -> list[nn.Parameter]:
        groups = (group for group in self.groups.values() if group.are_tables == are_tables)
        return [parameter for group in groups for parameter in group.parameters]

    def apply(self) -> None:
        """Move each group along the gradient that its parameters hold, and end the step."""
        warm_up = max(_WARM_UP * self.n_steps, 1)
        rising, falling = (self.step + 1) / warm_up, (self.n_steps - self.step) / self.n_steps
        scale = min(rising, falling / (1 - _WARM_UP), 1)
        for name, optimiser in self._optimisers.items():
            group = self.groups[name]
            if group.largest_gradient is not None:
                nn.utils.clip_grad_norm_(group.parameters, group.largest_gradient)
            rate = group.learning_rate * (scale if group.momentum is None else 1)
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
            for i, parameter in enumerate(group.parameters):
                if (anchor := self._anchors.get(f"{name}/{i}")) is not None:
                    parameter.data.add_(anchor, alpha=rate * group.decay)
        self.step += 1

    def weights(self) -> dict[str, Tensor]:
        """The trained parameters' storage, by group and position."""
        return {
            f"{name}/{i}": parameter.data
            for name, group in self.groups.items()
            for i, parameter in enumerate(group.parameters)
        }

    def moments(self) -> dict[str, Tensor]:
        """The optimisers' state."""
        return {
            f"{name}/{i}/{key}": value
            for name, optimiser in self._optimisers.items()
            for i, state in optimiser.state_dict()["state"].items()
            for key, value in state.items()
        }

    def anchors(self) -> dict[str, Tensor]:
        return self._anchors

    def load_anchors(self, anchors: Mapping[str, Tensor]) -> None:
        weights = self.weights()
        self._anchors = {name: anchor.to(weights[name].device) for name, anchor in anchors.items()}

    def load_weights(self, weights: Mapping[str, Tensor]) -> None:
        for name, storage in self.weights().items():
            storage.copy_(weights[name])

    def load_moments(self, moments: Mapping[str, Tensor]) -> None:
        states: dict[str, dict[str, Any]] = {
            name: own.state_dict() | {"state": {}} for name, own in self._optimisers.items()
        }
        for path, value in moments.items():
            name, i, key = path.split("/")
            states[name]["state"].setdefault(int(i), {})[key] = value
        for name, optimiser in self._optimisers.items():
            optimiser.load_state_dict(states[name])


def _optimiser(group: Group) -> torch.optim.Optimizer:
    if group.momentum is not None:
        return torch.optim.SGD(group.parameters, momentum=group.momentum, nesterov=True)
    return torch.optim.AdamW(
        group.parameters, betas=group.betas, weight_decay=group.decay, fused=True
    )
