"""From hashes to rows of the lattice's three embedding tables, whose sizes are fixed."""

from functools import reduce

import numpy as np

from kintag.arrays import HashArray, IntArray, runs
from kintag.text.hashing import chain
from kintag.text.lexicon import Words

TOKEN_ROWS, GRAM_ROWS, KIND_ROWS = 1 << 13, 1 << 15, 1 << 12
N_PAIRED = 3  # of a token's grams, those that get two rows: its bigrams and its cased form
_ROLES = range(3)  # of a token in a word: first, last, in between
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
    order = np.argsort(words.lengths, kind="stable")
    heads, lengths, numbers = words.heads[order], words.lengths[order], np.arange(len(order))
    sources = words.sources[order]
    # Of words that start together, only the longest can be the longest through a token.
    starts, reach = heads * n_sources + sources, np.zeros(n_tokens * n_sources, lengths.dtype)
    np.maximum.at(reach, starts, lengths)
    inner = np.maximum(lengths - 2, 0) * (lengths == reach[starts])
    tokens = np.concatenate([heads, heads + lengths - 1, runs(heads + 1, inner)])
    owners = np.concatenate([numbers, numbers, np.repeat(numbers, inner)])
    roles = np.repeat(_ROLES, [len(order), len(order), inner.sum()])
    slots = (tokens * n_sources + sources[owners]) * len(_ROLES) + roles
    longest = np.full(n_tokens * n_sources * len(_ROLES), -1, dtype=np.int32)
    np.maximum.at(longest, slots, owners.astype(np.int32))
    won = longest[slots] == owners
    slots, owners, roles = slots[won], owners[won], roles[won]

    sized = roles + len(_ROLES) * lengths[owners].clip(max=_LONG - 1)
    hashes = chain(words.kinds[order[owners]], np.column_stack([roles, sized]))
    rows = np.zeros((len(longest), 2), dtype=np.int32)
    rows[slots] = one_row(hashes, KIND_ROWS)
    return rows.reshape(n_tokens, n_sources * len(_ROLES) * 2)
