"""Where results go: written whole or not at all, and never over what they were made from."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from kintag.errors import KintagError
from kintag.formats.models import is_part_of_model
from kintag.formats.source import STDIN, StrPath


def is_stdout(path: Path | None) -> bool:
    return path is None or str(path) == STDIN


def check_output(path: Path | None, inputs: Iterable[StrPath] = ()) -> None:
    """`inputs` are files, or - for standard input, which may be redirected from one."""
    if path is None or is_stdout(path) or not path.is_file():
        return
    own = path.stat()
    for source in inputs:
        if source == STDIN or Path(source).exists():
            theirs = os.fstat(0) if source == STDIN else Path(source).stat()
            if os.path.samestat(own, theirs):
                raise KintagError(f"{path} is the input. Choose another name for the output.")
    if is_part_of_model(path):
        raise KintagError(f"{path} is part of a model. Choose another name for the output.")


@contextmanager
def text_output(path: Path | None) -> Iterator[TextIO]:
    if path is None or is_stdout(path):
        yield sys.stdout
        return
    buffering = 1 if path.exists() and not path.is_file() else -1  # a pipe gets each line at once
    with new_file(path) as draft, draft.open("w", buffering, encoding="utf-8", newline="") as file:
        yield file


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Gives the path to write, which takes the file's place at the end."""
    if path.is_dir():
        raise KintagError(f"{path} is a folder. Name a file for the output.")
    if path.exists() and not path.is_file():  # a device or a pipe
        yield path
        return
    with _replacing(path, Path.touch) as draft:
        yield draft


def check_new_folder(path: Path) -> None:
    """An empty one is replaced, which would strand a shell that is in it."""
    if path.exists() and (not path.is_dir() or any(path.iterdir()) or path.samefile(".")):
        raise KintagError(f"{path} exists already. Choose a new folder.")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    check_new_folder(path)
    with _replacing(path, Path.mkdir) as draft:
        yield draft


@contextmanager
def _replacing(path: Path, create: Callable[[Path], None]) -> Iterator[Path]:
    if not path.parent.is_dir():
        raise KintagError(f"The folder {path.parent} does not exist. Create it first.")
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        create(draft)
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        draft.replace(target)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        else:
            draft.unlink(missing_ok=True)
