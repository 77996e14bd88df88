"""The FLAT-ERP tagger: hashed embeddings, a convolution, and attention over the lattice."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from kintag.memory.encoded import KEY_HALF
from kintag.nn.attention import LatticeAttention
from kintag.nn.crf import CRF
from kintag.nn.keys import keys_of, projection
from kintag.nn.layers import rows_at
from kintag.nn.transformer import FineTuned
from kintag.settings import Positions, Unit
from kintag.text.tables import GRAM_ROWS, KIND_ROWS, TOKEN_ROWS, long_gram_places

_GRAM_WIDTH, _KIND_WIDTH = 32, 64
_N_GRAMS = {"character": 2, "word": 7}  # pairs of rows; see text.tables.gram_rows


@dataclass(frozen=True, kw_only=True)
class Architecture:
    unit: Unit
    n_tags: int
    n_layers: int = 1
    positions: Positions = "erp"
    width: int = 128
    hidden_width: int = 256
    n_heads: int = 4
    longest_gram: int = 2

    @property
    def n_grams(self) -> int:
        return _N_GRAMS[self.unit] + len(long_gram_places(self.longest_gram))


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


class Tables(nn.Module):
    """They start at zero, so a row that training never touched says nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Parameter(torch.zeros(TOKEN_ROWS, KEY_HALF))
        self.grams = nn.Parameter(torch.zeros(GRAM_ROWS, _GRAM_WIDTH))
        self.kinds = nn.Parameter(torch.zeros(KIND_ROWS, _KIND_WIDTH))


def _rows(table: Tensor, rows: Tensor) -> Tensor:
    """table[rows], with a much quicker gradient."""
    return table.index_select(0, rows.flatten()).view(*rows.shape, table.shape[1])


def _summed(table: Tensor, rows: Tensor) -> Tensor:
    """(..., k) rows to (..., width)."""
    if not torch.is_grad_enabled() or torch.compiler.is_exporting():  # bags export as a loop
        return _rows(table, rows).sum(-2)
    bags = nn.functional.embedding_bag(rows.flatten(0, -2), table, mode="sum", sparse=True)
    return bags.view(*rows.shape[:-1], -1)


class Layer(nn.Module):
    def __init__(self, shape: Architecture, *, words_ask: bool) -> None:
        super().__init__()
        width = shape.width
        self.attention_norm = nn.LayerNorm(width)
        self.attention = LatticeAttention(
            width, shape.n_heads, shape.positions, words_ask=words_ask
        )
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, shape.hidden_width),
            nn.ReLU(),
            nn.Linear(shape.hidden_width, width, bias=False),
        )
        self.dropout = Dropout(0.2)

    def forward(self, nodes: Tensor, heads: Tensor, lengths: Tensor, n_queries: int) -> Tensor:
        attended = self.attention(self.attention_norm(nodes), heads, lengths, n_queries)
        states = nodes[:, :n_queries] + self.dropout(attended)
        output: Tensor = states + self.dropout(self.feed_forward(states))
        return output


class LatticeTagger(nn.Module):
    """Gives `scores`, `vectors` and `keys` for each token, alone or over a transformer."""

    outputs = ("scores", "vectors", "keys")

    def __init__(
        self, shape: Architecture, *, crf: CRF | None = None, body: FineTuned | None = None
    ) -> None:
        super().__init__()
        self.shape = shape
        width, depth = shape.width, shape.n_layers
        self.tables = Tables()
        n_inputs = KEY_HALF + _KIND_WIDTH + shape.n_grams * _GRAM_WIDTH
        self.token_input = nn.Linear(n_inputs, width)
        self.word_input = nn.Linear(_GRAM_WIDTH + _KIND_WIDTH, width)
        self.local_norm = nn.LayerNorm(width)
        self.local = nn.Linear(3 * width, width)  # a convolution
        self.layers = nn.ModuleList(Layer(shape, words_ask=i < depth - 1) for i in range(depth))
        self.output_norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, shape.n_tags)
        self.input_dropout, self.dropout = Dropout(0.3), Dropout(0.2)
        self.context_key = projection(width)
        self.crf = crf
        self.body = body
        self.body_input = (
            None if body is None else nn.Linear(body.encoder.config.hidden_size, width)
        )

    def forward(
        self,
        forms: Tensor,  # (windows, tokens, 2): rows of the tables, like the next four
        grams: Tensor,  # (windows, tokens, pairs, 2)
        kinds: Tensor,  # (windows, tokens, any)
        word_forms: Tensor,  # (windows, words, 2)
        word_kinds: Tensor,  # (windows, words, 3)
        spans: Tensor,  # (2, windows, tokens + words): heads, and lengths that are 0 for padding
        around: Tensor,  # (windows, tokens, 3): each token and its neighbours, in the flat batch
        kept: Tensor,  # (outputs,): the tokens to answer for, likewise
        ids: Tensor | None = None,  # from here on, for a transformer: see TransformerTagger
        shapes: Tensor | None = None,
        firsts: Tensor | None = None,
        places: Tensor | None = None,  # (windows, tokens): each one's place among `firsts`
        mask: Tensor | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        tables, n_tokens = self.tables, forms.shape[1]
        # One spare row: a product with a single row would take a kernel that rounds differently.
        kept = torch.cat([kept, kept.new_zeros(1)])
        identities = _summed(tables.tokens, forms)
        parts = [identities, _summed(tables.kinds, kinds), _summed(tables.grams, grams).flatten(2)]
        states = self.token_input(self.input_dropout(torch.cat(parts, -1)))
        body_scores = None
        if self.body and self.body_input and firsts is not None and places is not None:
            body_scores, below = self.body(ids, shapes, torch.cat([firsts, firsts[:1]]), mask)
            states = states + _rows(self.body_input(self.dropout(below)), places)
            body_scores = _rows(body_scores, places.flatten()[kept])
        local = self.local(_rows(self.local_norm(states).flatten(0, 1), around).flatten(2))
        states = states + self.dropout(local.relu())

        parts = [_summed(tables.grams, word_forms), _summed(tables.kinds, word_kinds)]
        nodes = torch.cat([states, self.word_input(self.input_dropout(torch.cat(parts, -1)))], 1)
        for layer in self.layers:
            is_last = layer is self.layers[-1]
            nodes = layer(nodes, spans[0], spans[1], n_tokens if is_last else nodes.shape[1])

        vectors = self.output_norm(rows_at(nodes, kept))
        scores = self.head(self.dropout(vectors))
        if body_scores is not None:
            scores = scores + body_scores
        keys = keys_of(self.context_key(vectors), rows_at(identities, kept))
        return scores[:-1], vectors[:-1], keys[:-1]
