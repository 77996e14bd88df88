"""The graph head of GNN-SL, as dense tensors: attention over input, neighbour and label nodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from kintag.memory.encoded import KEY_HALF
from kintag.memory.vote import K
from kintag.settings import GraphForm

INPUT, NEIGHBOUR, LABEL = NODE_TYPES = range(3)
_PAIRS = ((INPUT, INPUT), (INPUT, NEIGHBOUR), (NEIGHBOUR, NEIGHBOUR), (NEIGHBOUR, LABEL))
EDGE_TYPES = {ends: i for i, pair in enumerate(_PAIRS) for ends in (pair, pair[::-1])}
_NO_EDGE = -1e4
_FARTHEST = 4.0  # no two keys are this far apart
_LEAST_VOTE = 0.02
_DISTANCE_UNIT = 10.0


@dataclass(frozen=True, kw_only=True)
class GraphShape:
    n_tags: int
    vector_width: int
    form: GraphForm = "one-way"
    n_layers: int = 2
    width: int = 32
    n_heads: int = 8
    k: int = K
    window: int = 7
    has_labels: bool = True

    @property
    def stored_window(self) -> int:
        """The stored nodes that a neighbour brings along. One-way, they are all in its own."""
        return self.window if self.form == "two-way" else 1


class Edges(NamedTuple):
    """The edges from one type of node. An axis of size one is shared by all targets or heads."""

    sent: Tensor  # (groups, targets, sources, 2 * width), from GraphLayer.send
    bias: Tensor  # (groups, targets, sources, heads), very low where there is no edge


class GraphLayer(nn.Module):
    """Equations 5 to 9, with a residual connection and layer normalisation."""

    heads: Tensor

    def __init__(self, width: int, n_heads: int) -> None:
        super().__init__()

        def by_node() -> nn.Parameter:
            return nn.Parameter(torch.randn(len(NODE_TYPES), width, width) / width**0.5)

        def by_edge() -> nn.Parameter:
            return nn.Parameter(torch.eye(width).repeat(len(_PAIRS), 1, 1))

        self.query, self.key, self.value, self.output = (by_node() for _ in range(4))
        self.edge_key, self.edge_value = by_edge(), by_edge()
        self.prior = nn.Parameter(torch.ones(len(NODE_TYPES), len(NODE_TYPES), n_heads))  # μ
        self.join = nn.Parameter(torch.eye(width))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in NODE_TYPES)
        # (width, heads): which head each unit is in. Heads are too narrow for batched products.
        self.register_buffer("heads", torch.eye(n_heads).repeat_interleave(width // n_heads, 0))

    def send(self, source: int, target: int, states: Tensor) -> Tensor:
        """(..., width) to (..., 2 * width): keys, and then messages."""
        edge, (width, n_heads) = EDGE_TYPES[source, target], self.heads.shape
        scale = (self.heads * self.prior[source, target]).sum(1) / (width // n_heads) ** 0.5
        keys = self.key[source] @ self.edge_key[edge] * scale
        return states @ torch.cat([keys, self.value[source] @ self.edge_value[edge]], 1)

    def receive(self, target: int, states: Tensor, edges: Sequence[Edges]) -> tuple[Tensor, Tensor]:
        """The new (groups, targets, width) states, and one softmax over all edges into each."""
        queries = (states @ self.query[target]).unsqueeze(2)
        halves = [part.sent.chunk(2, -1) for part in edges]
        scores = [
            (keys * queries) @ self.heads + part.bias
            for (keys, _), part in zip(halves, edges, strict=True)
        ]
        attention = torch.cat(scores, 2).softmax(2)  # (groups, targets, sources, heads)
        parts = attention.split([own.shape[2] for own in scores], 2)
        gathered = [
            ((weights @ self.heads.T) * messages).sum(2)
            for weights, (_, messages) in zip(parts, halves, strict=True)
        ]
        update = sum(gathered[1:], gathered[0]) @ (self.join @ self.output[target])
        return self.norms[target](states + update), attention


def _absent(missing: Tensor) -> Tensor:
    return missing.unsqueeze(-1).float() * _NO_EDGE


class GraphHead(nn.Module):
    """Gives a shift of the tag scores for each token that asks for its neighbours."""

    outputs = ("shifts", "attention")

    def __init__(self, shape: GraphShape) -> None:
        super().__init__()
        self.shape, width = shape, shape.width
        self.key_input = nn.Linear(2 * KEY_HALF, width)
        nn.init.normal_(self.key_input.weight, std=0.5)  # a key's units are small
        self.vector_input = nn.Linear(shape.vector_width + shape.n_tags, width, bias=False)
        self.labels = nn.Embedding(shape.n_tags, width)
        self.places = nn.Parameter(torch.randn(shape.window, width) * 0.3)
        self.layers = nn.ModuleList(GraphLayer(width, shape.n_heads) for _ in range(shape.n_layers))
        # Each head also weighs a neighbour by how near the search found it.
        self.nearness = nn.Parameter(torch.linspace(0.2, 1.5, shape.n_heads))
        self.output = nn.Sequential(
            nn.Linear(width, 4 * width), nn.ReLU(), last := nn.Linear(4 * width, shape.n_tags)
        )
        self.trust = nn.Linear(width, shape.n_heads)
        for parameter in (*last.parameters(), *self.trust.parameters()):
            nn.init.zeros_(parameter)

    def stored(self, states: Tensor, tags: Tensor) -> Tensor:
        """One-way, what is kept of a token: its state after all layers but the last.

        `states` are (tokens, window, width), and `tags` are -1 beyond a token's example.
        """
        labels, states = self.labels(tags.clamp(min=0)), states + self.places
        for depth in range(self.shape.n_layers - 1):
            states, labels = self._windows(depth, states, labels, tags < 0, None)
        return states[:, 0]

    def forward(
        self,
        scores: Tensor,  # (tokens, tags), like the next two from the encoder
        vectors: Tensor,
        keys: Tensor,
        askers: Tensor,  # (askers,) tokens
        sentences: Tensor,  # (askers, length): the tokens of each one's window, then -1
        distances: Tensor,  # (askers, k), infinite for a missing neighbour
        nodes: Tensor,  # (askers, k, stored window, width)
        tags: Tensor,  # (askers, k, stored window), -1 beyond a neighbour's example
    ) -> tuple[Tensor, Tensor]:
        """The (askers, tags) shifts, and the last layer's (askers, k) attention to neighbours."""
        shape, is_missing = self.shape, distances > _FARTHEST
        distances = distances.clamp(max=_FARTHEST)
        nearness = (distances[:, :1] - distances).unsqueeze(-1) * (_DISTANCE_UNIT * self.nearness)
        to_inputs = _absent(sentences < 0), nearness + _absent(is_missing)
        inputs = self.key_input(keys)
        inputs = inputs + self.vector_input(torch.cat([vectors, scores.softmax(-1)], 1))
        centre_tags = tags[:, :, shape.stored_window // 2]
        if shape.form == "one-way":
            asked, attention = self._inputs(
                -1, inputs, askers, sentences, nodes[:, :, 0], to_inputs
            )
        else:
            states, tags = nodes.flatten(0, 1) + self.places, tags.flatten(0, 1)
            labels = self.labels(tags.clamp(min=0))
            for depth in range(shape.n_layers):
                centres = states[:, states.shape[1] // 2].view(*distances.shape, -1)
                asked, attention = self._inputs(
                    depth, inputs, askers, sentences, centres, to_inputs
                )
                if depth < shape.n_layers - 1:
                    states, labels = self._windows(depth, states, labels, tags < 0, inputs[askers])
                    inputs = inputs.index_put((askers,), asked)
        heard = attention[:, 0, -shape.k :] * ~is_missing.unsqueeze(-1)  # (askers, k, heads)
        shifts = self.output(asked)
        if shape.has_labels:
            # Each head's attention is also a vote. That needs no learning, unlike a label's path.
            tag_numbers = torch.arange(shape.n_tags, device=tags.device)
            ballots = (centre_tags.unsqueeze(1) == tag_numbers.unsqueeze(1)).float()
            votes = ballots @ (heard / heard.sum(1, keepdim=True).clamp(min=1e-30))
            shifts = shifts + ((votes + _LEAST_VOTE).log() * self.trust(asked).unsqueeze(1)).sum(-1)
        shares = heard.sum(-1)
        return shifts, shares / shares.sum(1, keepdim=True).clamp(min=1e-30)

    def _layer(self, depth: int) -> GraphLayer:
        layer = self.layers[depth]
        assert isinstance(layer, GraphLayer)
        return layer

    def _inputs(
        self,
        depth: int,
        inputs: Tensor,
        askers: Tensor,
        sentences: Tensor,
        centres: Tensor,
        biases: tuple[Tensor, Tensor],
    ) -> tuple[Tensor, Tensor]:
        """An asker hears its sentence, and the centres of its neighbours' windows."""
        layer = self._layer(depth)
        own = nn.functional.embedding(sentences.clamp(min=0), layer.send(INPUT, INPUT, inputs))
        sent = own, layer.send(NEIGHBOUR, INPUT, centres)
        edges = [Edges(s[:, None], bias[:, None]) for s, bias in zip(sent, biases, strict=True)]
        states, attention = layer.receive(INPUT, inputs.index_select(0, askers)[:, None], edges)
        return states[:, 0], attention

    def _windows(
        self, depth: int, states: Tensor, labels: Tensor, is_beyond: Tensor, askers: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """A neighbour hears its window and its label, and a centre its asker too.

        Nodes that can no longer reach an input are left as they are, or out.
        """
        shape, layer = self.shape, self._layer(depth)
        n_left, centre = shape.n_layers - 1 - depth, shape.window // 2
        targets = slice(None) if n_left > 1 else slice(centre, centre + 1)
        always = states.new_zeros(1, 1, 1, 1)
        edges = [
            Edges(layer.send(NEIGHBOUR, NEIGHBOUR, states)[:, None], _absent(is_beyond)[:, None])
        ]
        if shape.has_labels:
            edges.append(
                Edges(layer.send(LABEL, NEIGHBOUR, labels[:, targets])[:, :, None], always)
            )
        if askers is not None:
            sent = layer.send(INPUT, NEIGHBOUR, askers)[:, None].expand(-1, shape.k, -1)
            is_aside = torch.arange(shape.window, device=states.device)[targets] != centre
            edges.append(Edges(sent.flatten(0, 1)[:, None, None], _absent(is_aside)[None, :, None]))
        if shape.has_labels and n_left > 1:
            heard = Edges(layer.send(NEIGHBOUR, LABEL, states)[:, :, None], always)
            labels = layer.receive(LABEL, labels, [heard])[0]
        return layer.receive(NEIGHBOUR, states[:, targets], edges)[0], labels
