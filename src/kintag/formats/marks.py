"""Placing an annotation tool's spans on their text.

Tools count an emoji or a CRLF as one or as two. A span's own text tells which. Without that, the
format's usual count is taken only if the file's spans bear it out.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, product
from typing import Any, NamedTuple

from kintag.document import Discontinuous, Document, Span
from kintag.errors import InputError
from kintag.formats.checking import cut_words, in_order, trimmed
from kintag.formats.corpus import Stream
from kintag.formats.counting import Counting
from kintag.formats.remarks import Remarks
from kintag.settings import Format, Reading

Stretch = tuple[int, int]
Placing = list[list[Stretch]]  # each mark's fragments, in code points


class Mark(NamedTuple):
    fragments: list[Stretch]  # as the tool counts
    label: str
    text: str | None = None  # as the tool recorded it
    line: int | None = None  # if it has its own
    score: float | None = None


@dataclass(frozen=True)
class Marked:
    text: str
    marks: Sequence[Mark] | None  # None if the text is unlabelled
    line: int
    extra: Mapping[str, Any] = field(default_factory=dict)


def read_marked(
    source: str,
    format: Format,
    texts: Sequence[Marked],
    reading: Reading,
    remarks: Remarks,
    *,
    usual: Counting = Counting(),  # noqa: B008
) -> Stream:
    if reading.texts_only:
        texts = [replace(marked, marks=None) for marked in texts]
    countings = _countings(usual, reading)
    placings: dict[int, Placing] = {}
    votes: Counter[Counting] = Counter()  # against each, by the spans that have their text
    doubtful = []
    for i, marked in enumerate(texts):
        is_telling = any(own.changes(marked.text) for own in countings)
        if marked.marks and all(mark.text is not None for mark in marked.marks):
            placings[i] = _by_own_text(source, marked, countings)
            votes.update(c for c in countings if is_telling and _place(marked, c) != placings[i])
        elif marked.marks and is_telling:
            doubtful.append(i)
        elif marked.marks:
            placings[i] = _checked(source, marked, countings[0])
    if doubtful:
        known = {_slice(texts[i].text, own) for i, placing in placings.items() for own in placing}
        counting = _settle(source, [texts[i] for i in doubtful], countings, known, votes)
        placings |= {i: _checked(source, texts[i], counting) for i in doubtful}
    documents = [_document(own, placings.get(i, []), remarks) for i, own in enumerate(texts)]
    return Stream(
        source=source, format=format, documents=documents, remarks=remarks, has_offsets=True
    )


def _countings(usual: Counting, reading: Reading) -> list[Counting]:
    """Those that the options leave open, the usual one first."""
    units = [reading.offsets == "utf-16"] if reading.offsets else [usual.utf16, not usual.utf16]
    as_saved, as_one = Counting(), Counting(line_end="one")
    ends = {"one": [as_one], "two": [as_saved], None: [as_saved, as_one]}[reading.crlf]
    return [replace(counting, utf16=utf16) for counting, utf16 in product(ends, units)]


def _place(marked: Marked, counting: Counting) -> Placing | None:
    """None unless every span is inside the text and is what its own text says."""
    marks = marked.marks or ()
    offsets = counting.read(marked.text, [n for m in marks for pair in m.fragments for n in pair])
    if offsets is None:
        return None
    pairs = zip(offsets[::2], offsets[1::2], strict=True)
    placing = [list(islice(pairs, len(mark.fragments))) for mark in marks]
    for mark, own in zip(marks, placing, strict=True):
        if any(start >= end for start, end in own):
            return None
        if mark.text is not None and not _same(_slice(marked.text, own), mark.text):
            return None
    return placing


def _slice(text: str, fragments: Sequence[Stretch]) -> str:
    return " ".join(text[start:end] for start, end in fragments)


def _same(found: str, recorded: str) -> bool:
    """Tools collapse spaces, and Label Studio spells out line breaks."""
    return found == recorded or found.replace("\\n", " ").split() == (
        recorded.replace("\\n", " ").split()
    )


def _by_own_text(source: str, marked: Marked, countings: Sequence[Counting]) -> Placing:
    for counting in countings:
        if (placing := _place(marked, counting)) is not None:
            return placing
    # The text has been saved again since it was annotated.
    changed = [*countings, *(replace(own, line_end="two") for own in countings)]
    for counting in [*changed, *(replace(own, lead=1) for own in changed)]:
        if (placing := _place(marked, counting)) is not None:
            return placing
    return _checked(source, marked, countings[0])


def _checked(source: str, marked: Marked, counting: Counting) -> Placing:
    if (placing := _place(marked, counting)) is not None:
        return placing
    text, marks = marked.text, marked.marks or []
    while len(marks) > 1:  # halve, since each try costs a pass over the text
        half = marks[: len(marks) // 2]
        is_wrong = _place(replace(marked, marks=half), counting) is None
        marks = half if is_wrong else marks[len(half) :]
    (mark,) = marks
    start, end = mark.fragments[0][0], mark.fragments[-1][1]
    if placed := _place(replace(marked, marks=[mark._replace(text=None)]), counting):
        problem = (
            f"The span {start}-{end} covers {_slice(text, placed[0])[:60]!r}, but its text is "
            f"{mark.text!r:.60}. The text may have been edited since it was annotated."
        )
    else:
        problem = (
            f"The span {start}-{end} is empty, cuts a character in two or lies outside the text, "
            f"which has {len(text)} characters."
        )
    raise InputError(source, mark.line or marked.line, problem)


def _settle(
    source: str,
    texts: Sequence[Marked],
    countings: Sequence[Counting],
    known: set[str],
    votes: Counter[Counting],
) -> Counting:
    """The counting for spans that have no text of their own. Refuses to guess."""
    placings = {own: [_place(marked, own) for marked in texts] for own in countings}
    if proven := [own for own in countings if not votes[own]]:
        countings = proven
    usual, *rivals = countings
    faults = {
        own: [_faults(m.text, placing, known) for m, placing in zip(texts, all_, strict=True)]
        for own, all_ in placings.items()
    }
    for rival in sorted(rivals, key=lambda own: sum(faults[own])):
        differing = [i for i, own in enumerate(placings[rival]) if own != placings[usual][i]]
        gain = sum(faults[usual]) - sum(faults[rival])
        # doccano's emoji always count two. Other counts vary, so even a tie is in doubt.
        is_settled = usual.utf16 and not rival.utf16
        if differing and (gain > 0 or (gain == 0 and not is_settled)):
            i = max(differing, key=lambda i: faults[usual][i] - faults[rival][i])
            problem = _doubt(
                texts[i].text, (usual, placings[usual][i]), (rival, placings[rival][i])
            )
            raise InputError(source, texts[i].line, problem)
    return usual


def _faults(text: str, placing: Placing | None, known: set[str]) -> float:
    """Signs that spans are shifted: they cut words, or begin or end on spaces and punctuation."""
    if placing is None:
        return 10.0
    edges = [edge for own in placing for edge in (own[0][0], own[-1][1])]
    faults = float(sum(cut_words(text, edges)))
    for own in placing:
        found = _slice(text, own)
        faults += "\n" in found or "\r" in found
        faults += sum(0.5 for edge in (found[0], found[-1]) if not edge.isalnum())
        faults -= found in known
    return faults


def _doubt(
    text: str, usual: tuple[Counting, Placing | None], rival: tuple[Counting, Placing | None]
) -> str:
    pairs = zip(usual[1] or (), rival[1] or (), strict=False)
    mark = next((i for i, (ours, theirs) in enumerate(pairs) if ours != theirs), 0)

    def reading(counting: Counting, placing: Placing | None) -> str:
        options = []
        if usual[0].utf16 != rival[0].utf16:
            options.append(f"--offsets {'utf-16' if counting.utf16 else 'code-points'}")
        if usual[0].line_end != rival[0].line_end:
            options.append(f"--crlf {'one' if counting.line_end == 'one' else 'two'}")
        if not placing:
            return f"with {' '.join(options)} it is outside the text"
        own = placing[mark]
        found = f"{_slice(text, own)[:40]!r} at {own[0][0]}-{own[-1][1]}"
        return f"with {' '.join(options)} it is {found}"

    causes = ["each CRLF"] * (usual[0].line_end != rival[0].line_end)
    causes += ["each emoji or rare character"] * (usual[0].utf16 != rival[0].utf16)
    return (
        f"The offsets may count {' and '.join(causes)} as one character or as two, which shifts a "
        f"span: {reading(*rival)}, and {reading(*usual)}. Pass the one that is right."
    )


def _document(marked: Marked, placing: Placing, remarks: Remarks) -> Document:
    text, line = marked.text, marked.line
    if marked.marks is None:
        return Document(text, extra=marked.extra, line=line)
    spans, broken = [], []
    for mark, own in zip(marked.marks, placing, strict=True):
        fragments = _joined(text, own)
        if len(fragments) > 1:
            broken.append(Discontinuous.of(text, fragments, mark.label))
        else:
            ((start, end),) = fragments
            span = Span(start, end, mark.label, text[start:end], mark.score)
            spans.append(trimmed(span, mark.line or line, remarks))
    spans = in_order(spans, line, remarks)
    return Document(text, spans, extra=marked.extra, line=line, discontinuous=tuple(broken))


def _joined(text: str, fragments: Sequence[Stretch]) -> list[Stretch]:
    """Fragments with only spaces between them are one: brat cuts a span at each line break."""
    first, *later = sorted(fragments)
    joined = [first]
    for start, end in later:
        if text[joined[-1][1] : start].strip():
            joined.append((start, end))
        else:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
    return joined
