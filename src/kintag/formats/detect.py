"""Telling a file's format from its first lines."""

import re
from collections import Counter
from collections.abc import Sequence

from kintag.document import OUTSIDE
from kintag.errors import InputError
from kintag.formats import arrow, brat, parallel, table
from kintag.formats.conllu import ROW_ID
from kintag.formats.grid import fields_of, unquoted
from kintag.formats.roles import are_tags
from kintag.formats.segmented import carries_tags
from kintag.formats.source import Source
from kintag.formats.styles import PART_OF_SPEECH, UNIVERSAL, are_surely_tagged, style_of
from kintag.settings import Format, Reading
from kintag.text.forms import unit_of

_JSON = re.compile(r'\s*(\[\s*)?\{\s*("|\}|$)|\[\s*\]?\s*$')
_PACKED = {
    b"PK\3\4": "a zip archive or an Office file. Unzip it, or save the sheet as CSV UTF-8",
    b"\xd0\xcf\x11\xe0": "an Office file. Save the sheet as CSV UTF-8",
    b"\x1f\x8b": "compressed with gzip. Unpack it",
    b"%PDF-": "a PDF file. Save its text",
}


def detect(
    source: Source, reading: Reading, *, labelled: bool = False, or_text: bool = False
) -> Format:
    """The one plausible format. Any kind of JSON is jsonl here, and its records tell the rest.

    Where plain text and something else both fit, `labelled` takes the other and `or_text` the text.
    """
    if source.is_file and (found := _as_file(source, reading)):
        return found
    lines = source.head()
    filled = [line for line in lines if line.strip()]
    if not filled:
        return "text"
    if _JSON.match(filled[0]) or source.suffix in (".jsonl", ".json", ".ndjson"):
        return "jsonl"
    if source.is_file and parallel.is_half(source, reading):
        return "parallel"
    rows = [line for line in filled if not line.startswith("# ")] or filled
    n_conllu = sum(row.count("\t") == 9 and bool(ROW_ID.match(row)) for row in rows)
    if 2 * n_conllu >= len(rows) or (n_conllu and source.suffix == ".conllu"):
        return "conllu"
    if found := table.format_of(source, reading):
        return found

    rows = [row[:2000] for row in rows]
    readings = _as_columns(rows, has_breaks=len(filled) < len(lines)) or _as_segmented(rows)
    if source.suffix in (".conll", ".bio", ".bmes", ".iob") and "segmented" not in readings:
        return "conll"
    is_called_table = source.suffix in table.SUFFIXES or reading.text_column is not None
    if is_called_table and not readings and not or_text:
        return "tsv" if source.suffix == ".tsv" else "csv"
    if labelled and not readings and carries_tags(filled):
        return "segmented"  # whose reader explains what to do
    if labelled and len(readings) > 1:
        readings.remove("text")
    if or_text and len(readings) > 1:
        return "text"
    if len(readings) > 1:
        first, second = readings
        problem = f"This could be {first} or {second}. Pass --from {first} or --from {second}."
        raise InputError(source.name, None, problem)
    return readings[0] if readings else "text"


def _as_file(source: Source, reading: Reading) -> Format | None:
    """Binary formats, and brat's pairs."""
    try:
        with source.path.open("rb") as file:
            start = file.read(6)
    except OSError as error:
        raise InputError(source.name, None, f"{error.strerror}. Check the path.") from error
    for mark, kind in _PACKED.items():
        if start.startswith(mark):
            raise InputError(source.name, None, f"This is {kind}.")
    if source.suffix in arrow.SUFFIXES or start.startswith(b"PAR1\x15"):
        return "parquet"
    if source.suffix == ".spacy" or start.startswith(b"x\x9c"):  # zlib, and never UTF-8
        return "docbin"
    is_annotated = source.suffix == brat.TEXT and brat.partner(source.path, brat.SPANS)
    return (
        "brat" if source.suffix == brat.SPANS or (is_annotated and not reading.texts_only) else None
    )


def _as_columns(lines: Sequence[str], *, has_breaks: bool) -> list[Format]:
    split = [list(map(unquoted, fields_of(line))) for line in lines]
    widths = Counter(len(fields) for fields in split if len(fields) > 1)
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    if 2 * count < len(lines):
        return []
    rows = [fields for fields in split if len(fields) == width]
    columns = list(zip(*rows, strict=True))
    styles = [style_of(column) for column in columns]
    tabbed = 2 * sum("\t" in line for line in lines) > len(lines)
    if "prefixed" in styles or styles[-1] != "words" or (width == 2 and are_tags(columns[0])):
        # Codes such as I-95 look like tags too, but they don't come between Os.
        other = styles.index("prefixed") if "prefixed" in styles else 0
        marked = columns[-1 if styles[-1] != "words" else other]
        are_codes = all(tag[2:].isdecimal() for tag in marked) and not are_tags(marked)
        is_placed = tabbed or (width == 2 and marked is columns[-1])
        is_sure = OUTSIDE in map(str.upper, marked) or (is_placed and not are_codes)
        return ["conll"] if is_sure else ["conll", "text"]
    # Parts of speech have no fixed look: they are short codes that repeat.
    tags = columns[-1]
    if tabbed and has_breaks and set(tags) <= UNIVERSAL:
        return ["conll"]
    if count < 0.75 * len(lines) or 2 * sum(" " in token for token in columns[0]) > count:
        return []
    codes = [tag for tag in tags if PART_OF_SPEECH.fullmatch(tag)]
    repeats = 1 < len(set(tags)) <= 0.4 * count
    capitals = sum(tag.isupper() for tag in codes) >= 0.5 * count and len(codes) >= 0.9 * count
    is_sure = has_breaks and any(are_surely_tagged(columns[0], own) for own in columns[1:])
    readings: list[Format] = ["conll"] if is_sure else ["conll", "text"]
    if tabbed and has_breaks and (capitals or repeats):
        return readings
    if (width > 3 and not tabbed) or not (capitals or (repeats and len(codes) >= 0.9 * count)):
        return []
    return readings


def _as_segmented(lines: Sequence[str]) -> list[Format]:
    """Chinese words average under two characters; raw text has far longer runs."""
    if unit_of(lines) != "character":
        return []
    words = [word for line in lines for word in line.split() if not word.isascii()]
    if len(words) < 1.5 * len(lines):
        return []
    mean_length = sum(map(len, words)) / len(words)
    if mean_length <= 2.5 and len(words) >= 3 * len(lines):
        return ["segmented"]
    return ["segmented", "text"] if mean_length <= 3.5 else []
