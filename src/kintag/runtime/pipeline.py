"""Documents to spans, in three steps that training and tagging share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import methodcaller

import numpy as np

from kintag.arrays import Array, BoolArray, FloatArray, IntArray, runs
from kintag.document import Document, Evidence, Source, Span
from kintag.runtime.decoder import Decoded, Decoder
from kintag.runtime.inputs import Reader, Windows
from kintag.runtime.network import Network
from kintag.text.flat import tags_of
from kintag.text.splitter import Splitter
from kintag.text.tagset import TagSet
from kintag.text.units import tokens_for, units_of

Notes = tuple[list[Evidence] | None, Source | None, int | None]  # the last fields of a Span
_WIDTH_STEP = 4


@dataclass(frozen=True)
class Prepared:
    documents: Sequence[Document]
    offsets: IntArray  # (tokens, 2), document after document
    bounds: IntArray  # (documents + 1,) into the tokens
    allowed: BoolArray | None  # (tokens, tags)
    windows: Windows

    def tags(self, labelled: Sequence[Document], tagset: TagSet) -> IntArray:
        """Each token's tag, by these labellings of the documents."""
        pairs = zip(labelled, np.split(self.offsets, self.bounds[1:-1]), strict=True)
        return np.concatenate([tags_of(document, offsets, tagset) for document, offsets in pairs])

    def mentions(self, decoded: Decoded) -> list[str]:
        """The text of each span."""
        owners = np.searchsorted(self.bounds, decoded.firsts, side="right") - 1
        edges = self.offsets[decoded.firsts, 0].tolist(), self.offsets[decoded.lasts, 1].tolist()
        rows = zip(owners.tolist(), *edges, strict=True)
        return [self.documents[owner].text[start:end] for owner, start, end in rows]


@dataclass(frozen=True)
class Batch:
    """The network's outputs for the kept tokens of some windows, window after window."""

    tokens: IntArray
    n_kept: IntArray  # (windows,)
    width: int  # room for any window's tokens; the same whichever windows share the batch
    outputs: dict[str, Array]

    def only(self, rows: IntArray) -> "Batch":
        own = runs((self.n_kept.cumsum() - self.n_kept)[rows], self.n_kept[rows])
        outputs = {name: output[own] for name, output in self.outputs.items()}
        return Batch(self.tokens[own], self.n_kept[rows], self.width, outputs)


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    tagset: TagSet
    splitter: Splitter
    reader: Reader
    network: Network
    decoder: Decoder
    batching: Callable[[Windows], Iterator[IntArray]] = methodcaller("equal_batches")

    def tokens(self, document: Document) -> IntArray:
        return tokens_for(document, self.splitter)

    def prepare(
        self, documents: Sequence[Document], offsets: Sequence[IntArray] | None = None
    ) -> Prepared:
        """Split one or more documents into tokens, unless `offsets` has them, and into windows."""
        offsets = offsets or [self.tokens(document) for document in documents]
        pairs = list(zip(documents, offsets, strict=True))
        units = [units_of(document, own, self.tagset.task) for document, own in pairs]
        may_open = np.concatenate([unit.may_open for unit in units])
        must_open = np.concatenate([unit.must_open for unit in units])
        is_free = may_open.all() and not must_open.any()
        return Prepared(
            documents,
            offsets=np.concatenate(offsets),
            bounds=np.cumsum([0, *map(len, offsets)]),
            allowed=None if is_free else self.tagset.allowed(may_open, must_open),
            windows=self.reader([(document.text, own) for document, own in pairs]),
        )

    def stream(self, windows: Windows, outputs: Sequence[str]) -> Iterator[Batch]:
        """Run the network."""
        groups = list(self.batching(windows))
        batches = [windows.batch(rows) for rows in groups]
        results = self.network.run([inputs for inputs, _ in batches], outputs)
        n_kept, widths = windows.n_kept, -(-windows.lengths // _WIDTH_STEP) * _WIDTH_STEP
        for rows, (_, tokens), result in zip(groups, batches, results, strict=True):
            named = dict(zip(outputs, result, strict=True))
            batch, own = Batch(tokens, n_kept[rows], int(widths[rows[0]]), named), widths[rows]
            if own[0] == own[-1]:
                yield batch
                continue
            for width in np.unique(own).tolist():  # a packed batch has several
                yield replace(batch.only(np.flatnonzero(own == width)), width=width)

    def encode(
        self, windows: Windows, outputs: Sequence[str], advance: Callable[[int], None] | None = None
    ) -> list[Array]:
        """The kept tokens, in order, and then each output for them. There must be a window."""
        parts = []
        for batch in self.stream(windows, outputs):
            parts.append([batch.tokens, *batch.outputs.values()])
            if advance:
                advance(len(batch.tokens))
        order = np.argsort(np.concatenate([part[0] for part in parts]))
        return [np.concatenate(column)[order] for column in zip(*parts, strict=True)]

    def decode(self, prepared: Prepared, scores: FloatArray) -> Decoded:
        return self.decoder(scores, prepared.bounds, prepared.allowed)

    def documents(
        self,
        prepared: Prepared,
        decoded: Decoded,
        confidences: FloatArray | None = None,
        notes: Mapping[int, Notes] | None = None,
    ) -> list[Document]:
        """The input documents with the decoded spans in place of any they had.

        `notes` are by the number of the span.
        """
        offsets, tagset = prepared.offsets, self.tagset
        edges = np.stack([offsets[decoded.firsts, 0], offsets[decoded.lasts, 1]], axis=1)
        scores = decoded.confidences if confidences is None else confidences
        more: list[Notes | tuple[()]] = [()] * len(edges)
        for span, own in (notes or {}).items():
            more[span] = own
        labels = map(tagset.label, decoded.tags.tolist())
        rows = list(zip(*edges.T.tolist(), labels, scores.round(4).tolist(), more, strict=True))
        by_token = pairwise(prepared.bounds.tolist())
        by_span = pairwise(np.searchsorted(decoded.firsts, prepared.bounds).tolist())
        tagged = []
        for document, (a, b), (c, d) in zip(prepared.documents, by_token, by_span, strict=True):
            text, tokens = document.text, document.given_offsets
            spans = [Span(s, e, label, text[s:e], p, *rest) for s, e, label, p, rest in rows[c:d]]
            if tokens is None:
                tokens = (offsets[a:b] if tagset.task == "ner" else edges[c:d]).copy()
            tagged.append(
                replace(
                    document,
                    spans=spans,
                    offsets=tokens,
                    partial=False,
                    outside=(),
                    discontinuous=(),
                )
            )
        return tagged
