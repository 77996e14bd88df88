"""The names of tags that are numbers, as --label-names gives them."""

import re
from collections.abc import Sequence
from pathlib import Path

from kintag.errors import InputError
from kintag.formats.records import loads
from kintag.formats.source import lines_of
from kintag.settings import Reading

_NUMBERED = re.compile(r"([0-9]{1,9})[\s,:]+(\S+)|(\S+?)[\s,:]+([0-9]{1,9})")


def names_file(reading: Reading) -> Path | None:
    names = reading.label_names
    is_path = isinstance(names, str) and ("," not in names or Path(names[:255]).is_file())
    return Path(str(names)) if is_path else None


def label_names(reading: Reading) -> Sequence[str] | None:
    """A file has a name a line, with or without its id, or is JSON: a list or a mapping."""
    if (path := names_file(reading)) is None:
        given = reading.label_names
        return _listed(given) if isinstance(given, str) else given
    lines = [line.strip() for _, line in lines_of(path, reading.encoding) if line.strip()]
    try:
        if lines and lines[0][0] in "[{" and lines[-1][-1] in "]}":
            names = loads("\n".join(lines))
            if isinstance(names, dict):
                return _in_order(
                    [f"{a} {b}" for a, b in dict(names.get("id2label", names)).items()]
                )
            return list(map(str, names))
        if lines and all(map(_NUMBERED.fullmatch, lines)):
            return _in_order(lines)
    except (ValueError, TypeError) as error:
        problem = "This needs a name for each id from 0: one a line, or as a JSON list."
        raise InputError(str(path), None, problem) from error
    return _listed(lines[0]) if len(lines) == 1 else lines


def _listed(names: str) -> list[str]:
    return [name.strip(" \"'") for name in names.strip("[]").split(",")]


def _in_order(pairs: Sequence[str]) -> list[str]:
    matches = filter(None, map(_NUMBERED.fullmatch, pairs))
    names = {int(own[1] or own[4]): own[2] or own[3] for own in matches}
    if sorted(names) != list(range(len(pairs))):
        raise ValueError
    return [names[i] for i in range(len(names))]
