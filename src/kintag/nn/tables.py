"""The hashed embedding tables of the lattice and of the convolutional encoder."""

import torch
from torch import Tensor, nn

from kintag.memory.encoded import KEY_HALF
from kintag.settings import Unit
from kintag.text.tables import GRAM_ROWS, KIND_ROWS, TOKEN_ROWS, long_gram_places

GRAM_WIDTH = 32
_N_GRAMS = {"character": 2, "word": 7}  # see text.tables.gram_rows


def n_gram_pairs(unit: Unit, longest_gram: int) -> int:
    """The pairs of rows that a token has in the gram table."""
    return _N_GRAMS[unit] + len(long_gram_places(longest_gram))


class Tables(nn.Module):
    """They start at zero, so a row that training never touched says nothing."""

    def __init__(self, *, kind_width: int) -> None:
        super().__init__()
        self.tokens = nn.Parameter(torch.zeros(TOKEN_ROWS, KEY_HALF))
        self.grams = nn.Parameter(torch.zeros(GRAM_ROWS, GRAM_WIDTH))
        self.kinds = nn.Parameter(torch.zeros(KIND_ROWS, kind_width))


def rows_of(table: Tensor, rows: Tensor) -> Tensor:
    """table[rows], with a much quicker gradient."""
    return table.index_select(0, rows.flatten()).view(*rows.shape, table.shape[1])


def summed(table: Tensor, rows: Tensor) -> Tensor:
    """(..., k) rows to (..., width)."""
    if torch.compiler.is_exporting():  # bags export as a loop, and ONNX Runtime's sums are slow
        n_rows = rows.shape[-1]
        if isinstance(n_rows, int) and n_rows == 2:
            return rows_of(table, rows[..., 0]) + rows_of(table, rows[..., 1])
        terms = rows_of(table, rows.flatten(0, -2).T).flatten(1)
        return (terms.new_ones(1, n_rows) @ terms).view(*rows.shape[:-1], table.shape[1])
    if not torch.is_grad_enabled():
        return rows_of(table, rows).sum(-2)
    bags = nn.functional.embedding_bag(rows.flatten(0, -2), table, mode="sum", sparse=True)
    return bags.view(*rows.shape[:-1], -1)
