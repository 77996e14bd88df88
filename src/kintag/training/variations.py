"""New sentences for a teacher to label, made by swapping parts of the labelled ones."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from random import Random

from kintag.document import Document
from kintag.settings import Task
from kintag.text.flat import aligned, as_input, flatten, ranges_of
from kintag.text.spacing import join
from kintag.text.splitter import Splitter, words_at
from kintag.text.units import tokens_for
from kintag.training.lexicons import WordList

_Phrase = tuple[str | None, list[str]]  # a span's label, or None between spans; and its words
_SWAPPED_ENTITIES, _SWAPPED_WORDS = 0.7, 0.2  # of the spans, for another of the label
_SPLICED = 0.4  # of swapped entities: the start of one mention, and the end of another
_IN_ENTITIES, _ELSEWHERE = 0.2, 0.06  # of the words, swapped for another of the type
_LONGEST_WORD = 4  # characters


class Variations:
    def __init__(
        self,
        documents: Sequence[Document],
        lists: Sequence[WordList],
        task: Task,
        splitter: Splitter,
        *,
        seed: int,
    ) -> None:
        """Words of one type in `lists` stand in for each other. A later list overrules."""
        self._task, self._splitter, self._random = task, splitter, Random(seed)
        self._types: dict[str, str] = {}
        weights: dict[str, dict[str, float]] = defaultdict(dict)
        for words in lists:
            self._types.update(zip(words.terms, words.types, strict=True))
            roots = (words.weights**0.5).tolist()
            for term, kind, weight in zip(words.terms, words.types, roots, strict=True):
                weights[kind][term] = weight
        self._members = {
            k: (list(own), list(accumulate(own.values()))) for k, own in weights.items()
        }
        self._sentences = [own for document in documents if (own := self._phrases(document))]
        self._mentions: dict[str, list[list[str]]] = defaultdict(list)
        for label, words_in in dict.fromkeys(
            (label, tuple(own)) for sentence in self._sentences for label, own in sentence
        ):
            if label is not None:
                self._mentions[label].append(list(words_in))

    def first(self, n: int) -> Iterator[Document]:
        """Each sentence is varied as often as any other."""
        for i in range(n if self._sentences else 0):
            if not (place := i % len(self._sentences)):
                self._random.shuffle(self._sentences)
            words = [word for phrase in self._sentences[place] for word in self._varied(*phrase)]
            if self._splitter.unit == "word":
                text, offsets = join(words, "word")
                yield Document(text, offsets=offsets, presplit=True)
            else:
                yield Document("".join(words))

    def _varied(self, label: str | None, words: list[str]) -> list[str]:
        random, is_entity = self._random, label is not None and self._task == "ner"
        if label and random.random() < (_SWAPPED_ENTITIES if is_entity else _SWAPPED_WORDS):
            words = random.choice(self._mentions[label])
            if is_entity and random.random() < _SPLICED:
                other, share = random.choice(self._mentions[label]), random.random()
                words = words[: round(share * len(words))] + other[int(share * len(other)) :]
        rate = _IN_ENTITIES if is_entity else _ELSEWHERE
        return [self._another(word) if random.random() < rate else word for word in words]

    def _another(self, word: str) -> str:
        kind = self._types.get(word) or self._types.get(word.lower())
        if kind is None or not word.isalpha():
            return word
        members, totals = self._members[kind]
        other = self._random.choices(members, cum_weights=totals)[0]
        if word.isupper():
            return other.upper()
        return other[0].upper() + other[1:] if word.istitle() else other

    def _phrases(self, document: Document) -> list[_Phrase]:
        phrases: list[_Phrase] = []
        done = 0
        if self._splitter.unit == "word":
            offsets = aligned(document, tokens_for(as_input(document, self._task), self._splitter))
            words = words_at(document.text, offsets)
            for first, stop, label in ranges_of(document, offsets):
                phrases += [(None, words[done:first]), (label, words[first:stop])]
                done = stop
            phrases.append((None, words[done:]))
        else:
            for span in flatten(document.spans or []):
                before = document.text[done : span.start]
                phrases += [(None, self._cut(before)), (span.label, self._cut(span.text))]
                done = span.end
            phrases.append((None, self._cut(document.text[done:])))
        return [phrase for phrase in phrases if phrase[1]]

    def _cut(self, text: str) -> list[str]:
        """Into listed words by the longest match, and single characters."""
        words, start = [], 0
        while start < len(text):
            candidates = (text[start : start + n] for n in range(_LONGEST_WORD, 1, -1))
            words.append(next((own for own in candidates if own in self._types), text[start]))
            start += len(words[-1])
        return words
