"""The tokens that a model reads in a document, and where among them spans may begin."""

from dataclasses import dataclass

import numpy as np

from kintag.arrays import BoolArray, IntArray
from kintag.document import Document
from kintag.settings import Task
from kintag.text.splitter import Splitter, characters, cut_at


@dataclass(frozen=True, slots=True)
class Units:
    may_open: BoolArray  # (tokens,) False inside a word that came as one token
    must_open: BoolArray  # (tokens,) True where no span can continue from the token before


def tokens_for(document: Document, splitter: Splitter) -> IntArray:
    """Split a document for a model, never contradicting the tokens that came with it."""
    given = document.given_offsets
    if given is None:
        return splitter.split(document.text)
    return given if splitter.unit == "word" else _characters_within(document.text, given)


def units_of(document: Document, offsets: IntArray, task: Task) -> Units:
    given = document.given_offsets
    may_open = np.ones(len(offsets), dtype=bool)
    must_open = np.zeros(len(offsets), dtype=bool)
    if given is not None and len(given) < len(offsets):
        may_open[:] = False
        may_open[np.searchsorted(offsets[:, 0], given[:, 0])] = True
    if task == "pos" and given is not None:
        must_open = may_open
    elif task != "ner":  # a word never holds a space
        must_open[1:] = may_open[1:] & (offsets[1:, 0] > offsets[:-1, 1])
    return Units(may_open, must_open)


def _characters_within(text: str, tokens: IntArray) -> IntArray:
    """Cut tokens into characters that cover them exactly, invisible ones included."""
    if (tokens[:, 1] - tokens[:, 0] == 1).all():
        return tokens
    return cut_at(tokens, characters(text)[:, 0])
