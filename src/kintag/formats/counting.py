"""How other tools count characters, and their offsets as code points."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kintag.arrays import IntArray
from kintag.text.tokenized import code_points

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


@dataclass(frozen=True)
class Counting:
    utf16: bool = False  # an emoji counts as two
    # one: so does a CRLF. two: so does an LF, which was a CRLF when the text was annotated.
    line_end: Literal["as saved", "one", "two"] = "as saved"
    lead: int = 0  # for a byte order mark that was counted

    def changes(self, text: str) -> bool:
        """Whether any offset in this text may be other than in code points."""
        mark = {"one": "\r\n", "two": "\n"}.get(self.line_end)
        has_astral = self.utf16 and not text.isascii() and _ASTRAL.search(text)
        return bool(self.lead or has_astral or (mark and mark in text))

    def read(self, text: str, offsets: Sequence[int]) -> list[int] | None:
        """None if one is outside the text, or inside a character."""
        if not offsets:
            return []
        if min(offsets) < 0 or max(offsets) > 2 * len(text) + self.lead:
            return None
        if not self.changes(text):
            return list(offsets) if max(offsets) <= len(text) else None
        counted = self._counted(text)
        places = np.minimum(np.searchsorted(counted, offsets), len(text))
        return places.tolist() if np.array_equal(counted[places], offsets) else None

    def write(self, text: str, offsets: Sequence[int]) -> list[int]:
        return self._counted(text)[list(offsets)].tolist() if self.changes(text) else list(offsets)

    def _counted(self, text: str) -> IntArray:
        """(characters + 1,) the count before each."""
        codes = code_points(text)
        widths = 1 + (self.utf16 & (codes > 0xFFFF)).astype(np.int32)
        is_lf = codes == ord("\n")
        is_paired = np.append((codes[:-1] == ord("\r")) & is_lf[1:], False)[: len(codes)]
        if self.line_end == "one":
            widths -= is_paired
        elif self.line_end == "two":
            widths += is_lf & ~np.roll(is_paired, 1)
        return np.cumsum(np.append(self.lead, widths))
