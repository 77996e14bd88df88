"""Forced terms: strings that are a span wherever they stand on their own."""

import re
from collections.abc import Mapping

from kintag.document import Evidence
from kintag.memory.draft import Draft, Origin
from kintag.memory.terms import Term
from kintag.settings import Unit
from kintag.text.forms import fold
from kintag.text.phrases import Phrases, Squeezed, squeeze

_LETTERS = re.compile(r"\w+")


class ForcedTerms:
    def __init__(self, terms: Mapping[int, Term], unit: Unit) -> None:
        """Of two terms that read alike, the later counts."""
        self._unit = unit
        self._phrases: Phrases[dict[str, tuple[int, Term]]] = Phrases()
        for id_, term in terms.items():
            spellings = self._phrases.values.get(phrase := squeeze(term.text), {})
            self._phrases.add(phrase, spellings | {self._spelling(term.text): (id_, term)})

    def __bool__(self) -> bool:
        return bool(self._phrases)

    def pin(self, draft: Draft, base: int, text: Squeezed) -> None:
        """Of terms that overlap, the longest counts, and then the first."""
        taken: set[int] = set()
        found = sorted(self._phrases.find(text), key=lambda match: (match[0] - match[1], match[0]))
        for first, stop, spellings in found:
            known = spellings.get(self._spelling(text.text[slice(*text.stretch(first, stop))]))
            if not known or taken.intersection(range(first, stop)):
                continue
            id_, (term, label) = known
            tags = draft.tagset.span(stop - first, str(label))
            if draft.permits(base + first, tags) and not draft.is_taken(base + first, base + stop):
                taken.update(range(first, stop))
                cited = Evidence(id_, term, 0, len(term), str(label), 1.0, True, "term")
                draft.pin(base + first, tags, Origin("term", 1.0, cited))

    def _spelling(self, text: str) -> str:
        """Between words, a space matters: "a part" is not "apart"."""
        if self._unit == "character":
            return ""
        return " ".join(_LETTERS.findall(fold(" ".join(text.split()))))
