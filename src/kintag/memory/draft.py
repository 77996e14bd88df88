"""The model's first answer for some texts, and the tags that corrections and terms pin over it."""

from dataclasses import dataclass

import numpy as np

from kintag.arrays import Array, BoolArray, FloatArray, IntArray, runs
from kintag.document import Evidence, Source
from kintag.text.tagset import UNKNOWN, TagSet

FIRM = 0.5  # the confidence of a span that runs on past a match, for it to stand


@dataclass(frozen=True, slots=True)
class Origin:
    source: Source
    confidence: float
    evidence: Evidence


class Draft:
    """Tokens are numbered through all of the texts. A later pin replaces those that it touches."""

    def __init__(
        self,
        tagset: TagSet,
        *,
        guess: IntArray,
        confidences: FloatArray,  # of its spans
        scores: FloatArray,
        n_learned: int,  # tags; those after them are of new labels
        keys: Array,
        allowed: BoolArray | None,
        hidden: BoolArray,  # (tags,): those of dropped labels, whose spans stand in nothing's way
    ) -> None:
        self.tagset = tagset
        self.guess = guess
        self.scores = scores
        self.n_learned = n_learned
        self.keys = keys
        self._allowed = allowed
        self.pins = np.full(len(guess), UNKNOWN)
        self.origins: dict[int, Origin] = {}  # of pinned spans, by their first token
        # The span over each token, as it stands. A token in none has itself, with no confidence.
        self.firsts = np.arange(len(guess))
        self.stops = self.firsts + 1
        self.confidences = np.zeros(len(guess))
        firsts, lasts = tagset.ranges(guess)
        shown = ~hidden[guess[firsts]]
        firsts, lengths = firsts[shown], (lasts - firsts + 1)[shown]
        tokens = runs(firsts, lengths)
        self.firsts[tokens] = firsts.repeat(lengths)
        self.stops[tokens] = (firsts + lengths).repeat(lengths)
        self.confidences[tokens] = confidences[shown].repeat(lengths)

    def is_taken(self, first: int, stop: int) -> bool:
        """Whether these tokens lie within a longer span, or would cut into a firm one as long."""
        sizes = self.stops[[first, stop - 1]] - self.firsts[[first, stop - 1]]
        if self.stops[first] >= stop and sizes[0] > stop - first:
            return True
        is_cut = np.array([self.crossing(first), self.crossing(stop)]) > FIRM
        return bool(is_cut.all() or (is_cut & (sizes >= stop - first)).any())

    def crossing(self, edge: int) -> float:
        """The confidence of a span that holds both this token and the one before, or 0."""
        is_crossed = edge < len(self.firsts) and self.firsts[edge] < edge
        return float(self.confidences[edge]) if is_crossed else 0.0

    def permits(self, first: int, tags: IntArray) -> bool:
        """Whether these tags keep to the tokens that the text came in."""
        if (tags == UNKNOWN).any():
            return False
        return self._allowed is None or bool(
            self._allowed[first + np.arange(len(tags)), tags].all()
        )

    def pin(self, first: int, tags: IntArray, origin: Origin | None = None) -> None:
        """Fix one span, which has an origin, or tokens outside any."""
        stop = first + len(tags)
        for token in range(int(self.firsts[first]), int(self.stops[stop - 1])):
            self.origins.pop(token, None)
            self.pins[token], self.confidences[token] = UNKNOWN, 0
            self.firsts[token], self.stops[token] = token, token + 1
        self.pins[first:stop] = tags
        if origin is not None:
            self.origins[first] = origin
            self.firsts[first:stop], self.stops[first:stop] = first, stop
            self.confidences[first:stop] = origin.confidence
