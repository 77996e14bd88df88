"""Attention over a flat lattice with relative positions: equation 6, as a table and a gather."""

import torch
from torch import Tensor, nn

from kintag.nn.relations import Relations
from kintag.settings import Positions

_IGNORED = -1e4


class LatticeAttention(nn.Module):
    def __init__(self, width: int, n_heads: int, positions: Positions, *, words_ask: bool) -> None:
        super().__init__()
        self.n_heads = n_heads
        self.relations = Relations(width, positions, words_ask=words_ask)
        self.query = nn.Linear(width, width, bias=False)
        self.key = nn.Linear(width, width, bias=False)
        self.value = nn.Linear(width, width, bias=False)
        self.position_key = nn.Linear(width, width, bias=False)
        self.output = nn.Linear(width, width, bias=False)
        self.content_bias = nn.Parameter(torch.zeros(n_heads, 1, width // n_heads))  # u
        self.position_bias = nn.Parameter(torch.randn(n_heads, 1, width // n_heads) / 2)  # v

    def forward(self, nodes: Tensor, heads: Tensor, lengths: Tensor, n_queries: int) -> Tensor:
        """`nodes` are (windows, nodes, width). Returns the same for the first `n_queries` of them.

        A node of length zero is padding.
        """
        # Only the queries are scaled: u and v learn sooner at their own size.
        queries = (
            self.by_head(self.query(nodes[:, :n_queries])) * self.content_bias.shape[-1] ** -0.5
        )
        keys, values = self.by_head(self.key(nodes)), self.by_head(self.value(nodes))
        content = (queries + self.content_bias) @ keys.transpose(-1, -2)
        position = self.position_scores(queries + self.position_bias, heads, lengths)
        ignored = ((lengths == 0).to(nodes.dtype) * _IGNORED)[:, None, None, :]
        mixed = (content + position + ignored).softmax(-1) @ values  # (windows, heads, queries, _)
        output: Tensor = self.output(mixed.transpose(1, 2).flatten(2))
        return output

    def by_head(self, states: Tensor) -> Tensor:
        """(..., items, width) to (..., heads, items, head width)."""
        return torch.unflatten(states, -1, (self.n_heads, -1)).transpose(-2, -3)

    def position_scores(self, queries: Tensor, heads: Tensor, lengths: Tensor) -> Tensor:
        """(windows, heads, queries, nodes), without a vector for each pair ever being made."""
        table = self.by_head(self.position_key(self.relations.table()))  # (heads, rows, _)
        rows = self.relations.rows(heads, lengths, queries.shape[2])
        every = queries @ table.transpose(-1, -2)  # (windows, heads, queries, rows)
        return every.gather(-1, rows[:, None].expand(-1, self.n_heads, -1, -1))
