"""Fitting on dev: which tokens ask the memory, how far it is trusted, and spans' confidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from kintag.arrays import Array, FloatArray, IntArray
from kintag.memory.vote import Neighbours, margins, weights
from kintag.runtime.confidence import Confidence, Platt, are_among, log_odds
from kintag.runtime.manifest import Voting
from kintag.runtime.pipeline import Batch
from kintag.runtime.voter import Advice, Voter
from kintag.scoring.counts import f1_of, judged, standard_error
from kintag.settings import MemoryMode
from kintag.text.tagset import UNKNOWN
from kintag.training.devset import DevSet

_TEMPERATURES = np.geomspace(0.01, 1, 13).round(4).tolist()
# A tie goes to the earlier, which trusts the model more.
_MODEL_WEIGHTS, _STRENGTHS = (0.9, 0.7, 0.5, 0.3, 0.1), (0.25, 0.5, 1.0)
_GRAPH_WEIGHTS = (0.9, 0.6)
_LEAST_GAIN, _STANDARD_ERRORS = 0.001, 1.5  # a smaller gain on dev is a tie
_PLATT_PRIOR = 1.0  # how hard the scaling is pulled towards none


@dataclass(frozen=True)
class Outcome:
    """A way of voting, and how it does on dev."""

    voting: Voting
    scores: FloatArray
    tally: IntArray
    share: float = 0  # of the tokens, that ask the memory

    @property
    def score(self) -> float:
        return f1_of(self.tally)

    def beats(self, cheaper: "Outcome") -> bool:
        noise = _STANDARD_ERRORS * standard_error(self.tally, cheaper.tally)
        return self.score - cheaper.score >= max(_LEAST_GAIN, noise)


def choose(outcomes: Mapping[MemoryMode, Outcome]) -> MemoryMode:
    """The best of these, which come cheapest first. A tie goes to the cheaper."""
    best, *others = outcomes
    for mode in others:
        best = mode if outcomes[mode].beats(outcomes[best]) else best
    return best


def margin_for(scores: FloatArray, share: float) -> float | None:
    """The margin under which this share of the tokens lie."""
    return None if share >= 1 else round(float(np.quantile(margins(scores), share)), 4)


def advice_on(batches: Sequence[Batch], voter: Voter, margin: float | None) -> Advice | None:
    """For all of the batches at once, by the tokens' numbers."""
    asking = ((batch, voter.askers(batch.outputs["scores"], margin)) for batch in batches)
    parts = [(batch, voter.ask(batch, askers)) for batch, askers in asking if len(askers)]
    if not parts:
        return None
    found = [(a.neighbours.rows, a.neighbours.tags, a.neighbours.distances) for _, a in parts]
    shifts = [advice.shifts for _, advice in parts if advice.shifts is not None]
    return Advice(
        np.concatenate([batch.tokens[advice.tokens] for batch, advice in parts]),
        Neighbours(*map(np.concatenate, zip(*found, strict=True))),
        np.concatenate(shifts) if shifts else None,
    )


def voted(scores: FloatArray, advice: Advice | None, voting: Voting) -> FloatArray:
    """`advice` may cover more tokens than this way of voting asks about."""
    if advice is None:
        return scores
    result, new = scores.copy(), advice.applied(scores, voting)
    asks = slice(None) if voting.margin is None else margins(scores[advice.tokens]) < voting.margin
    result[advice.tokens[asks]] = new[asks]
    return result


def fit_platt(probabilities: FloatArray, is_right: FloatArray) -> Platt:
    """Platt scaling: a logistic regression of being right on a span's log-odds."""
    inputs = np.stack([log_odds(probabilities), np.ones(len(is_right))], axis=1)
    fit = unscaled = np.array([1.0, 0.0])
    for _ in range(50):  # Newton's method, in steps short enough not to overshoot
        chances = 0.5 + 0.5 * np.tanh(inputs @ fit / 2)
        gradient = inputs.T @ (is_right - chances) - _PLATT_PRIOR * (fit - unscaled)
        curvature = (inputs.T * chances * (1 - chances)) @ inputs + _PLATT_PRIOR * np.eye(2)
        step = np.linalg.solve(curvature, gradient)
        fit = fit + step / max(4 * np.abs(step).max(), 1)
    return round(max(float(fit[0]), 0.01), 4), round(float(fit[1]), 4)


class Calibrator:
    def __init__(self, dev: DevSet, batches: Sequence[Batch]) -> None:
        self._dev = dev
        self._batches = batches
        self.scores = dev.scores_of(batches)
        self.plain = self._outcome(None, Voting())

    def knn(self, voter: Voter, shares: Sequence[float]) -> Outcome:
        """T makes the gold tags likeliest under the vote alone; λ gives the best dev score.

        `shares` of the tokens may ask, smallest first.
        """
        limits = [margin_for(self.scores, share) for share in shares]
        advice = advice_on(self._batches, voter, limits[-1])
        temperature = Voting().temperature if advice is None else self._temperature(advice)
        best = self._best(
            advice,
            [
                Voting(mode="knn", temperature=temperature, model_weight=weight, margin=limits[-1])
                for weight in _MODEL_WEIGHTS
            ],
        )
        fewer = [best.voting.model_copy(update={"margin": margin}) for margin in limits[:-1]]
        cheaper = (self._outcome(advice, voting) for voting in fewer)
        return next((own for own in cheaper if own.score >= best.score - _LEAST_GAIN / 5), best)

    def graph(self, voter: Voter, share: float, temperature: float) -> tuple[Outcome, Outcome]:
        """The graph head alone, and mixed with kNN."""
        margin = margin_for(self.scores, share)
        advice = advice_on(self._batches, voter, margin)

        def best(model_weights: Sequence[float]) -> Outcome:
            common = Voting(mode="graph", temperature=temperature, margin=margin)
            choices = product(model_weights, _STRENGTHS)
            changes = (
                {"model_weight": weight, "strength": strength} for weight, strength in choices
            )
            return self._best(advice, [common.model_copy(update=change) for change in changes])

        return best([1.0]), best(_GRAPH_WEIGHTS)

    def confidence(self, outcome: Outcome, seen: Array | None) -> Confidence:
        """`seen` holds the digests of the training mentions, if they are to be told apart."""
        answers = self._dev.answers(self._dev.decode(outcome.scores))
        spans = list(judged(self._dev.documents, answers))
        pairs = np.array([(span.score, is_right) for span, is_right in spans]).reshape(-1, 2)
        overall = fit_platt(*pairs.T)
        if seen is None:
            return Confidence(overall=overall)
        is_seen = are_among((span.text for span, _ in spans), seen)
        return Confidence(
            overall=overall, split=(fit_platt(*pairs[~is_seen].T), fit_platt(*pairs[is_seen].T))
        )

    def _temperature(self, advice: Advice) -> float:
        gold = self._dev.gold_tags()[advice.tokens]
        agrees = advice.neighbours.tags == gold[:, None]  # (tokens, k)

        def likelihood(temperature: float) -> float:
            chances = (weights(advice.neighbours, temperature=temperature) * agrees).sum(axis=1)
            return float(np.log(chances[gold != UNKNOWN] + 1e-3).sum())

        return float(max(_TEMPERATURES, key=likelihood))

    def _best(self, advice: Advice | None, votings: Sequence[Voting]) -> Outcome:
        return max((self._outcome(advice, voting) for voting in votings), key=lambda own: own.score)

    def _outcome(self, advice: Advice | None, voting: Voting) -> Outcome:
        scores = voted(self.scores, advice, voting)
        share = 0.0 if advice is None else 1.0
        if advice is not None and voting.margin is not None:
            share = float((margins(self.scores) < voting.margin).mean())
        return Outcome(voting, scores, self._dev.tally(self._dev.decode(scores)), share)
