"""A spaCy pipeline component, which spaCy finds by its entry point."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import pairwise
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span, Token
from spacy.util import filter_spans, minibatch

from kintag import api
from kintag.document import Document, as_offsets
from kintag.formats.styles import UNIVERSAL
from kintag.runtime.tagger import Tagger
from kintag.text.spacing import is_gap

_EXTENSIONS = ("kintag_score", "kintag_evidence")


class Component:
    """Sets a Doc's entities or its tokens' tags, or joins its characters into words."""

    def __init__(self, model: str, *, evidence: int, overwrite: bool, **options: Any) -> None:
        self._model, self._options = model, options
        self._evidence, self._overwrite = evidence, overwrite
        self._loaded = {os.getpid(): api.load(model, **options)}

    @property
    def tagger(self) -> Tagger:
        """Each process opens its own: a session's threads don't survive a fork."""
        if (process := os.getpid()) not in self._loaded:
            self._loaded[process] = api.load(self._model, **self._options)
        return self._loaded[process]

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.tagger.labels)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_loaded": {}}

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            tagger = self.tagger
            task, by_character = tagger.task, tagger.unit == "character"
            inputs = []
            for doc in batch:
                words = [token for token in doc if not is_gap(token.text)]
                offsets = as_offsets([(word.idx, word.idx + len(word)) for word in words])
                is_unsplit = by_character and all(len(word) == 1 for word in words)
                inputs.append(Document(doc.text, None, offsets, presplit=not is_unsplit))
            tagged = tagger.tag_many(inputs, evidence=self._evidence)
            for doc, answer in zip(batch, tagged, strict=True):
                (self._set_entities if task == "ner" else self._set_words)(doc, answer)
                yield doc

    def _set_entities(self, doc: Doc, answer: Document) -> None:
        """Entities that an earlier component set are kept, as spaCy's own recogniser keeps them."""
        kept = [] if self._overwrite else list(doc.ents)
        taken = {token.i for span in kept for token in span}
        for found, span in zip(answer.spans or (), _spans(doc, answer), strict=True):
            if taken.isdisjoint(range(span.start, span.end)):
                _describe(span, found)
                kept.append(span)
        doc.set_ents(kept)

    def _set_words(self, doc: Doc, answer: Document) -> None:
        edges = {edge for span in doc.ents for edge in (span.start, span.end)}  # merging moves them
        with doc.retokenize() as retokenizer:
            for span in filter_spans(_spans(doc, answer)):
                cuts = [span.start, *(i for i in range(span.start + 1, span.end) if i in edges)]
                for start, end in pairwise([*cuts, span.end]):
                    if end - start > 1:
                        retokenizer.merge(doc[start:end])
        are_tags = self.tagger.task == "pos"
        is_universal = are_tags and set(self.labels) <= UNIVERSAL
        for found, span in zip(answer.spans or (), _spans(doc, answer), strict=True):
            for token in span:
                _describe(token, found)
                if are_tags:
                    token.tag_ = found.label
                if is_universal:
                    token.pos_ = found.label


def _spans(doc: Doc, answer: Document) -> list[Any]:
    found = answer.spans or ()
    return [doc.char_span(s.start, s.end, s.label, alignment_mode="expand") for s in found]


def _describe(target: Span | Token, found: Any) -> None:
    """As plain data, so that the Doc can still be saved."""
    target._.kintag_score = found.score
    if found.evidence is not None:
        target._.kintag_evidence = [asdict(item) for item in found.evidence]


@Language.factory(
    "kintag", default_config={"evidence": 0, "overwrite": False, "memory": None, "threads": None}
)
def make_component(
    nlp: Language,
    name: str,
    model: str,
    evidence: int,
    overwrite: bool,
    memory: str | None,
    threads: int | None,
) -> Component:
    return Component(model, evidence=evidence, overwrite=overwrite, memory=memory, threads=threads)


for _kind in (Span, Token):
    for _name in _EXTENSIONS:
        _kind.set_extension(_name, default=None, force=True)
