"""The general Chinese lexicon and the user's word lists, hashed for a model."""

import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import opencc

from kintag.arrays import FloatArray
from kintag.formats.wordlist import Entry
from kintag.text.hashing import Hasher, chain
from kintag.text.lexicon import Lexicon, spell
from kintag.text.splitter import Splitter

_WEIGHT_EDGES = 4.0 ** np.arange(1, 8)
_HAN = range(0x3400, 0xA000)


@dataclass(frozen=True)
class WordList:
    terms: Sequence[str]
    types: Sequence[str]
    weights: FloatArray  # zero where there is none

    @classmethod
    def of(cls, entries: Sequence[Entry]) -> "WordList":
        weights = np.array([entry.weight or 0 for entry in entries], dtype=float)
        return cls([e.term for e in entries], [e.type or "" for e in entries], weights)


@cache
def general_words() -> WordList:
    """jieba's dictionary (MIT licence): words with their frequencies and parts of speech."""
    spec = importlib.util.find_spec("jieba")  # only its data is wanted
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(name="jieba")
    cells = Path(spec.origin).with_name("dict.txt").read_text(encoding="utf-8").split()
    return WordList(cells[::3], cells[2::3], np.array(cells[1::3], dtype=float))


@cache
def simplified_forms() -> dict[int, int]:
    """OpenCC's (Apache licence) usual simplified form of each traditional character."""
    forms = opencc.OpenCC("t2s").convert("\n".join(map(chr, _HAN))).split("\n")
    return {code: ord(form) for code, form in zip(_HAN, forms, strict=True) if form != chr(code)}


def hashed(
    words: WordList, source: int, hasher: Hasher, splitter: Splitter, *, shortest: int
) -> Lexicon:
    """Terms of fewer than `shortest` tokens are left out."""
    tokens, lengths = spell(words.terms, hasher, splitter)
    types = chain(hasher.names(words.types), source)
    weights = chain(hasher.names([f"weight {source}"]), np.digitize(words.weights, _WEIGHT_EDGES))
    fits = lengths >= shortest
    kinds = np.stack([types, weights], axis=1)[fits]
    return Lexicon.of(
        tokens[fits.repeat(lengths)], lengths[fits], kinds, words.weights[fits], source
    )
