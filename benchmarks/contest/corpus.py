"""A corpus as raw text, which each tagger splits in its own way."""

from copy import copy
from pathlib import Path

import corpora

import kintag

TITLES = {"conll": "CoNLL-2003", "resume": "Resume", "cluener": "CLUENER"}


class Corpus:
    def __init__(self, name: str, data: Path) -> None:
        self.name, self.data, self.title = name, data, TITLES[name]
        self.language, self.unit = ("en", "words") if name == "conll" else ("zh", "characters")
        self._train, self._dev, test = corpora.splits(name, data, scratch=Path())
        self.test = self._raw(test)
        self.sizes = [len(d.offsets if self.unit == "words" else d.text) for d in kintag.read(test)]
        tested = {document.text for document in self.test}
        others = (document.text for document in self._raw(self._dev or self._train))
        self.other_texts = [text for text in others if text not in tested][: len(self.test)]

    def _raw(self, path: Path) -> list[kintag.Document]:
        documents = kintag.read(path)
        return corpora.as_written(documents) if self.language == "en" else documents

    def with_texts(self, file: Path) -> "Corpus":
        """To be timed on another file's texts."""
        other = copy(self)
        other.test = [kintag.Document(document.text) for document in kintag.read(file)]
        other.sizes = [len(d.text.split() if self.unit == "words" else d.text) for d in other.test]
        return other

    def size_of(self, sample: list[int]) -> int:
        return sum(self.sizes[i] for i in sample)

    def train(self) -> list[kintag.Document]:
        return self._raw(self._train)

    def train_and_dev(self) -> tuple[list[kintag.Document], list[kintag.Document]]:
        """Where there is no dev file, a tenth is held out."""
        train = self.train()
        if self._dev:
            return train, self._raw(self._dev)
        return train[len(train) // 10 :], train[: len(train) // 10]
