"""How much a server takes on."""

from dataclasses import dataclass

from kintag.limits import LONGEST_CORRECTION

MOST_TEXTS = 10_000  # in a request
MOST_EVIDENCE = 10  # for a span


@dataclass(frozen=True, kw_only=True)
class Limits:
    body_bytes: int = 4 << 20
    body_seconds: float = 30  # for a body to arrive, so that a stalled client gives up its place
    text_characters: int = LONGEST_CORRECTION
    requests: int = 256  # running or waiting

    @property
    def large_requests(self) -> int:
        """Few enough that they leave room for the small ones."""
        return max(1, self.requests // 16)
