"""Transformer taggers: one with a new head to train, one that wraps a finished classifier."""

from contextlib import ExitStack
from typing import Any, Self

import torch
from torch import Tensor, nn

from kintag.nn.crf import CRF
from kintag.nn.keys import keys_of, projection
from kintag.nn.layers import FrozenCache, added_to_input, layer_stack, narrowed, rows_at
from kintag.nn.precision import in_bfloat16
from kintag.text.forms import N_SHAPES

_HEAD_WIDTH = 256


class FineTuned(nn.Module):
    """An encoder whose top layers are trained, under the MLP head of GNN-SL."""

    def __init__(self, encoder: Any, *, n_tags: int, n_frozen: int) -> None:
        super().__init__()
        width = encoder.config.hidden_size
        self.encoder = encoder
        self.n_frozen = n_frozen
        self.cache: FrozenCache | None = None
        # A shape for first subwords, one for later ones, and none for special tokens.
        self.shapes = nn.Embedding(2 * N_SHAPES + 1, width)
        nn.init.zeros_(self.shapes.weight)
        self.head = nn.Sequential(
            nn.Dropout(0.1),
            nn.Linear(width, _HEAD_WIDTH),
            nn.GELU(),
            nn.Linear(_HEAD_WIDTH, n_tags),
        )
        self._layers = layer_stack(encoder)
        encoder.requires_grad_(not self._layers)
        encoder.get_input_embeddings().requires_grad_(False)
        for layer in self._layers[n_frozen:]:
            layer.requires_grad_(True)

    def train(self, mode: bool = True) -> Self:
        """Dropout acts only in trained layers, so cached and fresh lower layers agree."""
        super().train(mode)
        if self.n_frozen:
            self.encoder.eval()
            for layer in self._layers[self.n_frozen :]:
                layer.train(mode)
        return self

    def start_cache(self) -> FrozenCache:
        self.cache = FrozenCache(self.encoder, self._layers[: self.n_frozen])
        return self.cache

    def forward(
        self, ids: Tensor, shapes: Tensor, rows: Tensor, mask: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        trained = self._layers[self.n_frozen :]
        with ExitStack() as stack:
            if self.cache is not None:
                stack.enter_context(self.cache.standing_in(ids, mask))
            if trained:
                stack.enter_context(added_to_input(trained[0], self.shapes(shapes)))
            if self.training:
                stack.enter_context(in_bfloat16(ids.device))
            pick = stack.enter_context(narrowed(self.encoder, trained, rows))
            states = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
            vectors = pick(states).float()
        if not trained:
            vectors = vectors + rows_at(self.shapes(shapes), rows)
        return self.head(vectors), vectors


class Imported(nn.Module):
    """A token classifier whose own labels are mapped onto BIOES tags."""

    offsets: Tensor

    def __init__(self, classifier: Any, *, offsets: Tensor) -> None:
        """`offsets` is (tags, own labels): 0 where a label stands for a tag, else very low."""
        super().__init__()
        self.encoder = classifier
        self.register_buffer("offsets", offsets)

    def forward(
        self, ids: Tensor, shapes: Tensor, rows: Tensor, mask: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        with narrowed(self.encoder, layer_stack(self.encoder), rows) as pick:
            output = self.encoder(input_ids=ids, attention_mask=mask, output_hidden_states=True)
        scores = (pick(output.logits)[:, None] + self.offsets).amax(-1)
        return scores, pick(output.hidden_states[-1]).float()


class TransformerTagger(nn.Module):
    """Gives `scores`, `vectors` and `keys` for each token, read at its first subword."""

    outputs = ("scores", "vectors", "keys")

    def __init__(self, body: FineTuned | Imported, *, crf: CRF | None = None) -> None:
        super().__init__()
        self.body = body
        self.crf = crf
        table = body.encoder.get_input_embeddings().weight
        self.context_key = projection(body.encoder.config.hidden_size)
        self.word_key = projection(table.shape[1])

    def forward(
        self,
        ids: Tensor,  # (windows, length)
        shapes: Tensor,  # (windows, length)
        owners: Tensor,  # (windows, length): equal for the subwords of one token
        firsts: Tensor,  # (tokens,): where each token begins in the flattened batch
        mask: Tensor | None = None,  # (windows, length), if any window is padded
    ) -> tuple[Tensor, Tensor, Tensor]:
        # One spare row: a product with a single row would take a kernel that rounds differently.
        rows = torch.cat([firsts, firsts.new_zeros(1)])
        scores, vectors = self.body(ids, shapes, rows, mask)
        subwords = self.word_key(self.body.encoder.get_input_embeddings()(ids))
        words = (owners[:, :, None] == owners[:, None, :]).to(subwords.dtype) @ subwords
        keys = keys_of(self.context_key(vectors), rows_at(words, rows))
        return scores[:-1], vectors[:-1], keys[:-1]
