"""The one decoder: the best well-formed tags, and each span's probability."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from kintag.arrays import BoolArray, FloatArray, IntArray, log_softmax, runs
from kintag.runtime.lanes import Lanes, grouped
from kintag.text.tagset import UNKNOWN, TagSet

_LANE = 512  # tokens; a longer text is cut about this often, where no span can be
_MOST_DOUBT = 0.05
_WORKING_CELLS = 1 << 19  # bounds the temporary arrays
_LARGEST_PRODUCT = 1 << 18  # multiplications; OpenBLAS would spread a larger one over the cores
_FLOOR = -80.0  # below a token's best score; keeps every allowed tag above zero in float32
_SAFE_STEPS = 4  # that the weights of paths can take in float64 before they are scaled back


@dataclass(frozen=True, slots=True)
class Decoded:
    """Tokens are numbered through all of the texts."""

    path: IntArray  # (tokens,) their tags
    chances: FloatArray  # (tokens,) the probability of each one's tag
    links: FloatArray  # (tokens,) likewise, given the tag before it
    firsts: IntArray  # (spans,) like the next
    lasts: IntArray

    @property
    def tags(self) -> IntArray:
        """Of the spans' first tokens."""
        return self.path[self.firsts]

    @property
    def confidences(self) -> FloatArray:
        """The probability of each span."""
        terms = np.append(self.links, 1)
        terms[self.firsts] = self.chances[self.firsts]
        edges = np.array([self.firsts, self.lasts + 1]).ravel(order="F")
        return np.minimum(np.multiply.reduceat(terms, edges)[::2], 1)

    @property
    def doubts(self) -> FloatArray:
        """For each token, the probability that its tag is wrong."""
        return np.maximum(1 - self.chances, 0)


class Decoder:
    def __init__(self, tagset: TagSet, transitions: FloatArray | None = None) -> None:
        """`transitions` may cover only the first tags; labels added later get zeros."""
        self._tagset = tagset
        self.transitions = np.zeros((len(tagset), len(tagset)), dtype=np.float32)
        if transitions is not None:
            self.transitions[: len(transitions), : len(transitions)] = transitions
        self._moves = np.where(tagset.legal_transitions(), self.transitions, -np.inf)
        self._odds = np.exp(self._moves, dtype=np.float64)
        self._backward_odds = self._odds.T.copy()
        self._opening, self._closing = np.where([tagset.opens, tagset.closes], 0, -np.inf).astype(
            "f"
        )
        self._grouped = partial(
            grouped,
            most_lanes=max(_LARGEST_PRODUCT // len(tagset) ** 2, 1),
            most_tokens=max(_WORKING_CELLS // len(tagset), 1),
        )

    def __call__(self, scores: FloatArray, bounds: IntArray, allowed: BoolArray | None) -> Decoded:
        """Decode texts whose tokens lie between consecutive `bounds`.

        `scores` are log-scores and `allowed` a mask, both (tokens, tags).
        """
        tags = np.zeros(len(scores), dtype=np.intp)
        chances, links = np.zeros((2, len(scores)))
        for lanes in self._grouped(self._lane_edges(scores, bounds, allowed)):
            mask = None if allowed is None else allowed.take(lanes.stepped, axis=0)
            emissions = _emissions(scores.take(lanes.stepped, axis=0), mask)
            emissions[: len(lanes.lengths)] += self._opening
            emissions[lanes.last_rows] += self._closing
            with np.errstate(divide="ignore", invalid="ignore"):  # where the mask defies the scores
                found = self._decode(emissions, lanes)
            tags[lanes.tokens], chances[lanes.tokens], links[lanes.tokens] = found
        return Decoded(tags, chances, links, *self._tagset.ranges(tags))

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
        parts = decoded.path.copy(), decoded.chances.copy(), decoded.links.copy()
        for whole, part in zip(parts, (again.path, again.chances, again.links), strict=True):
            whole[tokens] = part
        return Decoded(*parts, *self._tagset.ranges(parts[0]))

    def _lane_edges(
        self, scores: FloatArray, bounds: IntArray, allowed: BoolArray | None
    ) -> IntArray:
        if len(scores) <= _LANE:
            return bounds
        cuts = []
        for text in np.flatnonzero(np.diff(bounds) > _LANE).tolist():
            for block in range(bounds[text] + _LANE, bounds[text + 1] - _LANE // 2, _LANE):
                own = slice(block - _LANE // 2, block)
                part = log_softmax(scores[own])
                part = part if allowed is None else np.where(allowed[own], part, -np.inf)
                if sure := self._sure_boundary(part):
                    cuts.append(own.start + sure)
        return np.union1d(bounds, cuts) if cuts else bounds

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
        self, emissions: FloatArray, lanes: Lanes
    ) -> tuple[IntArray, FloatArray, FloatArray]:
        """The best tags, their chances and their links, lane after lane."""
        weights, ahead, after = self._forward_backward(emissions, lanes)
        rows, firsts, n_tags = lanes.rows, lanes.firsts, len(self._tagset)
        totals, cells = np.einsum("ij->i", weights)[rows], rows * n_tags

        def judged(tags: IntArray) -> tuple[FloatArray, FloatArray]:
            own = cells + tags
            chances, links = np.fmax(weights.take(own) / totals, 0), ahead.take(own)
            links[1:] *= self._odds.take(tags[:-1] * n_tags + tags[1:]) / after.take(own[:-1])
            links[firsts] = chances[firsts]
            return chances, np.fmax(links, 0)

        # If some path has probability p, so has each tag of the best path, at least. So a token's
        # likeliest tag stands unless it is in more doubt than p, and Viterbi, which is dear, is
        # needed only for the other tokens. Where p is small, a first search looks for a greater.
        tags: IntArray = weights.argmax(axis=1)[rows]
        chances, links = judged(tags)
        doubts, searched = 1 - chances, np.zeros(len(tags), dtype=bool)
        for least in (_MOST_DOUBT, 0):
            p = np.maximum(np.multiply.reduceat(links, firsts), least)
            is_open = doubts > (0.99 * p - 1e-12).repeat(lanes.lengths)  # with room for rounding
            if (is_new := is_open & ~searched).any():
                searched = is_open & np.logical_or.reduceat(is_new, firsts).repeat(lanes.lengths)
                self._search(tags, searched, emissions, lanes)
                chances, links = judged(tags)
        return tags, chances, links

    def _search(
        self, tags: IntArray, is_open: BoolArray, emissions: FloatArray, lanes: Lanes
    ) -> None:
        """Give the open tokens the best tags that fit between those of the others."""
        is_tied = is_open[:-1] | is_open[1:]  # to the next token
        is_tied[lanes.firsts[1:] - 1] = False
        follows = np.append(False, is_tied)
        tokens = np.flatnonzero(is_open | follows | np.append(is_tied, False))
        own = emissions.take(lanes.rows[tokens], axis=0)
        fixed = np.flatnonzero(~is_open[tokens])
        own[fixed] = -np.inf
        own[fixed, tags[tokens[fixed]]] = 0
        for parts in self._grouped(np.append(np.flatnonzero(~follows[tokens]), len(tokens))):
            tags[tokens[parts.stepped]] = self._viterbi(own.take(parts.stepped, axis=0), parts)

    def _viterbi(self, totals: FloatArray, lanes: Lanes) -> IntArray:
        """`totals` start as the emissions."""
        n_tags, arrivals = len(self._tagset), self._moves.T.copy()
        # (tags, lanes * tags): broadcasting would give numpy's inner loops only a few cells each.
        moves = np.tile(self._moves, len(lanes.lengths))
        for before, now in lanes.steps:
            paths = totals[before].T.repeat(n_tags, axis=1)
            paths += moves[:, : paths.shape[1]]
            totals[now] += np.maximum.reduce(paths).reshape(-1, n_tags)
        tags: IntArray = totals.argmax(axis=1)  # right for last tokens; the rest follow
        for before, now in reversed(lanes.steps):
            tags[before] = (totals[before] + arrivals.take(tags[now], axis=0)).argmax(axis=1)
        return tags

    def _forward_backward(
        self, emissions: FloatArray, lanes: Lanes
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """For each token and tag, the weight of the paths through it, from it on, and after it.

        Each token has a scale of its own, but its third row shares that of the next one's second.
        """
        weights, ahead, after = np.empty((3, *emissions.shape))
        np.exp(emissions, out=ahead)
        weights[: len(lanes.lengths)], after[lanes.last_rows] = ahead[: len(lanes.lengths)], 1
        for place, (before, now) in enumerate(lanes.steps, 1):
            reached = weights[before].dot(self._odds, weights[now])
            reached *= ahead[now]
            if not place % _SAFE_STEPS:
                reached /= reached.sum(axis=1, keepdims=True)
        for place, (before, now) in reversed(list(enumerate(lanes.steps, 1))):
            reached = ahead[now]
            reached *= after[now]
            if not place % _SAFE_STEPS:
                reached /= reached.sum(axis=1, keepdims=True)
            reached.dot(self._backward_odds, after[before])
        weights *= after
        return weights, ahead, after


def _emissions(scores: FloatArray, allowed: BoolArray | None) -> FloatArray:
    """Shift scores in place, so that each token's best allowed tag has zero."""
    barred = None if allowed is None else ~allowed
    if barred is not None:
        np.putmask(scores, barred, -np.inf)
    cells = scores.argmax(axis=1) + np.arange(0, scores.size, scores.shape[1])
    scores -= scores.take(cells)[:, None]  # numpy's max is several times slower on short rows
    np.maximum(scores, _FLOOR, out=scores)
    if barred is not None:
        np.putmask(scores, barred, -np.inf)
    return scores
