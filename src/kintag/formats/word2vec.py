"""Vectors in word2vec's text format, or GloVe's, which lacks the first line."""

from collections.abc import Iterator

import numpy as np

from kintag.arrays import FloatArray
from kintag.errors import InputError
from kintag.formats.cells import NUMBER
from kintag.formats.source import StrPath, lines_of, name_of

_NARROWEST = 2


def read_vectors(path: StrPath, encoding: str) -> Iterator[tuple[str, FloatArray]]:
    """Each word, which may hold spaces, with its vector."""
    name, width, n_read = name_of(path), 0, 0
    for number, line in lines_of(path, encoding, "--lexicon-encoding"):
        line = line.rstrip(" \t").replace("\t", " ")
        if not line:
            continue
        if not width:
            cells = line.split(" ")
            is_header = len(cells) == 2 and all(
                cell.isdecimal() and len(cell) < 10 for cell in cells
            )
            width = int(cells[1]) if is_header else len(cells) - 1
            if is_header and width >= _NARROWEST:
                continue
        word, *cells = line.rsplit(" ", width)
        try:
            with np.errstate(over="ignore"):  # refused below, as infinite
                vector = np.array(cells, dtype=np.float32)
        except ValueError:
            vector = np.empty(0, dtype=np.float32)
        is_too_wide = " " in word and NUMBER.fullmatch(word.rpartition(" ")[2])
        if (
            is_too_wide
            or len(vector) != width
            or width < _NARROWEST
            or not np.isfinite(vector).all()
        ):
            expected = f"{width} numbers" if width >= _NARROWEST and n_read else "its numbers"
            raise InputError(
                name, number, f"A line of word2vec text is a word and then {expected}."
            )
        n_read += 1
        yield word, vector
    if not n_read:
        raise InputError(name, None, "There are no vectors in this file.")
