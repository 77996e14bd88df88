"""What a teacher's embedding table knows of words, in forms that a hashed student can take."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch

from kintag.arrays import FloatArray, IntArray
from kintag.runtime.pieces import Piecer
from kintag.text.hashing import Hasher
from kintag.text.lexicon import GENERAL, Lexicon, spell
from kintag.text.splitter import Splitter
from kintag.training.lexicons import WordList

_N_BROAD, _N_NARROW = 96, 480  # classes
_WIDTH, _ROUNDS = 128, 12
_MOST_WORDS = 60_000  # a multilingual vocabulary lists its commoner pieces first


@dataclass(frozen=True)
class Vocabulary:
    """The entries of the table that stand for a whole token."""

    entries: Sequence[tuple[str, FloatArray]]

    @cached_property
    def _words(self) -> list[str]:
        return [word for word, _ in self.entries[:_MOST_WORDS]]

    @cached_property
    def _classes(self) -> tuple[IntArray, IntArray]:
        """Each word's broad class and its narrow one."""
        vectors = torch.from_numpy(np.stack([own for _, own in self.entries[:_MOST_WORDS]]))
        vectors = vectors - vectors.mean(0)
        axes = torch.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -_WIDTH:]
        points = torch.nn.functional.normalize(vectors @ axes, dim=1)
        return _clustered(points, _N_BROAD), _clustered(points, _N_NARROW)

    def alike(self) -> WordList:
        """With a type that words share if one could stand in for another."""
        types = [f"class {number}" for number in self._classes[1].tolist()]
        return WordList(self._words, types, np.ones(len(types)))

    def lexicon(self, hasher: Hasher, splitter: Splitter) -> Lexicon:
        """A word in capitals has its own classes if it has any, or else those of a lower case."""
        casings = (str.upper, str.capitalize, str)  # the last ranks highest
        terms = [cased(word) for cased in casings for word in self._words]
        is_lower = np.array([word.islower() for word in self._words])
        ranks = np.concatenate([2 * rank + ~is_lower for rank in range(len(casings))])
        broad, narrow = (np.tile(own, len(casings)).tolist() for own in self._classes)
        kinds = (
            hasher.names(f"narrow {n}" for n in narrow),
            hasher.names(f"broad {n}" for n in broad),
        )
        return Lexicon.of(*spell(terms, hasher, splitter), np.stack(kinds, axis=1), ranks, GENERAL)


def whole_tokens(encoder: Any, piecer: Piecer) -> list[tuple[str, FloatArray]]:
    """The entries of an encoder's embedding table that stand for a whole token."""
    table = encoder.get_input_embeddings().weight.detach().numpy()
    pieces = piecer.tokenizer.decode_batch([[i] for i in range(piecer.tokenizer.get_vocab_size())])
    words = [piece.strip() for piece in pieces]
    return [(w, table[i]) for i, w in enumerate(words) if w and piecer.subwords(w) == [i]]


def _clustered(points: torch.Tensor, n_classes: int) -> IntArray:
    """Spherical k-means."""
    centres = points[:: max(len(points) // n_classes, 1)][:n_classes]
    for _ in range(_ROUNDS):
        classes = (points @ centres.T).argmax(1)
        sums = torch.zeros_like(centres).index_add_(0, classes, points)
        centres = torch.nn.functional.normalize(sums, dim=1)
    return classes.numpy()
