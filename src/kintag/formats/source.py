"""A file's lines, numbered and decoded."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from kintag.errors import InputError

STDIN = "-"
StrPath = str | PathLike[str]
Line = tuple[int, str]


def name_of(path: StrPath) -> str:
    return "<stdin>" if path == STDIN else str(path)


def lines_of(path: StrPath, encoding: str, option: str = "--encoding") -> Iterator[Line]:
    """`option` is the one that sets this file's encoding."""
    name = name_of(path)
    number = 0
    try:
        # Bad bytes are escaped, not raised, because decoding runs a block ahead of the line.
        with open(
            0 if path == STDIN else Path(path),
            encoding=encoding,
            errors="surrogateescape",
            closefd=path != STDIN,
        ) as file:
            for number, line in enumerate(file, 1):
                line.encode()  # fails on an escaped byte
                if "\0" in line:  # UTF-16 without a byte order mark is otherwise valid UTF-8
                    raise UnicodeError
                yield number, line.removeprefix("\ufeff").removesuffix("\n")
    except UnicodeError as error:
        raise InputError(
            name,
            max(number, 1),
            f"This is not {encoding} text. Name the file's encoding with {option}, "
            "such as gbk, big5, utf-16 or cp1252.",
        ) from error
    except LookupError as error:
        problem = f'"{encoding}" is not a text encoding. Try utf-8, gbk or utf-16.'
        raise InputError(name, None, problem) from error
    except OSError as error:
        raise InputError(name, None, f"{error.strerror}. Check the path.") from error


def blocks(lines: Iterator[Line]) -> Iterator[list[Line]]:
    """Runs of lines between blank ones."""
    block: list[Line] = []
    for line in lines:
        if line[1].strip():
            block.append(line)
        elif block:
            yield block
            block = []
    if block:
        yield block
