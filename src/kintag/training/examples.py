"""Labelled documents as a model sees them: windows, and a tag for each token."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from kintag.arrays import Array, BoolArray, IntArray
from kintag.document import Document
from kintag.memory.index import ENTRY, entries_of
from kintag.runtime.inputs import Texts, Windows
from kintag.text.flat import aligned, as_input, tags_of
from kintag.text.phrases import Phrases, Squeezed, squeeze
from kintag.text.splitter import Splitter
from kintag.text.tagset import UNKNOWN, TagSet
from kintag.text.units import tokens_for
from kintag.training.data import Data

AnyWindows = TypeVar("AnyWindows", bound=Windows, covariant=True)


@dataclass(frozen=True)
class Examples(Generic[AnyWindows]):
    windows: AnyWindows
    entries: Array  # (tokens,) of ENTRY; the tag is UNKNOWN where the annotation is silent
    n_stored: int  # examples; those after them are corrections
    unannotated: BoolArray  # (examples, tags): those that its tokens outside any span may have

    @property
    def kept_tags(self) -> IntArray:
        """Without those of corrections, which leave no words in a build: they can be removed."""
        return np.where(self.entries["example"] < self.n_stored, self.entries["tag"], UNKNOWN)

    def sample(self, n_tokens: int, *, seed: int) -> AnyWindows:
        """Random whole windows that hold at most `n_tokens`, or one window if none fits."""
        sizes = self.windows.n_kept
        order = np.random.default_rng(seed).permutation(len(sizes))
        n_rows = np.searchsorted(sizes[order].cumsum(), n_tokens, side="right")
        return self.windows.only(np.sort(order[: max(n_rows, 1)]))

    def also_allowed(self, tokens: IntArray) -> BoolArray:
        """(tokens, tags): what the annotation leaves open, besides each token's own tag."""
        entries = self.entries[tokens]
        allowed: BoolArray = self.unannotated[entries["example"]] & (entries["tag"] == 0)[:, None]
        return allowed


def examples_of(
    data: Data,
    tagset: TagSet,
    splitter: Splitter,
    reader: Callable[[Texts], AnyWindows],
    *,
    apart: bool = False,
) -> Examples[AnyWindows]:
    documents = data.taught()
    mentions = _mentions(data, [] if apart else documents)
    texts, entries = [], [np.empty(0, dtype=ENTRY)]
    unannotated = np.zeros((len(documents), len(tagset)), dtype=bool)
    for position, document in enumerate(documents):
        offsets = aligned(document, tokens_for(as_input(document, tagset.task), splitter))
        tags = tags_of(document, offsets, tagset)
        if lacking := data.unannotated(document):
            unannotated[position] = tagset.with_labels(lacking) & (tagset.task == "ner")
            # Where the text holds a known mention of such a label, its old tags teach nothing.
            for first, stop, labels in mentions.find(Squeezed(document.text, offsets)):
                if labels & lacking and tagset.opens[tags[first]] and tagset.closes[tags[stop - 1]]:
                    tags[first:stop] = UNKNOWN
        texts.append((document.text, offsets))
        entries.append(entries_of(position, offsets, tags, tagset))
    return Examples(reader(texts), np.concatenate(entries), len(data.train), unannotated)


def _mentions(data: Data, documents: Sequence[Document]) -> Phrases[set[str]]:
    """Those of the labels that some documents were not annotated for."""
    wanted = {label for document in documents for label in data.unannotated(document)}
    mentions: Phrases[set[str]] = Phrases()
    for span in (s for d in documents if wanted for s in d.spans or () if s.label in wanted):
        phrase = squeeze(span.text)
        mentions.add(phrase, mentions.values.get(phrase, set()) | {span.label})
    return mentions
