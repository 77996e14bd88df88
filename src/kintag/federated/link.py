"""What a coordinator needs of the way to its sites."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from kintag.errors import KintagError


class LinkLost(KintagError):
    """Some sites didn't reply. They, and the others, may or may not have acted on the request."""

    def __init__(self, sites: Sequence[str], advice: str = "") -> None:
        super().__init__(sites, advice)
        self.sites = tuple(sites)
        self.advice = advice

    def __str__(self) -> str:
        return f"Lost the link to {', '.join(self.sites)}. {self.advice}".rstrip()


class Link(Protocol):
    def gather(self) -> None:
        """Wait until every site can be asked. Call it first, and again after each `LinkLost`."""

    def ask(self, requests: Mapping[str, bytes]) -> dict[str, bytes]:
        """Send each named site its request, all at once. Replies are in the federation's order."""
