"""CRFsuite with the usual features. Finding them is part of tagging; making spans is not."""

import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import pycrfsuite
from contender import Contender

from kintag import Document
from peers.tokens import CHARACTER, WORD, spans_of, tags_of

Features = Callable[[str], list[list[str]]]  # of each token of a text
_TRAINING = {"c1": 0.1, "c2": 0.1, "max_iterations": 100, "feature.possible_transitions": True}
_CLASSES = str.maketrans(
    {chr(c): "X" for c in range(65, 91)}
    | {chr(c): "x" for c in range(97, 123)}
    | dict.fromkeys("0123456789", "d")
)
_REPEATS = re.compile(r"(.)\1+")


def character_features(text: str) -> list[list[str]]:
    """Unigrams and bigrams in a window of five."""
    t = f"<<{text}>>"
    return [
        [
            f"a{a}",
            f"b{b}",
            f"c{c}",
            f"d{d}",
            f"e{e}",
            f"f{a}{b}",
            f"g{b}{c}",
            f"h{c}{d}",
            f"i{d}{e}",
        ]
        for a, b, c, d, e in zip(t, t[1:], t[2:], t[3:], t[4:], strict=False)
    ]


def word_features() -> Features:
    """The word, its affixes and its shape; words and shapes in a window of five; three shapes."""

    @cache
    def of_word(word: str) -> tuple[list[str], ...]:
        """What it gives a token at each of five distances, then its shape."""
        lower, shape = word.lower(), _REPEATS.sub(r"\1", word.translate(_CLASSES))
        roles = [[f"w{place}{lower}", f"s{place}{shape}"] for place in range(5)]
        roles[2] += ["bias", f"W{word}", f"p{lower[:2]}", f"p{lower[:3]}", f"p{lower[:4]}"]
        roles[2] += [f"x{lower[-2:]}", f"x{lower[-3:]}", f"x{lower[-4:]}"]
        return *roles, shape

    def features(text: str) -> list[list[str]]:
        t = [*map(of_word, ["", "", *WORD.findall(text), "", ""])]
        return [
            [*a[0], *b[1], *c[2], *d[3], *e[4], f"S{b[5]} {c[5]} {d[5]}"]
            for a, b, c, d, e in zip(t, t[1:], t[2:], t[3:], t[4:], strict=False)
        ]

    return features


def _reading(language: str) -> tuple[re.Pattern[str], Features]:
    return (CHARACTER, character_features) if language == "zh" else (WORD, word_features())


def train(examples: list[Document], path: Path, *, language: str, scheme: str) -> None:
    token, features = _reading(language)
    trainer = pycrfsuite.Trainer(params=_TRAINING, verbose=False)
    for document in examples:
        trainer.append(features(document.text), tags_of(document, token, scheme))
    trainer.train(str(unfinished := path.with_suffix(".part")))
    unfinished.rename(path)


def load(path: Path, *, language: str) -> Contender:
    token, features = _reading(language)
    tagger = pycrfsuite.Tagger()
    tagger.open(str(path))
    return Contender(
        lambda texts: [tagger.tag(features(text)) for text in texts],
        partial(spans_of, token=token),
    )
