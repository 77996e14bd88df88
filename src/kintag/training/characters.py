"""What a lexicon says of a character: its neighbours in words, and its place in each type."""

import numpy as np
import torch
from torch import Tensor

from kintag.arrays import FloatArray, HashArray, IntArray
from kintag.text.hashing import FORM, Hasher
from kintag.text.tokenized import code_points
from kintag.training.lexicons import WordList

_MOST_CONTEXTS = 4000


def describe_characters(words: WordList, hasher: Hasher, n_most: int) -> tuple[HashArray, Tensor]:
    """The commonest characters' hashes, and how strongly each goes with each context."""
    lengths = np.fromiter(map(len, words.terms), dtype=np.intp)
    points = code_points("".join(words.terms))
    distinct, numbers = np.unique(points, return_inverse=True)
    forms = hasher.tokens(list(map(chr, distinct.tolist())))[:, FORM]
    hashes, merged = np.unique(forms, return_inverse=True)
    characters = merged[numbers]
    has_left, has_right = np.ones((2, len(points)), dtype=bool)
    has_left[lengths.cumsum() - lengths] = has_right[lengths.cumsum() - 1] = False
    types = np.unique(hasher.names(words.types), return_inverse=True)[1]
    places = ((types * 5 + lengths.clip(max=4)) * 4).repeat(lengths) + 2 * has_left + has_right
    weights = np.log1p(words.weights).repeat(lengths)

    n = len(hashes)
    rows = np.concatenate([characters, characters[has_left], characters[has_right]])
    columns = np.concatenate([places + 2 * n, characters[has_right], characters[has_left] + n])
    alone = np.where(has_left | has_right, 1, 10)  # a character that is a word says most
    counts = np.concatenate([weights * alone, weights[has_left] / 2, weights[has_right] / 2])
    (kept, rows), (_, columns) = (
        _commonest(rows, counts, n_most),
        _commonest(columns, counts, _MOST_CONTEXTS),
    )
    inside = (rows >= 0) & (columns >= 0)
    matrix = torch.zeros(len(kept) * _MOST_CONTEXTS)
    cells = torch.from_numpy((rows * _MOST_CONTEXTS + columns)[inside])
    matrix = matrix.index_add_(0, cells, torch.from_numpy(counts[inside]).float()).view(
        len(kept), -1
    )
    by_row, by_column = matrix.sum(1, keepdim=True) + 1, matrix.sum(0) + 1
    return hashes[kept], matrix.mul_(by_row.sum() / by_row).div_(by_column).log1p_()


def _commonest(items: IntArray, counts: FloatArray, n: int) -> tuple[IntArray, IntArray]:
    """The `n` items with the highest counts, and each item's rank among them or -1."""
    totals = np.bincount(items, counts)
    best = np.argsort(-totals, kind="stable")[:n]
    ranks = np.full(len(totals), -1)
    ranks[best] = np.arange(len(best))
    return best, ranks[items]
