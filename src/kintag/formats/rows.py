"""A document as one row a token, for the writers of column formats."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kintag.arrays import IntArray
from kintag.document import OUTSIDE, Document, span_offsets
from kintag.formats.corpus import GROUP
from kintag.formats.remarks import Remarks
from kintag.settings import Scheme, Target, Task
from kintag.text import schemes
from kintag.text.flat import aligned, flatten, is_outside, ranges_of, tokens_of
from kintag.text.forms import unit_of
from kintag.text.schemes import Range
from kintag.text.splitter import Splitter, characters, words_at

_ONE_LINE = str.maketrans("\t\n\r", "   ")


@dataclass(frozen=True)
class Rows:
    document: Document
    text: str
    offsets: IntArray
    ranges: list[Range]
    opens_document: bool

    @property
    def words(self) -> list[str]:
        return words_at(self.text, self.offsets)

    def tags(self, task: Task, scheme: Scheme | None) -> list[str]:
        if task == "pos":
            tags = [OUTSIDE] * len(self.offsets)
            for start, stop, label in self.ranges:
                tags[start:stop] = [label] * (stop - start)
            return tags
        if task == "cws":
            bare = [(start, stop, "") for start, stop, _ in self.ranges]
            return schemes.spell(bare, len(self.offsets), scheme or "bmes")
        return schemes.spell(self.ranges, len(self.offsets), scheme or "bio")

    def known(self, task: Task, scheme: Scheme | None) -> list[str | None]:
        """The tags, with None where a partly labelled document says nothing."""
        is_known = is_outside(self.document, self.offsets)
        for start, stop, _ in self.ranges:
            is_known[start:stop] = True
        pairs = zip(self.tags(task, scheme), is_known.tolist(), strict=True)
        return [tag if known else None for tag, known in pairs]


def rows_of(
    documents: Iterable[Document], task: Task | None, remarks: Remarks, to: Target
) -> Iterator[Rows]:
    by_character = to not in ("conllu", "docbin")  # for segmentation
    splitters = {"word": Splitter("word"), "character": Splitter("character")}
    group = None
    for document in documents:
        spans = flatten(document.spans or [])
        n_dropped = 0 if to == "docbin" else len(document.spans or ()) - len(spans)
        remarks.add("spans left out because a longer one overlaps", document.line, n_dropped)
        if task == "cws" and by_character:
            offsets = characters(document.text)
        elif task in ("pos", "cws") and spans and not document.partial:
            offsets = span_offsets(spans)
        else:
            offsets = tokens_of(document, splitters[unit_of([document.text])])
        offsets = aligned(document, offsets)
        ranges = ranges_of(document, offsets)
        remarks.add("blank texts, left out", document.line, not len(offsets))
        if len(offsets):
            previous, group = group, document.extra.get(GROUP)
            text = document.text.translate(_ONE_LINE) if "conll" in to else document.text
            yield Rows(document, text, offsets, ranges, opens_document=group != previous)
