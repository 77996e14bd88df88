"""What was repaired or left out of a file, counted by kind."""

from collections import Counter, defaultdict
from collections.abc import Callable

from kintag.errors import Place
from kintag.render.progress import Reporter

OVERLAPPING = "spans under a longer one (not learned, but scored)"
DISCONTINUOUS = "discontinuous spans (not learned, but scored)"
MISALIGNED = "spans with an edge inside a word (cut there to be learned, and scored as given)"
TRIMMED = "spans trimmed of surrounding spaces"
REPAIRED = "ill-formed spans, read as conlleval reads them"
ILL_FORMED = "ill-formed spans, left out"
UNREVIEWED = "texts without spans, left out as unreviewed (unless you pass --true-negatives)"

_SHOWN = 3  # lines of each kind


class Remarks:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._lines: dict[str, list[int]] = defaultdict(list)

    def add(self, kind: str, line: int | None, count: int = 1) -> None:
        if count:
            self.counts[kind] += count
            lines = self._lines[kind]
            if line is not None and len(lines) < _SHOWN and str(line) not in map(str, lines):
                lines.append(line)

    def absorb(self, other: "Remarks", place: Callable[[int], int]) -> None:
        self.counts.update(other.counts)
        for kind, lines in other._lines.items():
            self._lines[kind] = [*self._lines[kind], *map(place, lines)][:_SHOWN]

    def report(self, source: str) -> None:
        for message in self.messages(source):
            Reporter().note(message)

    def messages(self, source: str) -> list[str]:
        messages = []
        for kind, count in self.counts.items():
            lines = self._lines[kind]
            lead = "" if lines and isinstance(lines[0], Place) else "line "
            where = f" (from {lead}{', '.join(map(str, lines))})" if lines else ""
            messages.append(f"{source}: {kind}: {count:,}{where}")
        return messages
