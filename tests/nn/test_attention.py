from collections import Counter
from itertools import combinations_with_replacement, product

import numpy as np
import pytest
import torch

from kintag.nn.attention import LatticeAttention
from kintag.nn.relations import (
    ADJACENT,
    FAR,
    INCLUDE,
    INTERSECT,
    NEAR,
    SEPARATE,
    relation,
    sinusoids,
)


def by_sets(a, b):
    ours, theirs = (set(range(head, tail + 1)) for head, tail in (a, b))
    if ours <= theirs or theirs <= ours:
        return INCLUDE
    if ours & theirs:
        return INTERSECT
    both = ours | theirs
    return ADJACENT if len(both) == max(both) - min(both) + 1 else SEPARATE


def test_the_four_relations_match_their_definition_by_sets():
    pairs = list(product(combinations_with_replacement(range(8), 2), repeat=2))
    found = relation(*np.array(pairs).reshape(-1, 4).T).tolist()
    assert found == [by_sets(a, b) for a, b in pairs]
    assert Counter(found) == {ADJACENT: 168, INTERSECT: 252, INCLUDE: 624, SEPARATE: 252}


def encoding(a, b, positions):
    """One pair's input to equation 5."""
    like, facing = [a[0] - b[0], a[1] - b[1]], [a[1] - b[0], a[0] - b[1]]
    if positions == "flat":
        return sinusoids(np.clip(like + facing, -FAR, FAR), np.ones(4, dtype=bool))
    slots, counts, held = np.zeros(8), np.zeros(8, dtype=bool), by_sets(a, b)
    if held in (ADJACENT, INCLUDE):
        slots[2 * held : 2 * held + 2] = np.clip(like, -NEAR, NEAR)
        counts[2 * held : 2 * held + 2] = True
    else:
        side = 0 if a[0] < b[0] else 1
        slots[2 * held + side], counts[2 * held + side] = np.clip(facing[side], -FAR, FAR), True
    return sinusoids(slots, counts)


def dense(attention, nodes, spans, n_queries, positions):
    """Equation 6 for one window, with a vector for each pair."""
    pairs = np.array([[encoding(a, b, positions) for b in spans] for a in spans[:n_queries]])
    vectors = attention.relations.fuse(torch.tensor(pairs).float().double()).relu()
    q, k, v, r = (
        linear(states).unflatten(-1, (attention.n_heads, -1))
        for linear, states in [
            (attention.query, nodes[:n_queries]),
            (attention.key, nodes),
            (attention.value, nodes),
            (attention.position_key, vectors),
        ]
    )
    q = q / q.shape[-1] ** 0.5
    scores = torch.einsum("ihd,jhd->hij", q + attention.content_bias[:, 0], k)
    scores = scores + torch.einsum("ihd,ijhd->hij", q + attention.position_bias[:, 0], r)
    weights = scores.softmax(-1)
    return attention.output(torch.einsum("hij,jhd->ihd", weights, v).flatten(1))


@pytest.mark.parametrize("positions", ["erp", "flat"])
@pytest.mark.parametrize("words_ask", [False, True])
def test_the_gather_and_its_gradients_match_the_dense_form(positions, words_ask):
    torch.manual_seed(0)
    tokens = [(i, i) for i in (0, 1, 2, 3, 4, 9, 20, 33, 34, 90)]
    spans = [*tokens, (0, 1), (1, 2), (1, 4), (3, 9), (2, 33), (30, 61), (34, 35), (88, 90)]
    attention = LatticeAttention(12, 3, positions, words_ask=words_ask).double()
    torch.nn.init.normal_(attention.content_bias)
    nodes = torch.randn(len(spans), 12, dtype=torch.float64, requires_grad=True)
    heads, tails = torch.tensor(spans).T[:, None]
    n_queries = len(spans if words_ask else tokens)

    fast = attention(nodes[None], heads, tails - heads + 1, n_queries)[0]
    slow = dense(attention, nodes, spans, n_queries, positions)
    torch.testing.assert_close(fast, slow, rtol=0, atol=1e-12)
    inputs, direction = (nodes, *attention.parameters()), torch.randn_like(fast)
    gradients = [torch.autograd.grad(output, inputs, direction) for output in (fast, slow)]
    torch.testing.assert_close(*gradients, rtol=0, atol=1e-11)
