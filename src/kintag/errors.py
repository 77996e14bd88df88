"""The errors that a user can act on. Each message states the fix."""

from collections.abc import Iterator
from contextlib import contextmanager


class KintagError(Exception):
    """Something the user can put right; the command line prints it without a traceback."""


class Place(int):
    """A line number that prints as more: with its file in a folder, or as a record's number."""

    _name: str

    @classmethod
    def named(cls, number: int, name: str) -> "Place":
        place = cls(number)
        place._name = name
        return place

    def __str__(self) -> str:
        return self._name


class InputError(KintagError):
    """A fault in a file, located by its name and, where there is one, its line."""

    def __init__(self, source: str, line: int | None, problem: str) -> None:
        super().__init__(source, line, problem)
        self.source = source
        self.line = line
        self.problem = problem

    def __str__(self) -> str:
        place = self.source if self.line is None else f"{self.source}:{self.line}"
        return f"{place}: {self.problem}"


class ModelError(KintagError):
    """A model folder or a pretrained model that can't be used."""


class EchoedError(KintagError):
    """Another process of the same run failed, and a process on this machine says why."""


def reason_of(error: Exception) -> str:
    """The first line of another library's message."""
    return next((line.strip() for line in str(error).splitlines() if line.strip()), repr(error))


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a missing optional dependency into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise KintagError(
            f"This needs {error.name}, which comes with the {extra} extra. "
            f'In the kintag checkout, run: pip install ".[{extra}]"'
        ) from error
