"""What the columns of a table are for, told from their names and their first cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median

from kintag.formats import headings
from kintag.formats.cells import NUMBER
from kintag.formats.styles import PART_OF_SPEECH, Tagging, are_surely_tagged, style_of
from kintag.formats.tokens import tags_in, words_for
from kintag.settings import Reading
from kintag.text.forms import unit_of
from kintag.text.schemes import Tagged

Rows = Sequence[Sequence[str]]
_LIST = re.compile(r"""[\[{][\[\]{}("']""")
_LONGEST_TOKEN = {"word": 14, "character": 3}  # at the median


@dataclass(frozen=True)
class Sample:
    """The first rows of a table, without the empty ones."""

    names: Sequence[str]  # empty if there is no header
    rows: Rows
    has_breaks: bool = False  # empty rows between others

    @property
    def width(self) -> int:
        return len(self.names) or max(map(len, self.rows), default=1)

    def column(self, i: int) -> list[str]:
        return [row[i] for row in self.rows if i < len(row) and row[i].strip()]

    def offset_columns(self) -> list[int]:
        """Of starts and ends, or none. Columns of those names may hold dates instead."""
        named = [headings.named(self.names, own) for own in (headings.START, headings.END)]
        columns = [
            own[0] for own in named if own and all(map(NUMBER.fullmatch, self.column(own[0])[:3]))
        ]
        return columns if len(columns) == 2 else []

    def text_column(self, source: str, reading: Reading) -> int | None:
        """Of the texts or the tokens. A column called "words" may only count them."""
        if reading.text_column is not None:
            return headings.chosen(source, reading.text_column, self.names, range(self.width))
        found = []
        for patterns in (headings.TOKEN, *([own] for own in headings.TEXT)):
            columns = {i: self.column(i) for i in headings.named(self.names, patterns)}
            lengths = {i: fmean(map(len, own)) for i, own in columns.items() if _are_worded(own)}
            found += [max(lengths, key=lengths.__getitem__)] if lengths else []
        if self.offset_columns() and not any(are_tags(self.column(i)) for i in range(self.width)):
            found.sort(key=lambda i: -max(map(len, self.column(i))))  # the others are mentions
        if len(found) > 1 and found[0] in headings.named(self.names, headings.TOKEN):
            tokens, texts = map(self.column, found[:2])
            n_repeats = sum(above == below for above, below in pairwise(texts))
            is_context = 2 * n_repeats >= len(tokens) - 1 or 2 * len(texts) <= len(tokens)
            is_tagged = any(are_tags(self.column(i)) for i in range(self.width))
            if not (_LIST.match(tokens[0]) or is_tagged or is_context):
                return found[1]
        return next(iter(found or headings.named(self.names, headings.TOKEN + headings.TEXT)), None)

    def has_tags(self) -> bool:
        """Whether most rows begin or end with one tag, beside a token."""
        wide = [own for row in self.rows if len(own := list(filter(None, row))) > 1]
        if 2 * len(wide) <= len(self.rows):
            return False
        ends = ([row[-1] for row in wide], [row[0] for row in wide])
        n_phrases = sum(len(row[-2].split()) > 1 or len(row[1].split()) > 1 for row in wide)
        return any(map(are_tags, ends)) and (2 * n_phrases <= len(wide) or self.has_breaks)

    def are_pairs(self) -> bool:
        """Whether each row is a sentence and then its tags."""
        pairs = [(row[0], tags_in(row[1])) for row in self.rows if len(row) == 2]
        fitting = [
            len(tags) for text, tags in pairs if len(tags) == len(words_for(text, len(tags)))
        ]
        if 2 * len(fitting) <= len(self.rows) or 3 * sum(n > 1 for n in fitting) < len(fitting):
            return False
        return style_of([tag for _, own in pairs for tag in own]) in ("prefixed", "roles")

    def has_a_token_a_row(self, text: int | None) -> bool:
        if self.are_pairs():
            return False
        if text is None:
            lasts = self.column(self.width - 1) if self.width > 1 else []
            are_parts = self.has_breaks and all(map(PART_OF_SPEECH.fullmatch, lasts))
            tokens = self.column(self.width - 2)
            return self.has_tags() or (
                are_parts and _are_short(tokens) and are_surely_tagged(tokens, lasts)
            )
        cells = self.column(text)
        others = [self.column(i) for i in range(self.width) if i != text]
        if 4 * sum(bool(_LIST.match(cell)) for row in self.rows for cell in row) > len(self.rows):
            return False
        is_named = text in headings.named(self.names, headings.TOKEN)
        if any(map(are_tags, others)) and 2 * sum(" " in cell for cell in cells) <= len(cells):
            return is_named or not self.offset_columns()
        has_ids = headings.named(self.names, [*headings.SENTENCE_ID, *headings.PARTS])
        is_listed = self.has_breaks and not any(" " in cell for own in others for cell in own)
        is_listed |= any(style_of(own) == "inside" for own in others if own)
        is_likely = is_named or (bool(others) and (is_listed or has_ids not in ([], [text])))
        return is_likely and _are_short(cells) and (is_named or not self.offset_columns())


def are_tags(cells: Sequence[str]) -> bool:
    """Codes such as B-101 and grades such as B look like tags too, but they don't make spans."""
    style = style_of(cells or ["?"])
    if style not in ("prefixed", "roles") or not (tagging := Tagging.of(cells, None)):
        return False
    if style == "prefixed" and tagging.outside in cells:
        return True
    tagged = Tagged([list(filter(None, map(tagging.parse, cells)))])
    chunks = tagged.chunks(tagged.scheme(), lone_begin=True)
    is_long = chunks.stops - chunks.firsts > 1
    return bool(is_long.any() and tagged.has_role("B").any() and chunks.well_formed.mean() >= 0.9)


def _are_worded(cells: Sequence[str]) -> bool:
    return 3 * sum(any(map(str.isalpha, cell)) for cell in cells) > len(cells)


def _are_short(cells: Sequence[str]) -> bool:
    if not cells or 5 * sum(len(cell.split()) > 1 for cell in cells) > len(cells):
        return False
    return median(map(len, cells)) <= _LONGEST_TOKEN[unit_of(cells)]
