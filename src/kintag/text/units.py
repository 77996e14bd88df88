"""The tokens that a model reads in a document, and where among them spans may begin."""

from collections.abc import Sequence

import numpy as np

from kintag.arrays import BoolArray, IntArray
from kintag.document import Document
from kintag.text.splitter import Splitter, characters, cut_at
from kintag.text.tagset import TagSet
from kintag.text.tokenized import Tokenized


def tokens_for(document: Document, splitter: Splitter) -> IntArray:
    """Split a document for a model, never contradicting the tokens that came with it."""
    given = document.given_offsets
    if given is None:
        return splitter.split(document.text)
    return given if splitter.unit == "word" else _characters_within(document.text, given)


def tokens_for_all(documents: Sequence[Document], splitter: Splitter) -> Tokenized:
    if any(document.presplit for document in documents):
        return Tokenized.of((own.text, tokens_for(own, splitter)) for own in documents)
    return splitter.split_all([document.text for document in documents])


def allowed_tags(
    documents: Sequence[Document], tokens: Tokenized, tagset: TagSet
) -> BoolArray | None:
    """(tokens, tags): those that keep to the given words and to spaces. None if all of them do."""
    offsets, bounds = tokens.offsets, tokens.bounds
    may_open = np.ones(len(offsets), dtype=bool)  # False inside a word that came as one token
    must_open = np.zeros(len(offsets), dtype=bool)  # no span can continue from the token before
    if tagset.task != "ner":  # a word never holds a space
        must_open[1:] = offsets[1:, 0] > offsets[:-1, 1]
        must_open[bounds[bounds < len(offsets)]] = False
    for i, document in enumerate(documents):
        if not document.presplit or (given := document.offsets) is None:
            continue
        own = slice(bounds[i], bounds[i + 1])
        if len(given) < own.stop - own.start:
            may_open[own] = False
            may_open[own.start + np.searchsorted(offsets[own, 0], given[:, 0])] = True
        if tagset.task == "pos":
            must_open[own] = True
    is_free = may_open.all() and not must_open.any()
    return None if is_free else tagset.allowed(may_open, must_open & may_open)


def _characters_within(text: str, tokens: IntArray) -> IntArray:
    """Cut tokens into characters that cover them exactly, invisible ones included."""
    if (tokens[:, 1] - tokens[:, 0] == 1).all():
        return tokens
    return cut_at(tokens, characters(text)[:, 0])
