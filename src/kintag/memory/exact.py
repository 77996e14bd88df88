"""A corrected sentence comes back as corrected, wherever it occurs."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import regex

from kintag.document import as_offsets
from kintag.memory.draft import FIRM, Draft, Origin
from kintag.memory.encoded import Encoded
from kintag.settings import Unit
from kintag.text.flat import fitted
from kintag.text.graphemes import inside_graphemes
from kintag.text.phrases import Phrases, Squeezed
from kintag.text.sentences import ends_clause, sentence_stops
from kintag.text.splitter import cut_at
from kintag.text.tagset import UNKNOWN, TagSet

# Tokens. A shorter correction holds only where it is a sentence of its own, not a part of one.
_SHORTEST_PART: dict[Unit, int] = {"word": 4, "character": 6}
_LINE_BREAK = regex.compile("[\n\r\t\u2028\u2029]")
_OPENER, _CLOSER = regex.compile(r'[\p{Ps}":|•]'), regex.compile(r'[\p{Pe}":|]')
_BULLETS = frozenset("-*>")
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
        reached: dict[int, int] = {}  # by each phrase, which may not overlap itself
        for first, stop, parts in self._phrases.find(text):
            if first < reached.get(id(parts), 0):
                continue
            is_bounded = _opens_clause(text, first), _closes_clause(text, stop)
            if all(is_bounded) or stop - first >= _SHORTEST_PART[self._unit]:
                reached[id(parts)] = stop
                matches += [
                    Match(encoded, a, b, text.edges[first] - encoded.text.edges[a], is_bounded)
                    for encoded, a, b in parts
                ]
        return sorted(matches, key=lambda m: (m.encoded.correction.id, m.stop - m.first))

    def recut(self, text: Squeezed, matches: list[Match]) -> Squeezed:
        """The text, with its tokens recut where a corrected span could not lie on them."""
        places = [match.place(*span) for match in matches for span in match.spans(self._tagset)]
        sizes = [stop - first for first, stop in (text.tokens(*own) or (0, 0) for own in places)]
        if 0 not in sizes and not (self._tagset.closes.all() and max(sizes, default=1) > 1):
            return text
        stretches = as_offsets(
            [(text.position(a, is_end=False), text.position(b, is_end=True)) for a, b in places]
        )
        # What matches letter for letter may be joined otherwise here, as emoji can be.
        is_whole = ~inside_graphemes(text.text, stretches).any(axis=1)
        stretches = stretches[is_whole & (stretches[:, 0] < stretches[:, 1])]
        is_taken, latest = np.zeros(len(text.text), dtype=bool), []
        for start, end in stretches[::-1].tolist():
            if not is_taken[start:end].any():
                is_taken[start:end] = True
                latest.append((start, end))
        offsets = cut_at(text.offsets, stretches.ravel())
        return Squeezed(text.text, fitted(offsets, as_offsets(sorted(latest)), self._tagset))

    def pin(self, draft: Draft, base: int, text: Squeezed, match: Match, *, is_split: bool) -> None:
        """`base` is the text's first token in the draft. Tokens that came split are kept to."""
        encoded = match.encoded
        if (whole := text.tokens(*match.place(match.first, match.stop))) is None:
            return
        low, high = whole
        # Within a longer sentence, a name at the match's edge may be only a part of the name here.
        if not match.is_bounded[0] and draft.crossing(base + low) > FIRM:
            low = int(draft.stops[base + low]) - base
        if not match.is_bounded[1] and draft.crossing(base + high) > FIRM:
            high = int(draft.firsts[base + high]) - base

        edges = np.array(text.edges[low : high + 1]) - match.shift
        own = np.array(encoded.text.edges[match.first : match.stop + 1])
        known = encoded.tags[match.first : match.stop]
        starts = (np.searchsorted(own, edges[:-1], "right") - 1).clip(max=len(known) - 1)
        stops = np.maximum(np.searchsorted(own, edges[1:]), starts + 1)
        is_outside = (known != UNKNOWN) & ~self._tagset.in_span[known]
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


def _opens_clause(text: Squeezed, first: int) -> bool:
    if first == 0 or _LINE_BREAK.search(text.gap(first)) or ends_clause(text.words, first):
        return True
    before = text.word(first - 1)
    is_listed = before in ("、", ")") and text.word(first - 2).isdigit()
    is_bullet = before in _BULLETS and bool(text.gap(first))
    return is_listed or is_bullet or _OPENER.fullmatch(before) is not None


def _closes_clause(text: Squeezed, stop: int) -> bool:
    if stop == len(text) or _LINE_BREAK.search(text.gap(stop)) or ends_clause(text.words, stop):
        return True
    return ends_clause([text.word(stop)], 1) or _CLOSER.fullmatch(text.word(stop)) is not None
