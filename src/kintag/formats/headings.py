"""What people call their columns, and which line of a file does that."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from kintag.document import OUTSIDE
from kintag.errors import InputError
from kintag.formats.styles import has_role
from kintag.settings import Column, Reading

# Each is a list of patterns, the likeliest first.
TOKEN = ["tokens?|words?|chars?|characters?|form|字|词|字符|词语|单词"]
TEXT = [
    "texts?|text_a|文本",
    "sentences?|content|data|body|message|description|句子|内容|正文|描述",
]
GOLD = ["(gold|true|truth|actual)(_(tags?|labels?))?"]
PREDICTED = ["(pred|predicted|predictions?|guess)(_(tags?|labels?))?"]
_ENTITIES = ["ner|ne|(ner|entity|bio|iob2?|bioes|bmes)_?(tags?|labels?)|(ent_)?(bio|iob2?)"]
_LABELS = ["tags?|labels?|标签|标注|spans|entities|annotations?|word_labels|cws_tags"]
TYPE = ["((ent|entity)_)?type|entity_group|类型|类别", "entity|实体"]
PARTS = ["upos", "pos(_?tags?)?|词性", "xpos"]
START = ["(start|begin)_?(offset|char|idx|index|pos)?|开始|起始位置"]
END = ["end_?(offset|char|idx|index|pos)?|结束|结束位置"]
MENTION = ["mention|span|span_text|entity_text|entity|surface|word|实体"]
SENTENCE_ID = ["sent(ence)?_?(id|idx|index|no|nr|num|number)?|句子?(id|编号|序号)?|句号"]
DOCUMENT_ID = ["(doc(ument)?|file|text)_?(id|idx|no|name)|doc|document|file|文档(id|编号)?"]
ROW_ID = ["((token|word|row)_?)?(id|idx|index|no|nr|num|position)|序号|编号|unnamed_0|"]

_MOST_TITLES = 10
_NOT_A_NAME = re.compile(r".{41}|\s*[0-9]{2}|.*(\w{4}\.|[!。！；])\s*$|\s*(\S+\s+){4}\S")


class Header(NamedTuple):
    line: int  # from 0
    names: list[str]
    has_labels: bool


def named(names: Sequence[object], patterns: Sequence[str]) -> list[int]:
    """The columns that the likeliest pattern fits, whatever their case and punctuation."""
    plain = [re.sub(r"[\W_]+", "_", str(name)[:40].casefold()).strip("_") for name in names]
    for pattern in patterns:
        if found := [i for i, name in enumerate(plain) if re.fullmatch(pattern, name)]:
            return found
    return []


def label_patterns(reading: Reading) -> list[str]:
    if reading.task == "pos":
        return [*PARTS, *GOLD, *_LABELS, *TYPE]
    return [*GOLD, *_ENTITIES, *_LABELS, *TYPE, *PARTS]


def with_task_of(name: str | None, reading: Reading) -> Reading:
    """A column called "ner" holds entities, even if so few are O that they look like others."""
    is_ner = reading.task is None and named([name], ["ner(_?(tags?|labels?))?"])
    return reading.model_copy(update={"task": "ner"}) if is_ner else reading


def header_in(
    lines: Sequence[str], split: Callable[[str], list[str]], reading: Reading
) -> Header | None:
    """The line that names a column of tokens or texts, below any title.

    A row of data may hold the word "text" too, so a header is first or names labels as well.
    """
    rows = [split(line[:20_000]) for line in lines[: _MOST_TITLES + 20]]
    given = [name for name in (reading.text_column, reading.tag_column) if isinstance(name, str)]
    filled = [[cell for cell in row if cell.strip()] for row in rows]
    found = None
    for i, cells in enumerate(rows[: _MOST_TITLES + 1]):
        if OUTSIDE in cells or any(map(has_role, cells)):
            break
        above, below = list(filter(None, filled[:i])), list(filter(None, filled[i + 1 :]))
        is_given = bool(given) and all(_exactly(cells, name) is not None for name in given)
        if not is_given and (any(map(_NOT_A_NAME.match, cells)) or not named(cells, TOKEN + TEXT)):
            continue
        has_labels = is_given or bool(named(cells, label_patterns(reading)))
        is_first = not above or (len(cells) > 1 and all(len(row) == 1 for row in above))
        fits = not below or len(cells) == 1 or any(len(row) > 1 for row in below)
        if fits and (has_labels or (is_first and not found)):
            found = Header(i, cells, has_labels)
            if is_first and any(len(row) == len(cells) for row in rows[i + 1 : i + 2]):
                break
    return found


def chosen(source: str, column: Column, names: Sequence[str], used: Sequence[int]) -> int:
    """The column that an option names. `used` are those that hold anything."""
    if isinstance(column, str):
        if (found := _exactly(names, column)) is not None:
            return found
        known = f", only {', '.join(filter(None, names))[:200]}" if names else " in the first rows"
        raise InputError(source, None, f'There is no column "{column}"{known}.')
    if column - 1 in used:
        return column - 1
    if -len(used) <= column < 0:
        return used[column]
    raise InputError(source, None, f"There is no column {column}; the rows have {len(used)}.")


def _exactly(names: Sequence[str], name: str) -> int | None:
    folded = [own.strip().casefold() for own in names]
    return folded.index(name.casefold()) if name.casefold() in folded else None
