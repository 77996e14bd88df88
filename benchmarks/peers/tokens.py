"""Tokens and tags, for the peers that have no tokeniser and make no spans."""

import re
from collections.abc import Sequence

from kintag import Document, Span
from kintag.arrays import IntArray
from kintag.document import as_offsets, token_ranges
from kintag.text.schemes import Tagged, parse, spell

# As CoNLL-2003 has them: initials, ranks such as "12.", hyphenated words and numbers are whole.
WORD = re.compile(r"(?:[A-Z]\.)+|\d+\.(?= )|\w+(?:(?:[-.,&]|'(?=[A-Z]))\w+)*|'s\b|\S")
CHARACTER = re.compile(r".", re.DOTALL)


def offsets_of(text: str, token: re.Pattern[str]) -> IntArray:
    return as_offsets([match.span() for match in token.finditer(text)])


def tags_of(document: Document, token: re.Pattern[str], scheme: str) -> list[str]:
    offsets = offsets_of(document.text, token)
    places = zip(token_ranges(offsets, document.spans), document.spans, strict=True)
    return spell([(*place, span.label) for place, span in places], len(offsets), scheme)


def spans_of(text: str, tags: Sequence[str], token: re.Pattern[str]) -> list[Span]:
    """As conlleval reads a tag a token."""
    offsets, chunks = offsets_of(text, token), Tagged([list(map(parse, tags))]).chunks("bio")
    starts, ends = offsets[chunks.firsts, 0].tolist(), offsets[chunks.stops - 1, 1].tolist()
    found = zip(starts, ends, chunks.labels, strict=True)
    return [Span(start, end, label, text[start:end]) for start, end, label in found]
