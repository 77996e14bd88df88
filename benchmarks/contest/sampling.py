"""Choosing the test texts that an entrant is timed on."""

import random
from functools import partial
from itertools import chain

from contest.corpus import Corpus
from contest.entrants import Entrant
from contest.isolation import apart


def shares(
    corpus: Corpus,
    entrant: Entrant,
    batch_size: int | None,
    *,
    n_texts: int,
    n_shares: int,
    seed: int,
) -> list[list[int]]:
    """About `n_texts` texts, by their numbers, in shares of nearly equal size.

    Sorting a random sample leaves more padding than sorting the whole set does. So an entrant that
    sorts gets some of the very batches that the whole set would give it, evenly spaced.
    """
    chance, n = random.Random(seed), len(corpus.test)
    if entrant.lengths is None:
        groups = [[i] for i in chance.sample(range(n), min(n_texts, n))]
    else:
        lengths = apart(partial(entrant.lengths, [document.text for document in corpus.test]))
        order = sorted(range(n), key=lengths.__getitem__)
        batches = [order[start : start + batch_size] for start in range(0, n, batch_size)]
        k, phase = min(max(n_texts // batch_size, n_shares), len(batches)), chance.random()
        groups = [batches[int((i + phase) * len(batches) / k)] for i in range(k)]
    dealt, sizes = [[] for _ in range(n_shares)], [0] * n_shares
    for number in sorted(range(len(groups)), key=lambda i: -corpus.size_of(groups[i])):
        smallest = sizes.index(min(sizes))
        dealt[smallest].append(number)
        sizes[smallest] += corpus.size_of(groups[number])
    return [list(chain.from_iterable(groups[i] for i in sorted(own))) for own in dealt]
