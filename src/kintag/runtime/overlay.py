"""Corrections and forced terms, laid over the model's answers."""

import threading
from collections.abc import Collection, Mapping, Sequence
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
from kintag.text.phrases import Squeezed, overlap
from kintag.text.tagset import UNKNOWN

_Found = list[tuple[Squeezed, list[Match]]]  # for each document


class Overlay:
    """It only grows, and threads may tag while it does."""

    def __init__(
        self,
        pipeline: Pipeline,
        *,
        following: Mapping[str, float],
        forced: Mapping[int, Term],
        unlearned: Collection[str] = (),
        dropped: Collection[str] = (),
    ) -> None:
        self._pipeline = pipeline
        tagset, unit = pipeline.tagset, pipeline.splitter.unit
        self.hidden = tagset.with_labels(dropped)
        self.lock = threading.RLock()
        self.corrections: list[Encoded] = []
        self._newest: dict[str, int] = {}  # by text, a place among the corrections
        self._sentences = CorrectedSentences(tagset, unit)
        self.similar = SimilarMentions(tagset, pipeline.decoder.transitions, following)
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
            self._newest[document.text] = len(self.corrections)
            self.corrections.append(encoded)

    def standing(self, document: Document) -> Correction | None:
        """The correction that equals this document, unless a later one may have overruled it."""
        with self.lock:
            if (position := self._newest.get(document.text)) is None:
                return None
            own, *later = self.corrections[position:]
        is_overruled = any(overlap(own.text.letters, other.text.letters) for other in later)
        return own.correction if own.correction.document == document and not is_overruled else None

    def prepare(self, documents: Sequence[Document]) -> tuple[Prepared, _Found]:
        """Split the documents so that the corrected sentences in them can come back whole."""
        offsets: list[IntArray] = []
        found = []
        for document in documents:
            text = Squeezed(document.text, self._pipeline.tokens(document))
            with self.lock:
                matches = self._sentences.find(text)
            if matches and not document.presplit:
                text = Squeezed(document.text, self._sentences.tokens(text, matches))
            offsets.append(text.offsets)
            found.append((text, matches))
        return self._pipeline.prepare(documents, offsets), found

    def draft(self, prepared: Prepared, decoded: Decoded, scores: FloatArray, keys: Array) -> Draft:
        return Draft(
            self._pipeline.tagset,
            guess=decoded.path,
            confidences=decoded.confidences,
            scores=scores,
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
