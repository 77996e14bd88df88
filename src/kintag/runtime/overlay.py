"""Corrections and forced terms, laid over the model's answers."""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from kintag.arrays import Array, FloatArray, IntArray
from kintag.document import Document
from kintag.memory.corrections import Correction
from kintag.memory.draft import Draft, Origin
from kintag.memory.encoded import Encoded
from kintag.memory.exact import CorrectedSentences, Match
from kintag.memory.forced import ForcedTerms
from kintag.memory.novel import NewLabels
from kintag.memory.similar import SimilarMentions
from kintag.memory.terms import Term
from kintag.runtime.decoder import Decoded
from kintag.runtime.pipeline import Pipeline, Prepared
from kintag.text.flat import tags_of
from kintag.text.phrases import Squeezed
from kintag.text.tagset import UNKNOWN

_Found = list[tuple[Squeezed, list[Match]]]  # for each document


class Overlay:
    """It only grows, and threads may tag while it does."""

    def __init__(
        self,
        pipeline: Pipeline,
        *,
        following: Mapping[str, float],
        is_common: Callable[[str], bool],
        forced: Mapping[int, Term],
        unlearned: Collection[str] = (),
        dropped: Collection[str] = (),
    ) -> None:
        self._pipeline = pipeline
        tagset, unit = pipeline.tagset, pipeline.splitter.unit
        self.hidden = tagset.with_labels(dropped)
        self._n_learned = int((~tagset.with_labels(unlearned)).sum())
        self.lock = threading.RLock()
        self.corrections: list[Encoded] = []
        self.longest = 0  # tokens of a correction
        self._by_text: dict[str, list[Encoded]] = {}
        self._sentences = CorrectedSentences(tagset, unit)
        self.similar = SimilarMentions(tagset, pipeline.decoder.transitions, following, is_common)
        self.new_labels = NewLabels(tagset, set(unlearned) - set(dropped))
        self._forced = ForcedTerms(
            {i: t for i, t in forced.items() if t.label not in dropped}, unit
        )

    def __bool__(self) -> bool:
        return bool(self.corrections or self._forced)

    def add(self, correction: Correction, tokens: Array) -> None:
        """Corrections must come oldest first."""
        tagset, document = self._pipeline.tagset, correction.document
        tags = tags_of(document, tokens["offsets"], tagset)
        tags[self.hidden[tags] & (tags != UNKNOWN)] = 0 if tagset.task == "ner" else UNKNOWN
        encoded = Encoded(correction, Squeezed(document.text, tokens["offsets"]), tags, tokens)
        with self.lock:
            for part in (self._sentences, self.similar, self.new_labels):
                part.add(encoded)
            self._by_text.setdefault(document.text, []).append(encoded)
            self.longest = max(self.longest, len(tokens))
            self.corrections.append(encoded)

    def twins(self, documents: Sequence[Document]) -> list[Encoded | None]:
        """For each document, a correction that equals it. The last copies pair up first."""
        taken: set[Encoded] = set()
        found: list[Encoded | None] = []
        for document in reversed(documents):
            same = [
                e for e in self._by_text.get(document.text, ()) if e.correction.document == document
            ]
            free = [own for own in same if own not in taken] or same
            found.append(free[-1] if free else None)
            taken.update(free[-1:])
        return found[::-1]

    def prepare(
        self, documents: Sequence[Document], tokens: Sequence[IntArray]
    ) -> tuple[Prepared, _Found]:
        """Recut the tokens so that the corrected sentences among them can come back whole."""
        offsets: list[IntArray] = []
        found = []
        for document, own in zip(documents, tokens, strict=True):
            text = Squeezed(document.text, own)
            with self.lock:
                matches = self._sentences.find(text)
            if matches and not document.presplit:
                text = self._sentences.recut(text, matches)
            offsets.append(text.offsets)
            found.append((text, matches))
        return self._pipeline.prepare(documents, offsets), found

    def draft(self, prepared: Prepared, decoded: Decoded, scores: FloatArray, keys: Array) -> Draft:
        return Draft(
            self._pipeline.tagset,
            guess=decoded.path,
            confidences=decoded.confidences,
            scores=scores,
            n_learned=self._n_learned,
            keys=keys,
            allowed=prepared.allowed,
            hidden=self.hidden,
        )

    def apply(
        self, prepared: Prepared, found: _Found, decoded: Decoded, scores: FloatArray, keys: Array
    ) -> tuple[Decoded, dict[int, Origin]]:
        """A corrected sentence overrules a forced term, and that a similar mention."""
        draft = self.draft(prepared, decoded, scores, keys)
        bases = prepared.bounds[:-1].tolist()
        for document, base, (text, matches) in zip(prepared.documents, bases, found, strict=True):
            if keys.size:
                with self.lock:
                    self.similar.pin(draft, base, text)
            if self._forced:
                self._forced.pin(draft, base, text)
            for match in matches:
                self._sentences.pin(draft, base, text, match, is_split=document.presplit)
        decoder = self._pipeline.decoder
        pinned = decoder.pinned(decoded, scores, prepared.bounds, prepared.allowed, draft.pins)
        return pinned, draft.origins

    def shown(self, decoded: Decoded) -> Decoded:
        """Without the spans of dropped labels."""
        kept = np.flatnonzero(~self.hidden[decoded.tags])
        return replace(decoded, firsts=decoded.firsts[kept], lasts=decoded.lasts[kept])
