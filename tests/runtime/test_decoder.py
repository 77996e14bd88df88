from itertools import pairwise, product

import numpy as np
import pytest

from kintag.memory.vote import mix
from kintag.runtime import decoder
from kintag.runtime.decoder import Decoder
from kintag.text.tagset import TagSet
from kintag.training.labelmap import LabelMap

TAGSETS = [
    TagSet(["X"], "ner", "word"),
    TagSet(["WORD"], "cws", "character"),
    TagSet(["N", "V", "A"], "pos", "word"),
]


def by_enumeration(tagset, scores, transitions, allowed):
    """The best path's spans, each with the summed probability of the paths that hold it."""
    legal, steps, odds = tagset.legal_transitions(), range(len(scores)), {}
    for path in product(range(len(tagset)), repeat=len(scores)):
        whole = tagset.opens[path[0]] and tagset.closes[path[-1]]
        if whole and allowed[steps, path].all() and all(legal[m] for m in pairwise(path)):
            odds[path] = np.exp(
                scores[steps, path].sum() + sum(transitions[m] for m in pairwise(path))
            )
    best = max(odds, key=odds.get)
    return [
        (
            a,
            b,
            sum(p for path, p in odds.items() if path[a : b + 1] == best[a : b + 1])
            / sum(odds.values()),
        )
        for a, b in zip(*tagset.ranges(np.array(best)), strict=True)
    ]


@pytest.mark.parametrize("tagset", TAGSETS)
@pytest.mark.parametrize("seed", range(8))
def test_spans_and_confidences_match_enumeration(tagset, seed):
    random = np.random.default_rng(seed)
    bounds = np.cumsum([0, *random.permutation([0, 1, 3, 5, 3, 0])])
    scores = 2 * random.normal(size=(bounds[-1], len(tagset))).astype("f")
    transitions = random.normal(size=(len(tagset), len(tagset))).astype("f")
    allowed = (random.random(scores.shape) < 0.8) | (np.arange(len(tagset)) == len(tagset) - 1)
    expected = [
        (start + a, start + b, chance)
        for start, stop in pairwise(bounds)
        if stop > start
        for a, b, chance in by_enumeration(
            tagset, scores[start:stop], transitions, allowed[start:stop]
        )
    ]
    found = Decoder(tagset, transitions)(scores, bounds, allowed)
    actual = np.stack([found.firsts, found.lasts, found.confidences], axis=1)
    assert actual == pytest.approx(np.array(expected).reshape(-1, 3), abs=1e-4)


def test_a_long_text_decodes_as_if_it_were_never_cut(monkeypatch):
    tagset = TAGSETS[0]
    scores = 4 * np.random.default_rng(0).normal(size=(5000, 5))
    scores[::100] = scores[1::100] = scores[2::100] = scores[3::100] = [9, 0, 0, 0, 0]
    scores[1000:2500] = [0, 0, 30, 0, 0]  # one entity, longer than any lane
    bounds = np.array([0, 5000])
    monkeypatch.setattr(decoder, "_WORKING_CELLS", 5000)
    cut = Decoder(tagset)(scores, bounds, None)
    monkeypatch.setattr(decoder, "_LANE", 10**6)
    whole = Decoder(tagset)(scores, bounds, None)
    assert (cut.lasts - cut.firsts).max() >= 1500
    assert (cut.firsts.tolist(), cut.lasts.tolist()) == (
        whole.firsts.tolist(),
        whole.lasts.tolist(),
    )


def test_an_imported_bio_model_cannot_open_with_inside():
    tagset, labels = TagSet(["SITE"], "ner", "word"), LabelMap.of(["O", "B-SITE", "I-SITE"], None)
    logits = np.array([[5.5, 0, 0], [0, 1, 5], [5.5, 0, 0]], dtype="f")
    scores = (logits[:, None] + labels.offsets(tagset, "bio")).max(-1)
    found = Decoder(tagset)(scores, np.array([0, 3]), None)
    assert (found.firsts.tolist(), found.lasts.tolist()) == ([1], [1])


def test_votes_for_an_ill_formed_path_still_give_a_whole_span():
    tagset = TagSet(["SITE"], "ner", "word")
    voted = [tagset.tags.index(tag) for tag in [("O", ""), ("I", "SITE"), ("O", "")]]
    scores = np.zeros((3, 5), "f")
    scores[[0, 2], 0] = scores[1, 4] = 5
    mixed = mix(scores, np.eye(5, dtype="f")[voted], model_weight=0.1)
    assert mixed.argmax(axis=1).tolist() == voted
    path = Decoder(tagset)(mixed, np.array([0, 3]), None).path
    assert [tagset.tags[tag][0] for tag in path] == ["O", "S", "O"]


def test_a_label_added_later_gets_zero_transitions():
    grown = Decoder(TagSet(["X", "Y"], "ner", "word"), np.ones((5, 5), "f")).transitions
    assert grown[:5, :5].all()
    assert grown.sum() == 25


def test_confidences_stay_finite_where_the_mask_contradicts_sure_scores():
    tagset = TagSet(["N", "V"], "pos", "character")
    scores = np.zeros((121, 8), "f")
    scores[:60, 1] = scores[60:, 5] = 50
    opens = np.arange(121) < 2
    found = Decoder(tagset)(scores, np.array([0, 121]), tagset.allowed(opens, opens))
    assert found.lasts.tolist() == [0, 120]
    assert np.isfinite(found.confidences).all()


def by_recursion(tagset, scores, transitions):
    """Viterbi and forward-backward over every tag of every token: the best tags, their chances."""
    moves = np.where(tagset.legal_transitions(), transitions, -np.inf)
    scores = scores.astype(float)
    scores[0, ~tagset.opens] = scores[-1, ~tagset.closes] = -np.inf
    best, alpha, beta = scores.copy(), scores.copy(), np.zeros_like(scores)
    for i in range(1, len(scores)):
        best[i] += (best[i - 1, :, None] + moves).max(axis=0)
        alpha[i] += np.logaddexp.reduce(alpha[i - 1, :, None] + moves, axis=0)
        beta[-i - 1] = np.logaddexp.reduce(moves + scores[-i] + beta[-i], axis=1)
    path = [best[-1].argmax()]
    for row in best[-2::-1]:
        path.insert(0, (row + moves[:, path[0]]).argmax())
    return path, np.exp((alpha + beta)[range(len(path)), path] - np.logaddexp.reduce(alpha[-1]))


@pytest.mark.parametrize("sharpness", [0.5, 3, 10])
def test_searching_only_the_doubtful_tokens_finds_the_best_path(sharpness, monkeypatch):
    monkeypatch.setattr(decoder, "_WORKING_CELLS", 5000)
    tagset, random = TagSet(["X", "Y", "Z"], "ner", "word"), np.random.default_rng(0)
    bounds = np.cumsum([0, *random.integers(1, 60, 60), 400])
    scores = sharpness * random.normal(size=(bounds[-1], len(tagset))).astype("f")
    transitions = random.normal(size=(len(tagset), len(tagset))).astype("f")
    parts = [by_recursion(tagset, scores[a:b], transitions) for a, b in pairwise(bounds)]
    path, chances = map(np.concatenate, zip(*parts, strict=True))
    found = Decoder(tagset, transitions)(scores, bounds, None)
    assert found.path.tolist() == path.tolist()
    assert 1 - found.doubts == pytest.approx(chances, abs=1e-5)
