"""Telling a file's format from its first lines."""

import re
from collections import Counter
from collections.abc import Sequence

from kintag.document import OUTSIDE
from kintag.errors import InputError
from kintag.formats.columns import fields_of, style_of
from kintag.formats.conllu import ROW_ID
from kintag.formats.segmented import carries_tags
from kintag.settings import Format
from kintag.text.forms import unit_of

_JSON = re.compile(r'\s*(\[\s*)?\{\s*("|\}|$)|\[$')
_WORD_TAG = re.compile(r"[!-`{-~]{1,12}|[a-z]{1,5}")  # such as NOUN, PRP$, ^ or nr


def detect(source: str, lines: Sequence[str], *, labelled: bool, or_text: bool = False) -> Format:
    """The one plausible format.

    Where plain text and something else both fit, `labelled` takes the other and `or_text` the text.
    """
    filled = [line for line in lines if line.strip()]
    if not filled:
        return "text"
    if _JSON.match(filled[0]) or (source.lower().endswith((".jsonl", ".json"))):
        return "jsonl"
    rows = [line for line in filled if not line.startswith("# ")] or filled
    n_conllu = sum(row.count("\t") == 9 and bool(ROW_ID.match(row)) for row in rows)
    if 2 * n_conllu >= len(rows) or (n_conllu and source.lower().endswith(".conllu")):
        return "conllu"

    readings = _as_columns(rows, has_breaks=len(filled) < len(lines)) or _as_segmented(filled)
    if source.lower().endswith((".conll", ".bio", ".bmes", ".iob")) and "segmented" not in readings:
        return "conll"
    if labelled and not readings and carries_tags(filled):
        return "segmented"  # whose reader explains what to do
    if labelled and len(readings) > 1:
        readings.remove("text")
    if or_text and len(readings) > 1:
        return "text"
    if len(readings) > 1:
        first, second = readings
        problem = f"This could be {first} or {second}. Pass --from {first} or --from {second}."
        raise InputError(source, None, problem)
    return readings[0] if readings else "text"


def _as_columns(lines: Sequence[str], *, has_breaks: bool) -> list[Format]:
    split = [fields_of(line) for line in lines]
    widths = Counter(len(fields) for fields in split if len(fields) > 1)
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    if 2 * count < len(lines):
        return []
    rows = [fields for fields in split if len(fields) == width]
    columns = list(zip(*rows, strict=True))
    styles = [style_of(column) for column in columns]
    tabbed = 2 * sum("\t" in line for line in lines) > len(lines)
    if "prefixed" in styles or styles[-1] != "words":
        # Codes such as I-95 look like tags too, but they don't come between Os.
        marked = columns[-1 if styles[-1] != "words" else styles.index("prefixed")]
        is_sure = OUTSIDE in marked or tabbed or (width == 2 and marked is columns[-1])
        return ["conll"] if is_sure else ["conll", "text"]
    # Parts of speech have no fixed look: they are short codes that repeat.
    tags = columns[-1]
    if count < 0.75 * len(lines) or 2 * sum(" " in token for token in columns[0]) > count:
        return []
    codes = [tag for tag in tags if _WORD_TAG.fullmatch(tag)]
    repeats = 1 < len(set(tags)) <= 0.4 * count
    capitals = sum(tag.isupper() for tag in codes) >= 0.5 * count and len(codes) >= 0.9 * count
    if tabbed and has_breaks and (capitals or repeats):
        return ["conll"]
    if (width > 3 and not tabbed) or not (capitals or (repeats and len(codes) >= 0.9 * count)):
        return []
    return ["conll"] if has_breaks else ["conll", "text"]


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
