"""Fitting the neighbours' temperature and the mixing weight λ on dev."""

from dataclasses import dataclass

import numpy as np

from kintag.arrays import FloatArray
from kintag.memory.vote import Neighbours, weights
from kintag.runtime.manifest import Voting
from kintag.settings import MemoryMode
from kintag.text.tagset import UNKNOWN
from kintag.training.devset import DevSet

_TEMPERATURES = np.geomspace(0.01, 1, 13).round(4).tolist()
_MODEL_WEIGHTS = (0.9, 0.7, 0.5, 0.3, 0.1)  # a tie goes to the earlier, which trusts the model more


@dataclass(frozen=True)
class Calibration:
    voting: Voting
    dev_scores: dict[str, float]  # by memory mode


def calibrate(
    dev: DevSet,
    scores: FloatArray,
    neighbours: Neighbours,
    mode: MemoryMode | None,
    *,
    smallest_gain: float,
) -> Calibration:
    """T makes the gold tags likeliest under the vote alone; λ gives the best dev score."""
    gold = dev.gold_tags()
    agrees = neighbours.tags == gold[:, None]  # (tokens, k)

    def likelihood(temperature: float) -> float:
        chances = (weights(neighbours, temperature=temperature) * agrees).sum(axis=1)
        return float(np.log(chances[gold != UNKNOWN] + 1e-3).sum())

    temperature = max(_TEMPERATURES, key=likelihood)
    candidates = [Voting(temperature=temperature, model_weight=w) for w in _MODEL_WEIGHTS]
    results = {voting: dev.score(voting.apply(scores, neighbours)) for voting in candidates}
    best = max(candidates, key=results.__getitem__)
    plain = dev.score(scores)
    mode = mode or ("knn" if results[best] >= plain + smallest_gain else "none")
    return Calibration(
        best.model_copy(update={"mode": mode}), {"none": plain, "knn": results[best]}
    )
