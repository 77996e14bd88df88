"""The dense graph against a list of its edges."""

from collections import defaultdict
from itertools import product

import numpy as np
import pytest
import torch

from kintag.nn.graph import EDGE_TYPES, INPUT, LABEL, NEIGHBOUR, GraphHead, GraphShape
from kintag.runtime.network import OnnxNetwork
from kintag.training.export import head_to_onnx

K, WINDOW, WIDTH, N_HEADS, N_TAGS = 3, 5, 8, 2, 4


def head_of(form, n_layers, **changes):
    torch.manual_seed(0)
    sizes = {"width": WIDTH, "n_heads": N_HEADS, "k": K, "window": WINDOW}
    shape = GraphShape(
        n_tags=N_TAGS, vector_width=6, form=form, n_layers=n_layers, **sizes | changes
    )
    head = GraphHead(shape)
    for parameter in head.parameters():
        parameter.data += 0.3 * torch.randn_like(parameter)
    return head


def inputs_of(askers):
    """Two sentences, of three tokens and two."""
    torch.manual_seed(1)
    n = len(askers)
    tags = torch.randint(N_TAGS, (n, K, WINDOW))
    tags[0, 0, :2] = tags[1, 1, -1] = -1
    distances = torch.rand(n, K).sort().values
    distances[1, -1] = torch.inf
    return {
        "scores": torch.randn(5, N_TAGS),
        "vectors": torch.randn(5, 6),
        "keys": torch.randn(5, 128) / 8,
        "askers": torch.tensor(askers),
        "sentences": torch.tensor([[0, 1, 2] if a < 3 else [3, 4, -1] for a in askers]),
        "distances": distances,
        "nodes": torch.randn(n, K, WINDOW, WIDTH),
        "tags": tags,
    }


def dense(head, inputs):
    if head.shape.form == "two-way":
        return head(**inputs)
    nodes = head.stored(inputs["nodes"].flatten(0, 1), inputs["tags"].flatten(0, 1))
    centres = inputs["tags"][:, :, WINDOW // 2, None]
    return head(**inputs | {"nodes": nodes.view(-1, K, 1, WIDTH), "tags": centres})


def by_edges(head, *, scores, vectors, keys, askers, sentences, distances, nodes, tags):
    first = head.key_input(keys) + head.vector_input(torch.cat([vectors, scores.softmax(-1)], 1))
    states = {(INPUT, i): state for i, state in enumerate(first)}
    edges = defaultdict(dict)  # target -> source -> bias
    for a, token in enumerate(askers.tolist()):
        asker = INPUT, token
        edges[asker] = {(INPUT, other): 0 for other in sentences[a].tolist() if other >= 0}
        for j in (j for j in range(K) if distances[a, j].isfinite()):
            places = [p for p in range(WINDOW) if tags[a, j, p] >= 0]
            for p, q in product(places, places):
                edges[NEIGHBOUR, a, j, p][NEIGHBOUR, a, j, q] = 0
            for p in places:
                states[NEIGHBOUR, a, j, p] = nodes[a, j, p] + head.places[p]
                if head.shape.has_labels:
                    states[LABEL, a, j, p] = head.labels(tags[a, j, p])
                    edges[NEIGHBOUR, a, j, p][LABEL, a, j, p] = 0
                    edges[LABEL, a, j, p][NEIGHBOUR, a, j, p] = 0
            centre = NEIGHBOUR, a, j, WINDOW // 2
            edges[asker][centre] = 10 * head.nearness * (distances[a, 0] - distances[a, j])
            if head.shape.form == "two-way":
                edges[centre][asker] = 0

    attention = {}
    for layer in head.layers:
        waits = head.shape.form == "one-way" and layer is not head.layers[-1]
        before = dict(states)
        for target, sources in edges.items():
            if waits and target[0] == INPUT:
                continue
            t, logits, messages = target[0], [], []
            query = (before[target] @ layer.query[t]).view(N_HEADS, -1)
            for source, bias in sources.items():
                s, e = source[0], EDGE_TYPES[source[0], t]
                key = (before[source] @ layer.key[s] @ layer.edge_key[e]).view(N_HEADS, -1)
                scale = layer.prior[s, t] / (WIDTH / N_HEADS) ** 0.5
                logits.append((key * query).sum(1) * scale + bias)
                messages.append(
                    (before[source] @ layer.value[s] @ layer.edge_value[e]).view(N_HEADS, -1)
                )
            weights = torch.stack(logits).softmax(0)
            attention[target] = dict(zip(sources, weights, strict=True))
            total = (weights[..., None] * torch.stack(messages)).sum(0).flatten()
            states[target] = layer.norms[t](before[target] + total @ layer.join @ layer.output[t])

    shifts, shares = [], []
    for a, token in enumerate(askers.tolist()):
        state, own = states[INPUT, token], attention[INPUT, token]
        heard = [own.get((NEIGHBOUR, a, j, WINDOW // 2), torch.zeros(N_HEADS)) for j in range(K)]
        heard = torch.stack(heard)
        votes = torch.eye(N_TAGS)[tags[a, :, WINDOW // 2]].T @ (heard / heard.sum(0))
        voted = (votes + 0.02).log() @ head.trust(state) * head.shape.has_labels
        shifts.append(head.output(state) + voted)
        shares.append(heard.sum(1) / heard.sum())
    return torch.stack(shifts), torch.stack(shares)


@pytest.mark.parametrize(
    ("form", "n_layers", "askers", "changes"),
    [
        ("two-way", 3, [0, 1, 2, 3, 4], {}),
        ("two-way", 2, [0, 1, 2, 3, 4], {}),
        ("two-way", 4, [1, 2, 4], {}),
        ("two-way", 3, [0, 4], {"has_labels": False}),
        ("one-way", 2, [1, 3], {}),
        ("one-way", 3, [0, 1, 2, 3, 4], {}),
    ],
)
def test_dense_tensors_equal_the_edge_list_gradients_included(form, n_layers, askers, changes):
    head, inputs = head_of(form, n_layers, **changes), inputs_of(askers)
    results = []
    for shifts, attention in (dense(head, inputs), by_edges(head, **inputs)):
        gradients = torch.autograd.grad(
            shifts.sin().sum(), head.parameters(), materialize_grads=True
        )
        results.append([shifts, attention, *gradients])
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-3)


def test_the_two_way_graph_runs_in_onnx(tmp_path):
    head, inputs = head_of("two-way", 3), inputs_of([0, 1, 2, 4])
    (path := tmp_path / "graph.onnx").write_bytes(head_to_onnx(head).SerializeToString())
    arrays = {name: tensor.numpy() for name, tensor in inputs.items()}
    (outputs,) = OnnxNetwork(path, threads=1).run([arrays], head.outputs)
    for ours, theirs in zip(outputs, head(**inputs), strict=True):
        np.testing.assert_allclose(ours, theirs.detach(), atol=1e-3)
