"""A corrected sentence comes back as corrected, wherever it occurs."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kintag.arrays import IntArray
from kintag.document import as_offsets
from kintag.memory.draft import Draft, Origin
from kintag.memory.encoded import Encoded
from kintag.settings import Unit
from kintag.text.flat import fitted
from kintag.text.phrases import Phrases, Squeezed
from kintag.text.sentences import ends_clause, sentence_stops
from kintag.text.tagset import UNKNOWN, TagSet

# Tokens. A shorter correction holds only where it is a sentence of its own, not a part of one.
_SHORTEST_PART: dict[Unit, int] = {"word": 4, "character": 6}
_FIRM = 0.5  # the confidence of a span that runs on past a match, for it to stand
_Part = tuple[Encoded, int, int]  # a correction, and the first and the stop of some of its tokens


@dataclass(frozen=True)
class Match:
    """Places in the text are counted in squeezed letters, which no recutting of tokens moves."""

    encoded: Encoded
    first: int  # token of the correction
    stop: int
    shift: int  # from the correction's letters to the text's
    is_bounded: tuple[bool, bool]  # whether a sentence ends on its left, and on its right

    def place(self, first: int, stop: int) -> tuple[int, int]:
        edges = self.encoded.text.edges
        return edges[first] + self.shift, edges[stop] + self.shift

    def spans(self, tagset: TagSet) -> list[tuple[int, int]]:
        firsts, lasts = tagset.ranges(self.encoded.tags[self.first : self.stop])
        pairs = zip((firsts + self.first).tolist(), (lasts + self.first + 1).tolist(), strict=True)
        return [pair for pair in pairs if self.encoded.text.phrase(*pair)]


class CorrectedSentences:
    def __init__(self, tagset: TagSet, unit: Unit) -> None:
        self._tagset = tagset
        self._unit = unit
        self._phrases: Phrases[list[_Part]] = Phrases()

    def add(self, encoded: Encoded) -> None:
        """It holds as a whole, and so does each of its sentences."""
        text, tags = encoded.text, encoded.tags
        words = [word or " " for word in text.words]
        stops = sentence_stops(text.text, text.offsets[:, 0], words, self._unit)
        cuts = [s for s in stops[:-1] if tags[s] == UNKNOWN or self._tagset.opens[tags[s]]]
        for first, stop in dict.fromkeys([*pairwise([0, *cuts, len(text)]), (0, len(text))]):
            phrase = text.phrase(first, stop)
            parts = self._phrases.values.get(phrase, [])
            # Of a sentence that a correction holds twice, only the whole can tell the copies apart.
            parts = [part for part in parts if part[0] is not encoded]
            is_complete = (tags[first:stop] != UNKNOWN).all()
            self._phrases.add(phrase, [*([] if is_complete else parts), (encoded, first, stop)])

    def find(self, text: Squeezed) -> list[Match]:
        """In the order in which they take effect: oldest first, and a whole after its parts."""
        matches = []
        for first, stop, parts in self._phrases.find(text):
            is_bounded = _is_break(text, first), _is_break(text, stop) or _is_mark(text, stop)
            if all(is_bounded) or stop - first >= _SHORTEST_PART[self._unit]:
                matches += [
                    Match(encoded, a, b, text.edges[first] - encoded.text.edges[a], is_bounded)
                    for encoded, a, b in parts
                ]
        return sorted(matches, key=lambda m: (m.encoded.correction.id, m.stop - m.first))

    def tokens(self, text: Squeezed, matches: list[Match]) -> IntArray:
        """The text's tokens, recut where a corrected span could not lie on them."""
        offsets = text.offsets
        for match in matches:
            places = (match.place(*span) for span in match.spans(self._tagset))
            stretches = [
                (text.position(start, is_end=False), text.position(end, is_end=True))
                for start, end in places
            ]
            offsets = fitted(offsets, as_offsets(stretches), self._tagset)
        return offsets

    def pin(self, draft: Draft, base: int, text: Squeezed, match: Match, *, is_split: bool) -> None:
        """`base` is the text's first token in the draft. Tokens that came split are kept to."""
        encoded = match.encoded
        if (whole := text.tokens(*match.place(match.first, match.stop))) is None:
            return
        low, high = whole
        # Within a longer sentence, a name at the match's edge may be only a part of the name here.
        if not match.is_bounded[0] and draft.crossing(base + low) > _FIRM:
            low = int(draft.stops[base + low]) - base
        if not match.is_bounded[1] and draft.crossing(base + high) > _FIRM:
            high = int(draft.firsts[base + high]) - base

        edges = np.array(text.edges[low : high + 1]) - match.shift
        own = np.array(encoded.text.edges)
        starts = (np.searchsorted(own, edges[:-1], "right") - 1).clip(max=len(encoded.tags) - 1)
        stops = np.maximum(np.searchsorted(own, edges[1:]), starts + 1)
        is_outside = (encoded.tags != UNKNOWN) & ~self._tagset.in_span[encoded.tags]
        n_others = np.append(0, np.cumsum(~is_outside))
        for token in (low + np.flatnonzero(n_others[stops] == n_others[starts])).tolist():
            draft.pin(base + token, np.zeros(1, dtype=int))

        for span in match.spans(self._tagset):
            first, stop = text.tokens(*match.place(*span)) or (0, 0)
            if low <= first < stop <= high:
                label = self._tagset.label(encoded.tags[span[0]])
                tags = self._tagset.span(stop - first, label)
                if draft.permits(base + first, tags) or not (is_split or tags[0] == UNKNOWN):
                    origin = Origin("correction", 1.0, encoded.cite(*span, label, 1.0))
                    draft.pin(base + first, tags, origin)


def _is_break(text: Squeezed, token: int) -> bool:
    if token in (0, len(text)):
        return True
    return ends_clause(text.words, token) or any(c in text.gap(token) for c in "\n\r\t\u2028\u2029")


def _is_mark(text: Squeezed, token: int) -> bool:
    return ends_clause([text.word(token)], 1)
