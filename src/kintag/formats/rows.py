"""A document as one row a token, for the writers of column formats."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kintag.arrays import IntArray
from kintag.document import Document, span_offsets
from kintag.formats.corpus import GROUP, Remarks
from kintag.settings import Scheme, Task
from kintag.text import schemes
from kintag.text.flat import aligned, flatten, ranges_of, tokens_of
from kintag.text.forms import unit_of
from kintag.text.schemes import Range
from kintag.text.splitter import Splitter, characters, words_at

_ONE_LINE = str.maketrans("\t\n\r", "   ")


@dataclass(frozen=True)
class Rows:
    text: str
    offsets: IntArray
    ranges: list[Range]
    opens_document: bool

    @property
    def words(self) -> list[str]:
        return words_at(self.text, self.offsets)

    def tags(self, task: Task, scheme: Scheme | None) -> list[str]:
        if task == "pos":
            return [label for _, _, label in self.ranges]
        if task == "cws":
            bare = [(start, stop, "") for start, stop, _ in self.ranges]
            return schemes.spell(bare, len(self.offsets), scheme or "bmes")
        return schemes.spell(self.ranges, len(self.offsets), scheme or "bio")


def rows_of(
    documents: Iterable[Document], task: Task | None, remarks: Remarks, *, by_character: bool
) -> Iterator[Rows]:
    """Lay documents out as rows. With `by_character`, segmentation has a row a character."""
    splitters = {"word": Splitter("word"), "character": Splitter("character")}
    group = None
    for document in documents:
        spans = flatten(document.spans or [])
        n_dropped = len(document.spans or ()) - len(spans)
        remarks.add("spans left out because a longer one overlaps", document.line, n_dropped)
        if task == "cws" and by_character:
            offsets = characters(document.text)
        elif task in ("pos", "cws"):
            offsets = span_offsets(spans)
        else:
            offsets = tokens_of(document, splitters[unit_of([document.text])])
        offsets = aligned(document, offsets)
        ranges = ranges_of(document, offsets)
        if len(offsets):
            previous, group = group, document.extra.get(GROUP)
            text = document.text.translate(_ONE_LINE)
            yield Rows(text, offsets, ranges, opens_document=group != previous)
