"""Documents to spans, in three steps that training and tagging share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import attrgetter, methodcaller

import numpy as np

from kintag.arrays import Array, BoolArray, FloatArray, IntArray, runs
from kintag.document import Document, Evidence, Source, Span, many
from kintag.runtime.decoder import Decoded, Decoder
from kintag.runtime.inputs import Reader, Windows
from kintag.runtime.network import Network
from kintag.text.flat import tags_of
from kintag.text.splitter import Splitter
from kintag.text.tagset import TagSet
from kintag.text.tokenized import Tokenized
from kintag.text.units import allowed_tags, tokens_for, tokens_for_all

Notes = tuple[list[Evidence] | None, Source | None, int | None]  # the last fields of a Span
_NOTED = ("evidence", "source", "source_id")
# What a tagged document keeps of its input.
_INHERITED = ("text", "presplit", "extra", "line", "annotated")
_WIDTH_STEP = 4


@dataclass(frozen=True)
class Prepared:
    documents: Sequence[Document]
    offsets: IntArray  # (tokens, 2), document after document
    bounds: IntArray  # (documents + 1,) into the tokens
    allowed: BoolArray | None  # (tokens, tags)
    windows: Windows

    @property
    def tokenized(self) -> Tokenized:
        return Tokenized([own.text for own in self.documents], self.offsets, self.bounds)

    def tags(self, labelled: Sequence[Document], tagset: TagSet) -> IntArray:
        """Each token's tag, by these labellings of the documents."""
        pairs = zip(labelled, self.tokenized, strict=True)
        return np.concatenate([tags_of(own, offsets, tagset) for own, (_, offsets) in pairs])

    def edges(self, decoded: Decoded) -> IntArray:
        """(2, spans): where each starts and ends in its text."""
        return np.array([self.offsets[:, 0][decoded.firsts], self.offsets[:, 1][decoded.lasts]])

    def mentions(self, decoded: Decoded) -> list[str]:
        """The text of each span."""
        owners = self.bounds.searchsorted(decoded.firsts, side="right") - 1
        rows = zip(owners.tolist(), *self.edges(decoded).tolist(), strict=True)
        documents = self.documents
        return [documents[owner].text[start:end] for owner, start, end in rows]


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
        if offsets:
            tokens = Tokenized.of(zip((own.text for own in documents), offsets, strict=True))
        else:
            tokens = tokens_for_all(documents, self.splitter)
        allowed = allowed_tags(documents, tokens, self.tagset)
        return Prepared(documents, tokens.offsets, tokens.bounds, allowed, self.reader(tokens))

    def stream(
        self, windows: Windows, outputs: Sequence[str], *, by_width: bool = True
    ) -> Iterator[Batch]:
        """Run the network. Only the graph head needs each batch's windows to share a width."""
        groups = list(self.batching(windows))
        batches = [windows.batch(rows) for rows in groups]
        results = self.network.run([inputs for inputs, _ in batches], outputs)
        n_kept, widths = windows.n_kept, -(-windows.lengths // _WIDTH_STEP) * _WIDTH_STEP
        for rows, (_, tokens), result in zip(groups, batches, results, strict=True):
            named = dict(zip(outputs, result, strict=True))
            batch, own = Batch(tokens, n_kept[rows], int(widths[rows[0]]), named), widths[rows]
            if own[0] == own[-1] or not by_width:
                yield batch
                continue
            for width in np.unique(own).tolist():  # a packed batch has several
                yield replace(batch.only(np.flatnonzero(own == width)), width=width)

    def encode(
        self, windows: Windows, outputs: Sequence[str], advance: Callable[[int], None] | None = None
    ) -> list[Array]:
        """The kept tokens, in order, and then each output for them. There must be a window."""
        parts = []
        for batch in self.stream(windows, outputs, by_width=False):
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
        mentions: list[str] | None = None,
    ) -> list[Document]:
        """The input documents with the decoded spans in place of any they had.

        `notes` are by the number of the span. `mentions` saves finding the spans' texts again.
        """
        documents, offsets, tagset = prepared.documents, prepared.offsets, self.tagset
        edges, by_span = prepared.edges(decoded), decoded.firsts.searchsorted(prepared.bounds)
        starts, ends = edges.tolist()
        scores = decoded.confidences if confidences is None else confidences
        more = {}
        if notes:
            rows = [notes.get(span, (None,) * len(_NOTED)) for span in range(len(starts))]
            more = dict(zip(_NOTED, zip(*rows, strict=True), strict=True))
        labels = list(map(tagset.label, range(len(tagset))))
        spans = many(
            Span,
            len(starts),
            start=starts,
            end=ends,
            label=map(labels.__getitem__, decoded.tags.tolist()),
            text=mentions or prepared.mentions(decoded),
            score=scores.round(4).tolist(),
            **more,
        )
        tokens, bounds = (offsets, prepared.bounds) if tagset.task == "ner" else (edges.T, by_span)
        return many(
            Document,
            len(documents),
            spans=[spans[first:stop] for first, stop in pairwise(by_span.tolist())],
            # Copies, so that a document that is kept doesn't hold on to its whole batch.
            offsets=[
                own.offsets if own.presplit and own.offsets is not None else tokens[a:b].copy()
                for own, (a, b) in zip(documents, pairwise(bounds.tolist()), strict=True)
            ],
            **{name: map(attrgetter(name), documents) for name in _INHERITED},
        )
