"""What the benchmarks ask of a tagger, whether it is kintag or a peer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from kintag import Document, Span


@dataclass(frozen=True)
class Contender:
    """Only `tag` is timed, so a peer that stops at tags isn't charged for making spans of them."""

    tag: Callable[[list[str]], list[Any]]  # an answer a text, in order
    spans: Callable[[str, Any], list[Span]]  # of a text and its answer

    def documents(self, texts: list[str], answers: list[Any]) -> list[Document]:
        pairs = zip(texts, answers, strict=True)
        return [Document(text, self.spans(text, answer)) for text, answer in pairs]
