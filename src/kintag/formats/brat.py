"""brat's standoff files: NAME.txt holds a text, and NAME.ann its spans."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from kintag.document import Discontinuous, Document, Span
from kintag.errors import InputError
from kintag.formats.corpus import GROUP, Stream
from kintag.formats.marks import Mark, Marked, read_marked
from kintag.formats.remarks import UNREVIEWED, Remarks
from kintag.formats.source import Source, lines_of
from kintag.limits import LONGEST_TEXT
from kintag.settings import Reading

SPANS, TEXT = ".ann", ".txt"
REVIEWED = ".reviewed"  # brat gives every text an empty .ann; this says that it is meant
_PAIR = "[0-9]{1,12} [0-9]{1,12}"
_SPAN = re.compile(rf"T\S*+\s++(\S++) ++({_PAIR}(?:; ?{_PAIR})*+)(?:\s(.*))?", re.DOTALL)
_OTHER = re.compile(r"[REAMN#*]\S*\s")
_LINE = re.compile(r"[^\r\n\v\f\x1c-\x1e\x85\u2028\u2029]+")
_NAME = re.compile(r"\w[\w.-]{0,99}")


def partner(path: Path, suffix: str) -> Path | None:
    """The other file of a pair, if it is there."""
    if not path.name:
        return None
    options = (path.with_suffix(suffix), path.with_suffix(suffix.upper()))
    return next((option for option in options if option.is_file()), None)


def read(source: Source, reading: Reading) -> Stream:
    is_spans = source.suffix == SPANS
    text_file = partner(source.path, TEXT) if is_spans else source.path
    spans_file = source.path if is_spans else partner(source.path, SPANS)
    if text_file is None:
        problem = f"Its text, {source.path.with_suffix(TEXT).name}, is not beside it."
        raise InputError(source.name, None, problem)
    text = "".join((Source(text_file, reading.encoding) if is_spans else source).raw())
    if len(text) > LONGEST_TEXT:
        problem = f"This text is over the limit of {LONGEST_TEXT:,} characters. Split it."
        raise InputError(str(text_file), None, problem)
    remarks, marks = Remarks(), None
    if spans_file and not reading.texts_only:
        marks = list(_marks(spans_file, reading, remarks))
        if not (marks or remarks.counts or reading.true_negatives or partner(spans_file, REVIEWED)):
            marks = None
            remarks.add(UNREVIEWED, 1)
    marked = Marked(text, marks, 1, {GROUP: source.path.stem})
    stream = read_marked(str(spans_file or text_file), "brat", [marked], reading, remarks)
    stream.files = [text_file, *filter(None, [spans_file])]
    return stream


def _marks(path: Path, reading: Reading, remarks: Remarks) -> Iterator[Mark]:
    for number, line in lines_of(path, reading.encoding):
        if match := _SPAN.fullmatch(line := line.lstrip()):
            edges = list(map(int, re.findall("[0-9]+", match[2])))
            yield Mark(
                list(zip(edges[::2], edges[1::2], strict=True)), match[1], match[3] or None, number
            )
        elif _OTHER.match(line):
            remarks.add("relations, events, attributes and notes, left out", number)
        elif line:
            problem = "A span in brat is written as T1, a tab, SITE 0 3, a tab, and its text."
            raise InputError(str(path), number, problem)


def write(source: str, documents: Sequence[Document], folder: Path, *, predicted: bool) -> None:
    names = [str(document.extra.get(GROUP)) for document in documents]
    are_usable = all(isinstance(d.extra.get(GROUP), str) for d in documents) and all(
        map(_NAME.fullmatch, names)
    )
    if not are_usable or len({name.casefold() for name in names}) < len(names):
        names = [f"{number:0{len(str(len(names)))}}" for number in range(1, len(names) + 1)]
    labels: dict[str, None] = {}
    for name, document in zip(names, documents, strict=True):
        spans = [*(document.spans or ()), *document.discontinuous]
        for span in spans:
            labels[span.label] = None
            if len(span.label.split()) > 1:
                problem = f'brat allows no space in a label, as in "{span.label}". Rename it.'
                raise InputError(source, document.line, problem)
        rows = [_row(document.text, span) for span in spans if _LINE.search(span.text)]
        files = {
            TEXT: "\ufeff" * document.text.startswith("\ufeff") + document.text,
            SPANS: "".join(f"T{i}\t{row}\n" for i, row in enumerate(rows, 1)),
        }
        if document.spans is not None and not rows and not predicted:
            files[REVIEWED] = ""
        for suffix, content in files.items():
            (folder / f"{name}{suffix}").write_text(content, encoding="utf-8", newline="")
    sections = ["[entities]", *labels, "[relations]", "[events]", "[attributes]", ""]
    (folder / "annotation.conf").write_text("\n".join(sections), encoding="utf-8")


def _row(text: str, span: Span) -> str:
    whole = span.fragments if isinstance(span, Discontinuous) else [(span.start, span.end)]
    lines = [line for start, end in whole for line in _LINE.finditer(text, start, end)]
    places = ";".join(f"{line.start()} {line.end()}" for line in lines)
    return f"{span.label} {places}\t{' '.join(line[0] for line in lines)}"
