import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import kintag
from kintag.memory.index import TokenIndex
from kintag.runtime.confidence import Confidence
from kintag.runtime.folder import ModelFolder
from kintag.runtime.manifest import Voting
from kintag.training.calibration import Outcome, choose, fit_platt
from kintag.training.following import _fit


def outcome(n_wrong, start=0):
    tally = np.full((1000, 3), 2)
    tally[start : start + n_wrong, 2] = 1
    return Outcome(Voting(), np.empty(0), tally)


@pytest.mark.parametrize(
    ("knn", "graph", "expected"),
    [
        (outcome(100), outcome(100), "none"),
        (outcome(80), outcome(80), "knn"),
        (outcome(80), outcome(60), "graph"),
        (outcome(120), outcome(80), "graph"),
        (outcome(92, start=500), outcome(100), "none"),  # ahead, but well within the noise
    ],
)
def test_the_mode_that_wins_on_dev_is_chosen_and_the_cheaper_on_a_tie(knn, graph, expected):
    assert choose({"none": outcome(100), "knn": knn, "graph": graph}) == expected


def test_overconfident_scores_are_calibrated():
    random = np.random.default_rng(0)
    log_odds = random.normal(1, 1.5, 20_000)
    true, claimed = 1 / (1 + np.exp(-log_odds)), 1 / (1 + np.exp(-2 * log_odds - 0.5))
    confidence = Confidence(overall=fit_platt(claimed, random.random(len(true)) < true))
    assert np.abs(claimed - true).mean() > 0.08
    assert np.abs(confidence.apply(claimed) - true).mean() < 0.01


def test_a_mention_that_training_lacks_has_its_own_scaling(ner_model, tmp_path):
    folder = ModelFolder(shutil.copytree(ner_model, tmp_path / "model"))
    confidence = {"graph": Confidence(split=((0, 0), (0, np.log(3))))}
    folder.write_manifest(folder.manifest().model_copy(update={"confidence": confidence}))
    spans = kintag.load(folder.path).tag("The relay at Elm Hill failed.").spans
    assert [(span.text, span.score) for span in spans] == [("relay", 0.75), ("Elm Hill", 0.5)]


def test_the_weights_of_following_are_recovered():
    random, true = np.random.default_rng(0), np.array([-1.0, 2.0])
    features = np.column_stack([np.ones(4000), random.normal(size=4000)])
    follows = random.random(4000) < 1 / (1 + np.exp(-features @ true))
    cases = [(row[None], own[None], not own) for row, own in zip(features, follows, strict=True)]
    assert _fit(cases, np.zeros(2)) == pytest.approx(true, abs=0.15)


@pytest.mark.parametrize("mode", ["knn", "graph"])
def test_only_unsure_tokens_are_looked_up(lattice_model, mode, monkeypatch):
    searched, search = SimpleNamespace(n=0), TokenIndex.search

    def counted(index, keys, **options):
        searched.n += len(keys)
        return search(index, keys, **options)

    monkeypatch.setattr(TokenIndex, "search", counted)
    tagger = kintag.load(lattice_model, memory=mode)
    n_tokens = sum(len(document.tokens) for document in tagger.tag_many(tagger.examples("dev")))
    assert 0 < searched.n < 0.2 * n_tokens
