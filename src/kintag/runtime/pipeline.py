"""Documents to spans, in three steps that training and tagging share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from kintag.arrays import Array, BoolArray, FloatArray, IntArray
from kintag.document import Document, Evidence, Span
from kintag.runtime.decoder import Decoded, Decoder
from kintag.runtime.inputs import Reader, Windows
from kintag.runtime.network import Network
from kintag.text.splitter import Splitter
from kintag.text.tagset import TagSet
from kintag.text.units import units_of


@dataclass(frozen=True)
class Prepared:
    documents: Sequence[Document]
    offsets: IntArray  # (tokens, 2), document after document
    bounds: IntArray  # (documents + 1,) into the tokens
    allowed: BoolArray | None  # (tokens, tags)
    windows: Windows


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    tagset: TagSet
    splitter: Splitter
    reader: Reader
    network: Network
    decoder: Decoder

    def prepare(self, documents: Sequence[Document]) -> Prepared:
        """Split one or more documents into tokens and windows."""
        units = [units_of(document, self.splitter, self.tagset.task) for document in documents]
        may_open = np.concatenate([unit.may_open for unit in units])
        must_open = np.concatenate([unit.must_open for unit in units])
        is_free = may_open.all() and not must_open.any()
        return Prepared(
            documents,
            offsets=np.concatenate([unit.offsets for unit in units]),
            bounds=np.cumsum([0, *(len(unit.offsets) for unit in units)]),
            allowed=None if is_free else self.tagset.allowed(may_open, must_open),
            windows=self.reader(
                [(d.text, u.offsets) for d, u in zip(documents, units, strict=True)]
            ),
        )

    def stream(
        self, windows: Windows, outputs: Sequence[str]
    ) -> Iterator[tuple[IntArray, list[Array]]]:
        """Run the network, yielding each batch's token numbers and the outputs for them."""
        batches = [windows.batch(rows) for rows in windows.equal_batches()]
        results = self.network.run([inputs for inputs, _ in batches], outputs)
        for result, (_, tokens) in zip(results, batches, strict=True):
            yield tokens, result

    def encode(
        self, windows: Windows, outputs: Sequence[str], advance: Callable[[int], None] | None = None
    ) -> list[Array]:
        """The kept tokens, in order, and then each output for them. There must be a window."""
        parts = []
        for tokens, results in self.stream(windows, outputs):
            parts.append([tokens, *results])
            if advance:
                advance(len(tokens))
        order = np.argsort(np.concatenate([part[0] for part in parts]))
        return [np.concatenate(column)[order] for column in zip(*parts, strict=True)]

    def decode(self, prepared: Prepared, scores: FloatArray) -> Decoded:
        return self.decoder(scores, prepared.bounds, prepared.allowed)

    def documents(
        self, prepared: Prepared, decoded: Decoded, evidence: Sequence[list[Evidence]] | None = None
    ) -> list[Document]:
        """The input documents with the decoded spans in place of any they had."""
        offsets, tagset = prepared.offsets, self.tagset
        edges = np.stack([offsets[decoded.firsts, 0], offsets[decoded.lasts, 1]], axis=1)
        rows = list(
            zip(
                *edges.T.tolist(),
                map(tagset.label, decoded.tags.tolist()),
                decoded.confidences.round(4).tolist(),
                [None] * len(edges) if evidence is None else evidence,
                strict=True,
            )
        )
        by_token = pairwise(prepared.bounds.tolist())
        by_span = pairwise(np.searchsorted(decoded.firsts, prepared.bounds).tolist())
        tagged = []
        for document, (a, b), (c, d) in zip(prepared.documents, by_token, by_span, strict=True):
            text, tokens = document.text, document.given_offsets
            spans = [Span(s, e, label, text[s:e], p, why) for s, e, label, p, why in rows[c:d]]
            if tokens is None:
                tokens = (offsets[a:b] if tagset.task == "ner" else edges[c:d]).copy()
            tagged.append(replace(document, spans=spans, offsets=tokens, partial=False, outside=()))
        return tagged
