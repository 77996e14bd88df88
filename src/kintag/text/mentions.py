"""The training data's own mentions, and the user's added terms, as typed lexicon words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kintag.arrays import BoolArray, HashArray, IntArray, runs
from kintag.text.hashing import Hasher, chain
from kintag.text.lexicon import KNOWN, LONGEST_TERM, Lexicon, Words
from kintag.text.tagset import UNKNOWN, TagSet

_FOLDS = 10
_SHARES = (0.1, 0.35, 0.65, 0.9)  # of a string's occurrences that have its commonest label
_COUNTS = (2, 4, 10)
_TERM_SHARE = 0.5


def term_kinds(labels: Sequence[str | None], hasher: Hasher) -> HashArray:
    """The kinds of added terms, each with one of the model's labels or with none."""
    types = hasher.names("untyped" if label is None else f"label {label}" for label in labels)
    return np.stack([types, hasher.names(["term"]).repeat(len(types))], axis=1)


def label_hashes(labels: Sequence[str], hasher: Hasher) -> list[int]:
    hashes: list[int] = term_kinds(labels, hasher)[:, 0].tolist()
    return hashes


@dataclass(frozen=True)
class Mentions:
    lexicon: Lexicon
    held_out: Words  # in the training text, as the other tenths of it would have them
    as_terms: Words  # every occurrence of the strings that a user might add, typed as terms


def learn_mentions(
    tokens: HashArray, room: IntArray, tags: IntArray, tagset: TagSet, hasher: Hasher
) -> Mentions:
    """Type each string that is ever a span by its commonest label, and by how often it has it.

    A model that trained with a sentence's own mentions in the lexicon would learn to copy them.
    The tenths are contiguous, so that the rest of a sentence's document is mostly hidden too.
    """
    firsts, lasts = tagset.ranges(tags)
    lengths = lasts - firsts + 1
    blank = np.zeros((len(firsts), 2), dtype=np.uint64)
    strings = Lexicon.of(tokens[runs(firsts, lengths)], lengths, blank, lengths, KNOWN)
    words = Words.joined([strings.match(tokens, room)])
    spans = (firsts * (LONGEST_TERM + 1) + lengths)[lengths <= LONGEST_TERM]
    # A span that runs over a sentence's end has no match of its own, and teaches nothing here.
    words = words[np.isin(words.hashes, words.hashes[np.isin(words.places, spans)])]
    hashes, numbers = np.unique(words.hashes, return_inverse=True)

    stops, is_span = words.heads + words.lengths, np.isin(words.places, spans)
    span_stops = np.zeros(len(tags), dtype=np.intp)
    span_stops[runs(firsts, lengths)] = np.repeat(lasts + 1, lengths)
    # A string isn't the less a name for lying inside a longer one, or in unannotated text.
    is_inside = (span_stops[words.heads] >= stops) & (tagset.task == "ner")
    unknown = np.append(0, np.cumsum(tags == UNKNOWN))
    counts = is_span | ~(is_inside | (unknown[stops] > unknown[words.heads]))
    label_names = [tagset.label(tag) for tag in range(len(tagset))]
    labels = np.array([label_names.index(name) for name in label_names])[tags[words.heads]]
    typed = term_kinds(label_names, hasher)
    pairs, pair_numbers = np.unique((numbers * len(tagset) + labels)[is_span], return_inverse=True)
    pair_strings, pair_labels = np.divmod(pairs, len(tagset))

    def describe(used: BoolArray) -> tuple[HashArray, IntArray, IntArray]:
        """By these occurrences: each string's kind, commonest label, and that label's share."""
        votes = np.bincount(pair_numbers[used[is_span]], minlength=len(pairs))
        best = np.lexsort((-votes, pair_strings))[np.searchsorted(pair_strings, range(len(hashes)))]
        shares = votes[best] / np.bincount(numbers[used & counts], minlength=len(hashes)).clip(1)
        grades = np.digitize(shares, _SHARES) * (len(_COUNTS) + 1) + np.digitize(
            votes[best], _COUNTS
        )
        trust = chain(hasher.names(["trust"]), grades)
        return np.stack([typed[pair_labels[best], 0], trust], axis=1), pair_labels[best], shares

    folds = (words.heads + room[words.heads] - 1) * _FOLDS // len(tokens)  # by the sentence's end
    parts = []
    for fold in range(_FOLDS):
        kinds, _, shares = describe(folds != fold)
        parts.append(replace(words, kinds=kinds[numbers])[(folds == fold) & (shares[numbers] > 0)])

    kinds, best_labels, shares = describe(folds >= 0)
    entries = np.full(len(strings.prefixes), -1, dtype=np.int32)
    entries[np.searchsorted(strings.prefixes, hashes)] = np.arange(len(hashes))
    return Mentions(
        replace(strings, entries=entries, kinds=kinds),
        Words.joined(parts),
        replace(words, kinds=typed[best_labels[numbers]])[shares[numbers] >= _TERM_SHARE],
    )
