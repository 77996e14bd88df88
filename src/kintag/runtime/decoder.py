"""The one decoder: the best well-formed tags, and each span's probability."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kintag.arrays import BoolArray, FloatArray, IntArray, runs
from kintag.memory.vote import log_softmax
from kintag.text.tagset import UNKNOWN, TagSet

_LANE = 512  # tokens; a longer text is cut about this often, where no span can be
_MOST_DOUBT = 0.05
_WORKING_CELLS = 1 << 17  # bounds the temporary arrays
_MAJORITY = np.log(0.501)
_FLOOR = -100.0  # keeps every allowed path above zero in float64


@dataclass(frozen=True, slots=True)
class Decoded:
    """Tokens are numbered through all of the texts."""

    path: IntArray  # (tokens,) their tags
    opening: FloatArray  # (tokens,) like the next: at a span's ends they sum to its log-probability
    closing: FloatArray
    firsts: IntArray  # (spans,) like the next
    lasts: IntArray

    @property
    def tags(self) -> IntArray:
        """Of the spans' first tokens."""
        return self.path[self.firsts]

    @property
    def confidences(self) -> FloatArray:
        """The probability of each span."""
        return np.exp(np.minimum(self.opening[self.firsts] + self.closing[self.lasts], 0))

    @property
    def doubts(self) -> FloatArray:
        """For each token, the probability that its tag is wrong."""
        return -np.expm1(np.minimum(self.opening + self.closing, 0))


class Decoder:
    def __init__(self, tagset: TagSet, transitions: FloatArray | None = None) -> None:
        """`transitions` may cover only the first tags; labels added later get zeros."""
        self._tagset = tagset
        self.transitions = np.zeros((len(tagset), len(tagset)), dtype=np.float32)
        if transitions is not None:
            self.transitions[: len(transitions), : len(transitions)] = transitions
        self._moves = np.where(tagset.legal_transitions(), self.transitions, -np.inf)
        self._odds = np.exp(self._moves, dtype=np.float64)

    def __call__(self, scores: FloatArray, bounds: IntArray, allowed: BoolArray | None) -> Decoded:
        """Decode texts whose tokens lie between consecutive `bounds`.

        `scores` are log-scores and `allowed` a mask, both (tokens, tags).
        """

        def emissions(tokens: slice | IntArray) -> FloatArray:
            part = np.maximum(log_softmax(scores[tokens]), _FLOOR)
            return part if allowed is None else np.where(allowed[tokens], part, -np.inf)

        cuts = set(bounds.tolist())
        for start, stop in pairwise(bounds.tolist()):
            for block in range(start + _LANE, stop - _LANE // 2, _LANE):
                if sure := self._sure_boundary(emissions(slice(block - _LANE // 2, block))):
                    cuts.add(block - _LANE // 2 + sure)
        lanes = np.array(sorted(cuts))

        # Lanes of like length go together, because each step of a group costs much the same.
        order = np.argsort(-np.diff(lanes), kind="stable")
        starts, lengths = lanes[order], np.diff(lanes)[order]
        n_tags = len(self._tagset)
        tags = np.zeros(len(scores), dtype=np.intp)
        opening, closing = np.zeros((2, len(scores)))
        costs = (lengths.cumsum() - lengths + np.arange(len(lengths)) * n_tags) * n_tags
        groups = np.flatnonzero(np.diff(costs // _WORKING_CELLS, prepend=-1)).tolist()
        for first, stop in pairwise([*groups, len(lengths)]):
            places, lane_numbers = _step_major(lengths[first:stop])
            own = starts[first:stop][lane_numbers] + places
            found = self._decode(emissions(own), places, lane_numbers)
            tags[own], opening[own], closing[own] = found
        return Decoded(tags, opening, closing, *self._tagset.ranges(tags))

    def pinned(
        self,
        decoded: Decoded,
        scores: FloatArray,
        bounds: IntArray,
        allowed: BoolArray | None,
        pins: IntArray,
    ) -> Decoded:
        """Decode again the texts in which `pins` fixes a token's tag. Others are UNKNOWN there."""
        texts = np.unique(
            np.searchsorted(bounds, np.flatnonzero(pins != UNKNOWN), side="right") - 1
        )
        if not len(texts):
            return decoded
        lengths = np.diff(bounds)[texts]
        tokens = runs(bounds[texts], lengths)
        own = pins[tokens, None]
        is_pin, is_free = own == np.arange(len(self._tagset)), own == UNKNOWN
        mask = is_pin | (is_free if allowed is None else is_free & allowed[tokens])
        certain = np.where(is_free, scores[tokens], np.where(is_pin, 0, np.float32(_FLOOR)))
        again = self(certain, np.append(0, lengths.cumsum()), mask)
        parts = decoded.path.copy(), decoded.opening.copy(), decoded.closing.copy()
        for whole, part in zip(parts, (again.path, again.opening, again.closing), strict=True):
            whole[tokens] = part
        return Decoded(*parts, *self._tagset.ranges(parts[0]))

    def _sure_boundary(self, emissions: FloatArray) -> int:
        """The token before which the surest gap between spans lies; 0 if none is sure.

        The best tags of the two tokens on either side must be near certain and well-formed.
        """
        best = emissions.argmax(axis=1)
        doubts = 1 - np.exp(emissions.max(axis=1))
        links = np.where(np.isinf(self._moves[best[:-1], best[1:]]), 1, doubts[:-1] + doubts[1:])
        gaps = links[:-2] + links[1:-1] + links[2:] + ~self._tagset.opens[best[2:-1]]
        return int(gaps.argmin()) + 2 if gaps.min() < _MOST_DOUBT else 0

    def _decode(
        self, emissions: FloatArray, places: IntArray, lanes: IntArray
    ) -> tuple[IntArray, FloatArray, FloatArray]:
        """The best tags, and two terms whose sum, at a span's ends, is its log-probability.

        Both the emissions and the results are in step-major order, longest lane first.
        """
        lengths = np.bincount(lanes)
        lasts = np.flatnonzero(places == lengths[lanes] - 1)
        emissions[: len(lengths)] += np.where(self._tagset.opens, 0, -np.inf)
        emissions[lasts] += np.where(self._tagset.closes, 0, -np.inf)
        alpha, beta, scale = self._forward_backward(
            np.exp(emissions, dtype=np.float64), _steps(places)
        )
        everywhere, log_scale = np.arange(len(places)), np.log(scale)

        def along(tags: IntArray) -> FloatArray:
            """(steps, lanes): the running log-weight of these paths."""
            grid = np.zeros((lengths[0], len(lengths)), dtype=np.intp)
            grid[places, lanes] = tags
            moves = np.where(places > 0, self._moves[grid[places - 1, lanes], tags], 0)
            terms = np.zeros(grid.shape)
            terms[places, lanes] = emissions[everywhere, tags] + moves - log_scale
            return terms.cumsum(axis=0)

        # A path that is likelier than all others together has the likeliest tag at each token.
        # So Viterbi, which costs more than all the rest, is needed only for the other lanes.
        tags: IntArray = (alpha * beta).argmax(axis=1)
        totals = along(tags)
        doubtful = np.flatnonzero(~(totals[-1] > _MAJORITY)[lanes])
        if len(doubtful):
            tags[doubtful] = self._viterbi(emissions[doubtful], _steps(places[doubtful]))
            totals = along(tags)
        chosen, weights = (everywhere, tags), totals[places, lanes]
        with np.errstate(divide="ignore"):
            return tags, np.log(alpha[chosen]) - weights, np.log(beta[chosen]) + weights

    def _viterbi(self, emissions: FloatArray, steps: list[tuple[slice, slice]]) -> IntArray:
        totals = emissions.T.copy()  # (tags, tokens), so that the inner loops run over sequences
        moves = self._moves[:, :, None]
        for before, now in steps:
            totals[:, now] += np.maximum.reduce(totals[:, None, before] + moves)
        tags: IntArray = totals.argmax(axis=0)  # right for last tokens; the rest follow
        for before, now in reversed(steps):
            tags[before] = (totals[:, before] + self._moves[:, tags[now]]).argmax(axis=0)
        return tags

    def _forward_backward(
        self, odds: FloatArray, steps: list[tuple[slice, slice]]
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        scale = odds.sum(axis=1, keepdims=True)
        alpha, beta = odds / scale, np.ones_like(odds)
        for before, now in steps:
            reached = (alpha[before] @ self._odds) * odds[now]
            scale[now] = total = np.add.reduce(reached, axis=1, keepdims=True)
            alpha[now] = reached / total
        scaled, backwards = odds / scale, self._odds.T
        for before, now in reversed(steps):
            # Only tags that the text has all but ruled out can reach the ceiling.
            beta[before] = np.minimum((scaled[now] * beta[now]) @ backwards, 1e150)
        return alpha, beta, scale[:, 0]


def _step_major(lengths: IntArray) -> tuple[IntArray, ...]:
    """Each token's place in its lane, and its lane, for lanes that are sorted longest first.

    Each step's tokens are then one slice, and the lanes that go on are the front of it.
    """
    return np.nonzero(np.arange(lengths[0])[:, None] < lengths)


def _steps(places: IntArray) -> list[tuple[slice, slice]]:
    """For each step after the first, the slices of the tokens before it and of its own."""
    edges = [0, *np.bincount(places).cumsum().tolist()]
    triples = zip(edges, edges[1:], edges[2:], strict=False)
    return [(slice(a, a + c - b), slice(b, c)) for a, b, c in triples]
