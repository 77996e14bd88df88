"""Whether a table's spans end after their last character or at it.

Without spaces between words, a span that is one character short looks as good as any. Punctuation
still tells: mentions are often followed by it, and seldom end in it.
"""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from kintag.errors import InputError
from kintag.settings import Ends


class Placed(NamedTuple):
    line: int
    text: str
    start: int
    end: int
    mention: str  # empty if the table doesn't give it


def ends_of(source: str, spans: Sequence[Placed]) -> Ends:
    """Exclusive, unless the spans speak against that. Only their mentions can settle it."""
    if named := [span for span in spans if span.mention]:
        fit = (span.text[span.start : span.end + 1] == span.mention for span in named)
        return "inclusive" if all(fit) and any(s.end < len(s.text) for s in named) else "exclusive"
    if any(not 0 <= span.start <= span.end < len(span.text) for span in spans):
        return "exclusive"
    n_for = sum(_is_followed_by_a_break(span, span.end) for span in spans)
    against = [span for span in spans if span.start == span.end] or [
        span
        for span in spans
        if _is_followed_by_a_break(span, span.end + 1) > _is_followed_by_a_break(span, span.end)
    ]
    if against and (len(against) > n_for or against[0].start == against[0].end):
        line, text, start, end, _ = against[0]
        problem = (
            f"The ends may be inclusive: with --ends inclusive this span is "
            f"{text[start : end + 1][-40:]!r}, and with --ends exclusive it is "
            f"{text[start:end][-40:]!r}. Pass the one that is right."
        )
        raise InputError(source, line, problem)
    return "exclusive"


def _is_followed_by_a_break(span: Placed, end: int) -> bool:
    """A closing bracket or quote is no break, since a title may end in one."""
    after = span.text[end : end + 1]
    return not after or not (after.isalnum() or unicodedata.category(after) in ("Pe", "Pf"))
