"""Keeping a team's copies of a network equal: the same start, and the same gradient each step."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from kintag.training.team import Team


def start_alike(parameters: Sequence[nn.Parameter], team: Team) -> None:
    """Give every process the leader's values. Machines may round a random start differently."""
    sizes = [(tuple(parameter.shape), parameter.requires_grad) for parameter in parameters]
    team.agree(sizes, "layers", "Give every machine the same encoder and version of kintag.")
    with team.adding() as add_up:
        for parameter in parameters:
            values = parameter.data.contiguous()
            add_up(values if team.leads else values.zero_())
            parameter.data.copy_(values)


def average(
    dense: Sequence[nn.Parameter], tables: Sequence[nn.Parameter], loss: float, team: Team
) -> float:
    """Replace the gradients by their mean over the team, and give the mean loss.

    Of a table, only the rows that some process has touched travel. A parameter that no process
    has used keeps no gradient, so the optimiser passes over it as it would in one process.
    """
    table_gradients = [table.grad for table in tables if table.grad is not None]
    device = (dense or tables)[0].device
    marks = [torch.tensor([own.grad is not None for own in dense], dtype=torch.bool, device=device)]
    marks += [gradient.abs().amax(1) > 0 for gradient in table_gradients]
    counts = torch.cat(marks).int()
    with team.adding() as add_up:
        add_up(counts)
        are_used, *are_touched = counts.split([len(own) for own in marks])
        rows = [own.nonzero()[:, 0] for own in are_touched]
        used = [own for own, n in zip(dense, are_used.tolist(), strict=True) if n]
        parts = [torch.zeros_like(own) if own.grad is None else own.grad for own in used]
        parts += [own.index_select(0, at) for own, at in zip(table_gradients, rows, strict=True)]
        flat = torch.cat([*(part.flatten() for part in parts), torch.tensor([loss], device=device)])
        add_up(flat)
    means = _shaped_like(parts, flat.div_(team.size)[:-1])
    for parameter, mean in zip(used, means, strict=False):
        parameter.grad = mean
    for gradient, at, mean in zip(table_gradients, rows, means[len(used) :], strict=True):
        gradient.index_copy_(0, at, mean)
    return flat[-1].item()


def _shaped_like(parts: Sequence[Tensor], flat: Tensor) -> list[Tensor]:
    pieces = flat.split([part.numel() for part in parts])
    return [piece.view(part.shape) for piece, part in zip(pieces, parts, strict=True)]
