"""A build together with the corrections, terms and label changes that its folder holds."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from kintag.arrays import Array, FloatArray, IntArray, runs
from kintag.document import Document, Evidence, labels_in
from kintag.errors import ModelError
from kintag.memory.corrections import Correction
from kintag.memory.draft import Origin
from kintag.memory.encoded import TOKEN
from kintag.memory.labels import renamer
from kintag.memory.store import Kind
from kintag.runtime.build import Build, Scored
from kintag.runtime.decoder import Decoded, Decoder
from kintag.runtime.halves import in_halves
from kintag.runtime.latticer import Latticer
from kintag.runtime.overlay import Overlay
from kintag.runtime.pipeline import Notes, Prepared
from kintag.runtime.stretches import is_long, tag_in_stretches
from kintag.runtime.studying import study
from kintag.text.tagset import TagSet
from kintag.text.units import tokens_for_all

_NEVER = -1e4
_ATTEMPTS = 3  # so that a stream of corrections can't keep a text from its answer


class Edition:
    """It takes on new corrections. Any other change to the folder calls for a new edition."""

    def __init__(self, build: Build) -> None:
        self.build = build
        folder, manifest = build.folder, build.manifest
        self._stamp, self._revision = folder.database.stamp(), folder.database.revision()
        corrections, forced = folder.corrections.all(), folder.terms.forced()
        self.dropped = folder.labels.dropped()
        self._rename = renamer(manifest.labels, folder.labels.renames()[manifest.n_renames :])
        self.learned = [self._rename(label) for label in manifest.labels]  # by the network
        used = labels_in([correction.document for correction in corrections])
        named = [term.label for term in forced.values() if term.label]
        self.tagset = self.tagset_with([*self.learned, *used, *named])
        self.unlearned = [  # labels that only the memory knows
            *map(self._rename, manifest.untrained_labels),
            *self.tagset.labels[len(self.learned) :],
        ]

        plain = build.pipeline
        reader = plain.reader
        if isinstance(reader, Latticer):
            reader = reader.with_terms(folder.terms.all(), self.learned, plain.splitter)
        decoder = Decoder(self.tagset, plain.decoder.transitions)
        self.pipeline = replace(plain, tagset=self.tagset, reader=reader, decoder=decoder)
        self.overlay = Overlay(
            self.pipeline,
            following=manifest.following,
            is_common=partial(folder.store.is_common, manifest.build),
            forced=forced,
            unlearned=self.unlearned,
            dropped=self.dropped,
        )
        self._take(corrections, after=0)

    @property
    def labels(self) -> list[str]:
        return [label for label in self.tagset.labels if label not in self.dropped]

    def tagset_with(self, labels: Sequence[str]) -> TagSet:
        manifest = self.build.manifest
        return TagSet(list(dict.fromkeys(labels)), manifest.task, manifest.unit)

    def examples(self, kind: Kind) -> list[Document]:
        documents = self.build.folder.store.documents(self.build.manifest.build, kind)
        if self.learned == self.build.manifest.labels:
            return documents
        return [document.relabelled(self._rename) for document in documents]

    def is_behind(self) -> bool:
        return self.build.folder.database.stamp() not in (self._stamp, None)

    def caught_up(self) -> "Edition":
        """This edition or a new one, as the folder now is. One thread at a time may ask."""
        folder, known = self.build.folder, self.overlay.corrections
        stamp, last = folder.database.stamp(), known[-1].correction.id if known else 0
        added = folder.corrections.all(after=last - 1)
        # The file may have been restored from a copy, and its ids used again.
        if known and added[:1] != [known[-1].correction]:
            return Edition(self.build)
        added = added[bool(known) :]
        has_new_label = set(labels_in([c.document for c in added])) - set(self.tagset.labels)
        if has_new_label or folder.database.revision() != self._revision:
            return Edition(self.build)
        self._take(added, after=last)
        self._stamp = stamp
        return self

    def study(self, documents: Sequence[Document]) -> list[Array]:
        tagset = self.tagset_with([*self.tagset.labels, *labels_in(documents)])
        return study(documents, self.build, self.pipeline, tagset)

    def _take(self, corrections: Sequence[Correction], *, after: int) -> None:
        if not corrections:
            return
        store, build = self.build.folder.corrections, self.build.manifest.build
        is_cached = self.build.device is None  # the folder's encodings are at the CPU's precision
        encodings = store.encodings(build, after=after) if is_cached else {}
        if missing := [c for c in corrections if c.id not in encodings]:
            records = self.study([correction.document for correction in missing])
            made = {c.id: record.tobytes() for c, record in zip(missing, records, strict=True)}
            encodings |= made
            with suppress(ModelError):  # in a read-only folder they are made at every opening
                if is_cached:
                    store.keep_encodings(build, made)
        for correction in corrections:
            self.overlay.add(correction, np.frombuffer(encodings[correction.id], dtype=TOKEN))

    def tag(self, documents: Sequence[Document], *, evidence: int) -> list[Document]:
        if evidence and not (self.build.has_memory or self.overlay):
            raise self.build.no_examples("show as evidence")
        short = [document for document in documents if not is_long(document)]
        tag, build = partial(self._tag, tokens=None, evidence=evidence), self.build
        # Where a transformer takes most of the time, its batches share out the cores more evenly.
        threads = build.threads if build.is_small and build.cascade is None else 1
        tagged = in_halves(tag, short, threads) if short else []
        if len(short) == len(documents):
            return tagged
        rest = iter(tagged)
        return [self._tag_long(d, evidence) if is_long(d) else next(rest) for d in documents]

    def _tag_long(self, document: Document, evidence: int) -> Document:
        return tag_in_stretches(
            document,
            self.pipeline,
            lambda stretch, tokens: self._tag([stretch], [tokens], evidence)[0],
            reach=self.overlay.longest,
        )

    def _tag(
        self, documents: Sequence[Document], tokens: Sequence[IntArray] | None, evidence: int
    ) -> list[Document]:
        """Again if another thread adds a correction meanwhile, which only some steps would see."""
        for _ in range(_ATTEMPTS):
            n_corrections = len(self.overlay.corrections)
            tagged = self._tag_once(documents, tokens, evidence)
            if len(self.overlay.corrections) == n_corrections:
                break
        return tagged

    def _tag_once(
        self, documents: Sequence[Document], tokens: Sequence[IntArray] | None, evidence: int
    ) -> list[Document]:
        prepared, scored, decoded, origins = self.decode(documents, tokens, explains=evidence > 0)
        decoded = self.overlay.shown(decoded) if self.dropped else decoded
        mentions = prepared.mentions(decoded)
        confidences = self.build.calibrated(decoded.confidences, mentions)
        reasons = self._explain(scored, decoded, evidence) if evidence else None
        notes: dict[int, Notes] = {i: (why, None, None) for i, why in enumerate(reasons or ())}

        def cite(span: int, origin: Origin, cited: list[Evidence]) -> None:
            shown = None if reasons is None else (cited + reasons[span])[:evidence]
            notes[span] = shown, origin.source, origin.evidence.id
            confidences[span] = origin.confidence

        if self.overlay.new_labels.is_active and scored.small_keys.size:
            for span in np.flatnonzero(decoded.tags >= scored.scores.shape[1]).tolist():
                first, stop = decoded.firsts[span], decoded.lasts[span] + 1
                if first not in origins:
                    with self.overlay.lock:
                        cited = self.overlay.new_labels.explain(
                            scored.small_keys, prepared.bounds, first, stop, max(evidence, 1)
                        )
                    if cited:
                        cite(span, Origin("similar", confidences[span], cited[0]), cited)
        for first, origin in origins.items():
            cite(int(np.searchsorted(decoded.firsts, first)), origin, [origin.evidence])
        return self.pipeline.documents(prepared, decoded, confidences, notes, mentions)

    def decode(
        self,
        documents: Sequence[Document],
        tokens: Sequence[IntArray] | None = None,
        *,
        explains: bool = False,
    ) -> tuple[Prepared, Scored, Decoded, dict[int, Origin]]:
        overlay, keeps_keys = self.overlay, bool(self.overlay.corrections)
        if overlay:
            tokens = tokens or [own for _, own in tokens_for_all(documents, self.pipeline.splitter)]
            prepared, found = overlay.prepare(documents, tokens)
        else:
            prepared, found = self.pipeline.prepare(documents, tokens), []
        scored = self.build.score(prepared, keeps_keys=keeps_keys, explains=explains)
        scores = self._with_all_labels(scored, prepared)
        decoded = self.pipeline.decode(prepared, scores)
        if not found:
            return prepared, scored, decoded, {}
        return prepared, scored, *overlay.apply(prepared, found, decoded, scores, scored.small_keys)

    def _with_all_labels(self, scored: Scored, prepared: Prepared) -> FloatArray:
        scores, build, new_labels = scored.scores, self.build, self.overlay.new_labels
        if n_new := len(self.tagset) - scores.shape[1]:
            scores = np.pad(scores, ((0, 0), (0, n_new)), constant_values=_NEVER)
        if self.dropped and self.tagset.task != "ner":  # every word needs another tag
            scores[:, self.overlay.hidden] = _NEVER
        if new_labels.is_active and scored.small_keys.size:
            strangeness = build.strangeness if build.has_memory else None
            with self.overlay.lock:
                new_labels.vote(scores, scored.small_keys, prepared.bounds, strangeness)
        return scores

    def _explain(self, scored: Scored, decoded: Decoded, n: int) -> list[list[Evidence]]:
        if not self.build.has_memory:
            return [[] for _ in decoded.firsts]
        lengths = decoded.lasts - decoded.firsts + 1
        return self.build.explain(scored, runs(decoded.firsts, lengths), lengths, self.tagset, n)
