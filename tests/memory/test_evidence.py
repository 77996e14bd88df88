from collections import Counter

import numpy as np
import pytest

from kintag.document import Evidence
from kintag.memory.evidence import explain
from kintag.memory.index import ENTRY
from kintag.text.tagset import TagSet

TAGSET = TagSet(["X", "Y"], "ner", "word")
MENTIONS = np.array([(e, s, s + 2, (e + s) % 9) for e in range(3) for s in (0, 2, 7)], dtype=ENTRY)


@pytest.mark.parametrize("n", [1, 3, 10**30])
@pytest.mark.parametrize("seed", range(5))
def test_the_weightiest_mentions_are_those_that_counting_finds(n, seed):
    random = np.random.default_rng(seed)
    lengths = random.integers(1, 5, 30)
    entries = random.choice(MENTIONS, (lengths.sum(), 4))
    shares = random.choice(np.float32([0, 0, 0.125, 0.25, 0.1]), entries.shape)  # with ties
    voted = random.random(len(shares)) < 0.3
    expected = []
    for stop, length in zip(lengths.cumsum().tolist(), lengths.tolist(), strict=True):
        totals, voters = Counter(), set()
        for token in range(stop - length, stop):
            for mention, share in zip(entries[token].tolist(), shares[token].tolist(), strict=True):
                totals += {mention: share / length}
                voters |= {mention} if voted[token] and share else set()
        best = sorted(totals, key=lambda mention: (-totals[mention], mention))[:n]
        expected.append(
            [
                Evidence(m[0], "", *m[1:3], TAGSET.label(m[3]), round(totals[m], 4), m in voters)
                for m in best
            ]
        )

    def texts(positions):
        return {i: (i, "") for i in positions}

    assert explain(entries, shares, voted, lengths, tagset=TAGSET, texts=texts, n=n) == expected
