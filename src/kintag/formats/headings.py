"""What people call their columns."""

import re
from collections.abc import Sequence

from kintag.errors import InputError
from kintag.settings import Column, Reading

# Each is a list of patterns, the likeliest first.
TOKEN = ["tokens?|words?|chars?|characters?|form|字|词|字符|词语|单词"]
TEXT = ["texts?|文本", "sentences?|content|data|body|句子|内容|正文"]
_ENTITIES = ["ner|ne|(ner|bio|iob2?|bioes|bmes)_?(tags?|labels?)|bio|iob2?"]
_LABELS = [
    "tags?|labels?|标签|标注|spans|entities|annotations?|word_labels|cws_tags",
    "entity|type",
]
PARTS = ["upos", "pos(_?tags?)?|词性", "xpos"]
START = ["(start|begin)_?(offset|char|idx|pos)?|开始|起始位置"]
END = ["end_?(offset|char|idx|pos)?|结束|结束位置"]
MENTION = ["mention|span|span_text|entity_text|entity|surface|实体"]
SENTENCE_ID = ["sent(ence)?_?(id|idx|index|no|nr|num|number)?|句子?(id|编号|序号)?|句号"]
DOCUMENT_ID = ["(doc(ument)?|file|text)_?(id|idx|no|name)|doc|document|file|文档(id|编号)?"]
ROW_ID = ["((token|word|row)_?)?(id|idx|index|no|nr|num|position)|序号|编号|unnamed_0|"]


def named(names: Sequence[str], patterns: Sequence[str]) -> list[int]:
    """The columns that the likeliest pattern fits, whatever their case and punctuation."""
    plain = [re.sub(r"[\W_]+", "_", name[:40].casefold()).strip("_") for name in names]
    for pattern in patterns:
        if found := [i for i, name in enumerate(plain) if re.fullmatch(pattern, name)]:
            return found
    return []


def label_patterns(reading: Reading) -> list[str]:
    if reading.task == "pos":
        return [*PARTS, *_LABELS]
    return [*_ENTITIES, *_LABELS, *PARTS]


def is_header(cells: Sequence[str], reading: Reading, *, needs_labels: bool = True) -> bool:
    """Whether a row names a column of tokens or texts, and one of labels."""
    given = [name for name in (reading.text_column, reading.tag_column) if isinstance(name, str)]
    if given:
        return all(_exactly(cells, name) is not None for name in given)
    has_labels = not needs_labels or named(cells, label_patterns(reading))
    return bool(has_labels and named(cells, [*TOKEN, *TEXT]))


def chosen(source: str, column: Column, names: Sequence[str], used: Sequence[int]) -> int:
    """The column that an option names. `used` are those that hold anything."""
    if isinstance(column, str):
        if (found := _exactly(names, column)) is not None:
            return found
        known = f"only {', '.join(filter(None, names))[:200]}" if names else "and no header"
        raise InputError(source, None, f'There is no column "{column}", {known}.')
    if column - 1 in used:
        return column - 1
    if -len(used) <= column < 0:
        return used[column]
    raise InputError(source, None, f"There is no column {column}; the rows have {len(used)}.")


def _exactly(names: Sequence[str], name: str) -> int | None:
    folded = [own.strip().casefold() for own in names]
    return folded.index(name.casefold()) if name.casefold() in folded else None
