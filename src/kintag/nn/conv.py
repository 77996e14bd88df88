"""The quickest tagger: the lattice's embeddings under dilated convolutions, with no attention."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from kintag.memory.encoded import KEY_HALF
from kintag.nn.crf import CRF
from kintag.nn.dropout import Dropout
from kintag.nn.keys import keys_of, projection
from kintag.nn.tables import GRAM_WIDTH, Tables, n_gram_pairs, rows_of, summed
from kintag.settings import Unit

_KIND_WIDTH = 32


@dataclass(frozen=True, kw_only=True)
class ConvShape:
    unit: Unit
    n_tags: int
    n_layers: int
    width: int
    longest_gram: int = 2

    @property
    def n_grams(self) -> int:
        return n_gram_pairs(self.unit, self.longest_gram)


class ConvTagger(nn.Module):
    """Gives `scores`, `vectors` and `keys` for each token. Windows lie end to end, unpadded."""

    outputs = ("scores", "vectors", "keys")
    body = None

    def __init__(self, shape: ConvShape, *, crf: CRF | None = None) -> None:
        super().__init__()
        self.shape = shape
        width = shape.width
        self.tables = Tables(kind_width=_KIND_WIDTH)
        self.token_input = nn.Linear(KEY_HALF + _KIND_WIDTH + shape.n_grams * GRAM_WIDTH, width)
        self.norm = nn.LayerNorm(width)  # one before each layer would cost a sixth of the time
        self.layers = nn.ModuleList(nn.Linear(3 * width, width) for _ in range(shape.n_layers))
        self.head = nn.Linear(width, shape.n_tags)
        self.input_dropout, self.dropout = Dropout(0.2), Dropout(0.1)
        self.context_key = projection(width)
        self.crf = crf

    def forward(
        self,
        forms: Tensor,  # (tokens, 2): rows of the tables, like the next two
        grams: Tensor,  # (tokens, pairs, 2)
        kinds: Tensor,  # (tokens, any)
        around: Tensor,  # (layers, tokens, 3): each token and the two that it reads in a layer
        kept: Tensor,  # (outputs,): the tokens to answer for
    ) -> tuple[Tensor, Tensor, Tensor]:
        tables = self.tables
        # One spare row: a product with a single row would take a kernel that rounds differently.
        kept = torch.cat([kept, kept.new_zeros(1)])
        identities = summed(tables.tokens, forms)
        parts = [identities, summed(tables.kinds, kinds), summed(tables.grams, grams).flatten(1)]
        # (1, tokens, width): with two axes, a product would export as one that isn't quantized.
        states = self.token_input(self.input_dropout(torch.cat(parts, -1)[None]))
        for i, layer in enumerate(self.layers):
            near = states.index_select(1, around[i].flatten())
            local = layer(near.view(1, -1, layer.in_features))
            states = states + self.dropout(local.relu())
        vectors = self.norm(rows_of(states.flatten(0, 1), kept))
        keys = keys_of(self.context_key(vectors), rows_of(identities, kept))
        return self.head(self.dropout(vectors))[:-1], vectors[:-1], keys[:-1]
