"""The leak test in small. `benchmarks/leak.py` runs it on a real corpus."""

import random
from dataclasses import replace

import attacks
import pytest
from tiny import marked

from kintag.federated.simulation import Holding, deal
from kintag.settings import Federation
from kintag.training.data import Data
from kintag.training.resources import Resources

ALPHABET = [chr(code) for code in range(0x4E00, 0x4E00 + 150)]
SECRETS, DECOYS = attacks.strings(ALPHABET, 20, seed=1), attacks.strings(ALPHABET, 300, seed=2)


def views(*, exposed=False, **settings):
    rng, annotated = random.Random(0), frozenset(["NAME"])
    texts = [
        "{}[{}|NAME]{}。".format(*("".join(rng.sample(ALPHABET, n)) for n in (5, 4, 9)))
        for _ in range(180)
    ]
    train = [replace(marked(text), annotated=annotated) for text in texts]
    data = Data(task="ner", unit="character", labels=["NAME"], train=train, dev=[])
    *others, victim = deal(data, 3, seed=0)
    victim = replace(victim, train=attacks.planted(victim.train, SECRETS, "NAME"))
    holdings = {
        f"s{i}": Holding(own, Resources("utf-8"), []) for i, own in enumerate([*others, victim])
    }
    return attacks.views(holdings, Federation(general_lexicon=False, **settings), exposed=exposed)


def test_the_paper_s_scheme_gives_the_secrets_to_everyone():
    for view in views(exposed=True, epochs=2).values():
        assert view.rebuilt(SECRETS, ALPHABET) >= 15
        assert min(view.auc(SECRETS, DECOYS).values()) > 0.95


def test_by_default_no_secret_is_rebuilt_and_the_coordinator_can_only_guess():
    seen = views(epochs=4)
    assert [view.rebuilt(SECRETS, ALPHABET) for view in seen.values()] == [0, 0]
    assert max(seen["coordinator"].auc(SECRETS, DECOYS).values()) <= 0.6
    assert seen["another site"].auc(SECRETS, DECOYS)["moved"] == pytest.approx(0.5, abs=0.02)


def test_with_differential_privacy_another_site_can_only_guess():
    view = views(epsilon=8, epochs=2, batch=45)["another site"]
    assert view.rebuilt(SECRETS, ALPHABET) == 0
    assert max(view.auc(SECRETS, DECOYS).values()) <= 0.6
