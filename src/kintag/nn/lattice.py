"""The FLAT-ERP tagger: hashed embeddings, a convolution, and attention over the lattice."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from kintag.memory.encoded import KEY_HALF
from kintag.nn.attention import LatticeAttention
from kintag.nn.crf import CRF
from kintag.nn.dropout import Dropout
from kintag.nn.keys import keys_of, projection
from kintag.nn.layers import rows_at
from kintag.nn.tables import GRAM_WIDTH, Tables, n_gram_pairs, rows_of, summed
from kintag.nn.transformer import FineTuned
from kintag.settings import Positions, Unit

_KIND_WIDTH = 64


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
        return n_gram_pairs(self.unit, self.longest_gram)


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
        self.tables = Tables(kind_width=_KIND_WIDTH)
        n_inputs = KEY_HALF + _KIND_WIDTH + shape.n_grams * GRAM_WIDTH
        self.token_input = nn.Linear(n_inputs, width)
        self.word_input = nn.Linear(GRAM_WIDTH + _KIND_WIDTH, width)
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
        identities = summed(tables.tokens, forms)
        parts = [identities, summed(tables.kinds, kinds), summed(tables.grams, grams).flatten(2)]
        states = self.token_input(self.input_dropout(torch.cat(parts, -1)))
        body_scores = None
        if self.body and self.body_input and firsts is not None and places is not None:
            body_scores, below = self.body(ids, shapes, torch.cat([firsts, firsts[:1]]), mask)
            states = states + rows_of(self.body_input(self.dropout(below)), places)
            body_scores = rows_of(body_scores, places.flatten()[kept])
        local = self.local(rows_of(self.local_norm(states).flatten(0, 1), around).flatten(2))
        states = states + self.dropout(local.relu())

        parts = [summed(tables.grams, word_forms), summed(tables.kinds, word_kinds)]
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
