"""A file's lines, numbered and decoded."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from os import PathLike
from pathlib import Path

from kintag.errors import InputError
from kintag.limits import LONGEST_JSON_LINE, LONGEST_TEXT

STDIN = "-"
StrPath = str | PathLike[str]
Line = tuple[int, str]

_HEAD_LINES, _HEAD_CHARACTERS, _HEAD_WIDTH = 1000, 1_000_000, 200_000


class Source:
    """A file that is opened on first use and only once, so that a pipe too can be looked into."""

    def __init__(self, path: StrPath, encoding: str) -> None:
        self.name = name_of(path)
        self.path = Path(path)
        self.is_file = path != STDIN and self.path.is_file()
        self.suffix = self.path.suffix.lower()
        self._seen: list[str] = []
        self._rest = _raw_lines(path, encoding, "--encoding")

    def head(self) -> list[str]:
        """The start of the first lines, from which the format is told."""
        size = sum(map(len, self._seen))
        while len(self._seen) < _HEAD_LINES and size < _HEAD_CHARACTERS:
            if (line := next(self._rest, None)) is None:
                break
            self._seen.append(line)
            size += len(line)
        lines = _numbered(line[:_HEAD_WIDTH] for line in self._seen[:_HEAD_LINES])
        return [text for _, text in lines]

    def keep(self) -> None:
        """Hold the whole file, so that it can be gone through more than once."""
        self._seen += self._rest

    def raw(self, skipped: int = 0) -> Iterator[str]:
        """The lines with their own line ends, after as many of the head's."""
        starts = (
            i for i, line in enumerate(self._seen) if not i or _is_new(line, self._seen[i - 1])
        )
        first = next(islice(starts, skipped, None), len(self._seen))
        return chain(self._seen[first:], self._rest)

    def lines(self) -> Iterator[Line]:
        return _numbered(self.raw())


def name_of(path: StrPath) -> str:
    return "<stdin>" if path == STDIN else str(path)


def lines_of(path: StrPath, encoding: str, option: str = "--encoding") -> Iterator[Line]:
    """`option` is the one that sets this file's encoding."""
    return _numbered(_raw_lines(path, encoding, option))


def _numbered(raw: Iterable[str]) -> Iterator[Line]:
    number, previous = 0, ""
    for line in raw:
        if _is_new(line, previous):
            number += 1
            yield number, line.removeprefix("\ufeff").rstrip("\r\n")
        previous = line


def _is_new(line: str, previous: str) -> bool:
    """A CRLF that Windows has converted again is CR CR LF, and still ends one line."""
    return line != "\r\n" or not previous.endswith("\r")


def _raw_lines(path: StrPath, encoding: str, option: str) -> Iterator[str]:
    name, number = name_of(path), 0
    try:
        # Bad bytes are escaped, not raised, because decoding runs a block ahead of the line.
        with open(
            0 if path == STDIN else Path(path),
            encoding=encoding,
            errors="surrogateescape",
            newline="",
            closefd=path != STDIN,
        ) as file:
            while line := file.readline(LONGEST_TEXT + 3):  # with room for a BOM and a CRLF
                number += 1
                if len(line) > LONGEST_TEXT:
                    is_json = line[:100].lstrip("\ufeff \t").startswith(("{", "["))
                    limit = LONGEST_JSON_LINE if is_json else LONGEST_TEXT
                    if is_json and line[-1] not in "\r\n":
                        line += file.readline(limit - LONGEST_TEXT)
                    if len(line.strip("\ufeff\r\n")) > limit:
                        problem = f"This line is over the limit of {limit:,} characters. Split it."
                        raise InputError(name, number, problem)
                if not line.isascii():
                    line.encode()  # fails on an escaped byte
                if "\0" in line:  # UTF-16 without a byte order mark is otherwise valid UTF-8
                    raise UnicodeError
                yield line.removeprefix("\ufeff") if number == 1 else line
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
