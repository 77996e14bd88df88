"""From hashes to rows of the lattice's three embedding tables, whose sizes are fixed."""

from functools import reduce

import numpy as np

from kintag.arrays import HashArray, IntArray, runs
from kintag.text.hashing import chain
from kintag.text.lexicon import Words

TOKEN_ROWS, GRAM_ROWS, KIND_ROWS = 1 << 13, 1 << 15, 1 << 12
N_PAIRED = 3  # of a token's grams, those that get two rows: its bigrams and its cased form
_ROLES = range(3)  # of a token in a word: first, last, in between
_NUMBER_BITS = 40
_LONG = 5  # tokens; longer words share a length's embedding


def two_rows(hashes: HashArray, n_rows: int) -> IntArray:
    """(..., 2). An embedding is the sum of two rows, so few hashes collide in both."""
    halves = np.ascontiguousarray(hashes, dtype="<u8")[..., None].view("<i4")
    rows: IntArray = halves & (n_rows - 1)
    return rows


def one_row(hashes: HashArray, n_rows: int) -> IntArray:
    return (hashes & np.uint64(n_rows - 1)).astype(np.int32)


def gram_rows(grams: HashArray) -> IntArray:
    """(tokens, pairs, 2). Affixes have one row each, so two of them share a pair."""
    affixes = one_row(grams[:, N_PAIRED:], GRAM_ROWS)
    pairs = affixes.reshape(len(grams), affixes.shape[1] // 2, 2)
    return np.concatenate([two_rows(grams[:, :N_PAIRED], GRAM_ROWS), pairs], axis=1)


def long_gram_places(longest: int) -> list[tuple[int, int]]:
    """The longer n-grams that a token has besides its bigrams: a length, and its place in each."""
    edges = [(length, place) for length in range(3, longest + 1) for place in (0, length - 1)]
    return [(3, 1), *edges] if edges else []


def long_grams(forms: HashArray, room: IntArray, longest: int) -> HashArray:
    """(tokens, places). What lies beyond a token's sentence counts as blank."""
    before = np.append(1, room[:-1])[: len(room)] == 1  # whether each token starts a sentence
    positions = np.arange(len(forms))
    depth = positions - np.maximum.accumulate(positions * before)
    near = {
        shift: forms.take(positions + shift, mode="clip") * ((-depth <= shift) & (shift < room))
        for shift in range(1 - longest, longest)
    }
    columns = [
        reduce(chain, [near[i - place] for i in range(length)])
        for length, place in long_gram_places(longest)
    ]
    return np.stack(columns, axis=1)


def word_kind_rows(words: Words) -> IntArray:
    """(words, 3): for its type, its weight or trust, and its length."""
    length = chain(words.sources.astype(np.uint64) + 1, words.lengths.clip(max=_LONG))
    return one_row(np.column_stack([words.kinds, length]), KIND_ROWS)


def edge_rows(words: Words, n_tokens: int, n_sources: int) -> IntArray:
    """(tokens, 6 * sources) rows of the kind table, zero where there is no word.

    For each source, they describe the longest word that starts at a token, the longest that ends
    there, and the longest that passes through.
    """
    n_words, lengths = len(words), words.lengths
    stride = n_sources * len(_ROLES)  # from one token's slots to the next's
    starts = words.heads * stride + words.sources * len(_ROLES)
    ranks = lengths << _NUMBER_BITS | np.arange(1, n_words + 1)  # of equally long words, the later
    best = np.zeros(n_tokens * stride, dtype=np.int64)
    np.maximum.at(best, starts, ranks)
    np.maximum.at(best, starts + (lengths - 1) * stride + 1, ranks)
    # Of words that start together, only the longest can be the longest through a token.
    inner = np.maximum(lengths - 2, 0) * (ranks == best[starts])
    through = runs(words.heads + 1, inner) * stride + (words.sources * len(_ROLES) + 2).repeat(
        inner
    )
    np.maximum.at(best, through, ranks.repeat(inner))

    slots = (best > 0).nonzero()[0]
    owners = (best[slots] & (1 << _NUMBER_BITS) - 1) - 1
    details = np.empty((2, len(slots)), dtype=np.intp)
    details[0] = slots - slots // len(_ROLES) * len(_ROLES)  # the role; % is far slower
    details[1] = details[0] + len(_ROLES) * np.minimum(lengths[owners], _LONG - 1)
    found = one_row(chain(words.kinds.T.take(owners, axis=1), details.view(np.uint64)), KIND_ROWS)
    rows = np.zeros((len(best), 2), dtype=np.int32)
    rows[:, 0][slots], rows[:, 1][slots] = found
    return rows.reshape(n_tokens, stride * 2)
