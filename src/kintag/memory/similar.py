"""Mentions like a corrected one follow it.

A string that a correction marks, or that the model got wrong there, is looked for in new text.
Where the model's answer for it differs from that of a correction which holds the string, the
corrections compete with the model in a softmax over a few features.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from kintag.arrays import Array, FloatArray, IntArray
from kintag.memory.draft import Draft, Origin
from kintag.memory.encoded import KEY_HALF, KEY_SCALE, Encoded, leads
from kintag.text.phrases import Phrases, Squeezed
from kintag.text.tagset import UNKNOWN, TagSet

# Where the fit on a model's dev set starts, and what stands without one.
WEIGHTS = {
    "bias": 0.0,
    "distance": -1.0,  # between the contexts
    "same answer": 1.0,  # by the model, here and in the correction
    "mistaken": 0.8,  # the model was wrong in the correction
    "same mistake": -1.3,
    "lead here": -1.1,  # of the model's answer over the correction's, as a logarithm
    "lead there": 0.6,
    "same left": 1.0,  # token
    "same right": 1.0,
    "newest": 0.8,
    "crosses": -1.5,  # the confidence of a span of the model's that runs on past the string
    "agrees": -0.9,  # with the model's answer here
}
LEAST_LEAD = "least lead"  # that an unopposed fix overruled, for it to be followed regardless
_MOST_PLACES = 16  # the newest that hold a string
_LONGEST = 64  # tokens
_FIRM = 0.8  # the confidence of a crossing span, for it to stand against an unopposed fix
_SLACK, _EXTRA_LEAD = 1.5, 2.0  # how much surer than in the correction the model may be


class Place(NamedTuple):
    """An occurrence of a string in a correction."""

    encoded: Encoded
    first: int
    tags: tuple[int, ...]
    guess: tuple[int, ...]  # the model's tags there
    lead: float  # of those over the right ones
    contexts: Array  # (tokens, KEY_HALF)


@dataclass
class _Places:
    phrase: str
    n_searched: int = 0  # corrections
    found: list[Place] = field(default_factory=list)  # oldest first
    rivals: dict[tuple[int, ...], list[Place]] = field(default_factory=dict)  # by the model's tags


@dataclass(frozen=True)
class Dispute:
    first: int  # in the draft
    guess: tuple[int, ...]
    places: list[Place]  # oldest first
    features: FloatArray  # (places, len(WEIGHTS))
    # Where nothing opposes the newest fix: the lead of the answer that it overruled. Otherwise -1.
    plain_lead: float

    def verdict(self, weights: FloatArray, least_lead: float) -> tuple[Place, float] | None:
        """The place to follow and the probability of its tags, unless the model's answer wins."""
        odds = np.exp((self.features * weights).sum(axis=1)).tolist()
        is_plain = self.plain_lead >= least_lead
        totals = {self.guess: 1.0}
        for place, own in zip(self.places, odds, strict=True):
            totals[place.tags] = totals.get(place.tags, 0) + own
        best = self.places[-1].tags if is_plain else max(totals, key=totals.__getitem__)
        if best == self.guess:
            return None
        alike = [i for i, place in enumerate(self.places) if place.tags == best]
        probability = max(totals[best] / (1 + sum(odds)), 0.5 * is_plain)
        return self.places[max(alike, key=odds.__getitem__)], probability


class SimilarMentions:
    def __init__(
        self,
        tagset: TagSet,
        transitions: FloatArray,
        following: Mapping[str, float],
        is_common: Callable[[str], bool],
    ) -> None:
        """`is_common` says whether the training examples often hold a string."""
        self._is_common = lru_cache(maxsize=1 << 14)(is_common)
        self._tagset = tagset
        self._transitions = transitions
        self._weights = np.array([following.get(name, weight) for name, weight in WEIGHTS.items()])
        self._least_lead = following.get(LEAST_LEAD, 0)
        self._corrections: list[Encoded] = []
        self._phrases: Phrases[_Places] = Phrases()

    def add(self, encoded: Encoded) -> None:
        tagset, guess = self._tagset, encoded.tokens["guess"]
        self._corrections.append(encoded)
        stretches = tagset.differences(encoded.tags, guess)
        is_wrong = (encoded.tags != guess) & (encoded.tags != UNKNOWN)
        # Words that were right say little, but a name is worth knowing even then.
        for tags, keeps_all in ((encoded.tags, tagset.task == "ner"), (guess, False)):
            firsts, lasts = tagset.ranges(tags)
            spans = zip(firsts.tolist(), (lasts + 1).tolist(), strict=True)
            stretches += [(a, b) for a, b in spans if keeps_all or is_wrong[a:b].any()]
        for first, stop in stretches:
            phrase = encoded.text.phrase(first, stop)
            if stop - first <= _LONGEST and phrase not in self._phrases.values:
                self._phrases.add(phrase, _Places(phrase))

    def pin(self, draft: Draft, base: int, text: Squeezed) -> None:
        self.settle(draft, list(self.disputes(draft, base, text)))

    def settle(self, draft: Draft, disputes: Sequence[Dispute]) -> None:
        """Of strings that overlap, the longest counts, and then the likeliest."""
        won = [
            (d.first, *verdict)
            for d in disputes
            if (verdict := d.verdict(self._weights, self._least_lead))
        ]
        won.sort(key=lambda item: (-len(item[1].tags), -item[2], item[0]))
        for first, place, probability in won:
            tags = np.array(place.tags)
            if (draft.pins[first : first + len(tags)] != UNKNOWN).any():
                continue
            for token in np.flatnonzero(~self._tagset.in_span[tags]).tolist():
                draft.pin(first + token, tags[token : token + 1])
            for a, b in zip(*(ends.tolist() for ends in self._tagset.ranges(tags)), strict=True):
                label = self._tagset.label(tags[a])
                cited = place.encoded.cite(place.first + a, place.first + b + 1, label, probability)
                draft.pin(first + a, tags[a : b + 1], Origin("similar", probability, cited))

    def disputes(self, draft: Draft, base: int, text: Squeezed) -> Iterator[Dispute]:
        for first, stop, known in self._phrases.find(text):
            guess = tuple(draft.guess[base + first : base + stop].tolist())
            if (places := self._rivals(known, guess)) and (
                dispute := self._dispute(draft, base, text, first, guess, places)
            ):
                yield dispute

    def _rivals(self, known: _Places, guess: tuple[int, ...]) -> list[Place]:
        """The places that have a say against these tags; none, if all of them agree."""
        found = self._places(known)
        if guess not in known.rivals:
            opens, closes = self._tagset.opens, self._tagset.closes
            places = [
                place
                for place in found
                if len(place.tags) == len(guess)
                and (place.tags == guess or (opens[place.tags[0]] and closes[place.tags[-1]]))
            ]
            known.rivals[guess] = places if any(own.tags != guess for own in places) else []
        return known.rivals[guess]

    def _dispute(
        self,
        draft: Draft,
        base: int,
        text: Squeezed,
        first: int,
        guess: tuple[int, ...],
        places: list[Place],
    ) -> Dispute | None:
        size, start = len(guess), base + first
        sides = np.array([draft.crossing(start), draft.crossing(start + size)])
        crosses = sides.max()
        # Inside a longer span that the model is sure of, only the same mistake is looked into.
        if crosses > _FIRM and all(place.tags == guess or place.guess != guess for place in places):
            return None
        is_permitted = {t: draft.permits(start, np.array(t)) for t in {p.tags for p in places}}
        if not all(is_permitted.values()):
            places = [place for place in places if is_permitted[place.tags]]
            is_open = any(place.tags != guess for place in places)
            return self._dispute(draft, base, text, first, guess, places) if is_open else None

        tags, ours = np.array([place.tags for place in places]), np.array(guess)  # (places, size)
        theirs = np.array([place.guess for place in places])
        contexts = np.array([place.contexts for place in places], dtype=np.float32)
        contexts -= draft.keys[start : start + size, :KEY_HALF]
        scores = draft.scores[start : start + size]
        here = leads(scores, ours, tags).sum(axis=1)
        there = np.array([place.lead for place in places])
        here = np.maximum(here + self._moves(ours) - self._moves(tags), 0)
        there = np.maximum(there + self._moves(theirs) - self._moves(tags), 0)
        agrees, same = (tags == ours).all(axis=1), (theirs == ours).all(axis=1)
        mistaken = (theirs != tags).any(axis=1)
        around = np.array(
            [
                [p.encoded.text.word(p.first + i) == text.word(first + i) for i in (-1, size)]
                for p in places
            ]
        )
        features = np.column_stack(
            [
                np.ones(len(places)),
                np.linalg.norm(contexts, axis=2).mean(axis=1) / KEY_SCALE,
                same,
                mistaken,
                same & mistaken,
                np.log1p(here),
                np.log1p(there) * same,
                around,
                np.arange(len(places)) == len(places) - 1,
                crosses * ~agrees,
                agrees,
            ]
        )
        alike = (tags == tags[-1]).all(axis=1)
        # A name is a name anywhere. Other fixes hang on the context, which the model's lead shows.
        is_name = self._tagset.in_span[tags[-1]].all() and (self._tagset.task == "ner" or size > 2)
        is_plain = (
            not agrees.any()
            and (mistaken & alike).any()
            and (is_name or here[-1] <= _SLACK * there[alike].max() + _EXTRA_LEAD)
            and ((sides <= _FIRM * (size > 2)) | (same[-1] & around[-1])).all()
            and len(text.phrase(first, first + size)) > 1
        )
        # That a common word was once a name, or a verb, says little of it in other company.
        is_word = self._tagset.task != "ner" or not self._tagset.in_span[ours].any()
        if is_plain and is_word and len(places) == 1 and not around.any():
            string = text.text[slice(*text.stretch(first, first + size))]
            is_plain = tags.max() >= draft.n_learned or not self._is_common(string)
        return Dispute(
            start, guess, places, features, float(there[alike].max()) if is_plain else -1
        )

    def _moves(self, tags: IntArray) -> FloatArray:
        total: FloatArray = self._transitions[tags[..., :-1], tags[..., 1:]].sum(axis=-1)
        return total

    def _places(self, known: _Places) -> list[Place]:
        """Corrections are searched for a string only once it turns up, and each of them once."""
        if known.n_searched < len(self._corrections):
            newest: dict[tuple[str, int], Place] = {}  # for each place in each sentence
            for place in self._search(known):
                text = place.encoded.text
                newest.setdefault((text.letters, text.edges[place.first]), place)
                if len(newest) == _MOST_PLACES:
                    break
            known.found, known.n_searched = list(newest.values())[::-1], len(self._corrections)
            known.rivals.clear()
        return known.found

    def _search(self, known: _Places) -> Iterator[Place]:
        """Newest first."""
        phrase = known.phrase
        for encoded in reversed(self._corrections[known.n_searched :]):
            text, start = encoded.text, -1
            while (start := text.letters.find(phrase, start + 1)) >= 0:
                if tokens := text.tokens(start, start + len(phrase)):
                    tags = tuple(encoded.tags[slice(*tokens)].tolist())
                    if UNKNOWN not in tags:
                        own = encoded.tokens[slice(*tokens)]
                        guess, lead = tuple(own["guess"].tolist()), sum(own["lead"].tolist())
                        yield Place(encoded, tokens[0], tags, guess, lead, own["key"][:, :KEY_HALF])
        yield from reversed(known.found)
