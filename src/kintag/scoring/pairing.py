"""Lining up a file of predictions with the gold file, whatever their formats and spacing."""

from dataclasses import replace

import numpy as np

from kintag.arrays import IntArray
from kintag.document import Document, Span, token_ranges
from kintag.errors import InputError
from kintag.formats.corpus import Corpus
from kintag.text.duplicates import exact_key
from kintag.text.splitter import characters

_MOST_DIFFERING = 0.2  # share of texts that may differ (a system may have re-encoded emoji)


def pair(gold: Corpus, predicted: Corpus) -> tuple[list[Document], list[Document]]:
    """Both files' documents, with every predicted span moved onto the gold text."""
    truths, guesses = ([d for d in c.documents if d.text.strip()] for c in (gold, predicted))
    paired, differing = [], []
    for truth, guess in zip(truths, guesses, strict=False):
        if truth.text != guess.text:
            if exact_key(truth.text) != exact_key(guess.text):
                differing.append((truth, guess))
            if (moved := _move(guess, truth)) is None:
                raise _mismatch(gold, predicted, *(differing or [(truth, guess)])[0])
            guess = moved
        if guess.spans is None and truth.spans is not None:
            problem = 'This text has no "spans". Write an empty list if nothing was found.'
            raise InputError(predicted.source, guess.line, problem)
        paired.append(guess)
    if len(differing) > _MOST_DIFFERING * len(truths):
        raise _mismatch(gold, predicted, *differing[0])
    if len(truths) != len(guesses):
        problem = f"This has {len(guesses):,} texts, but {gold.source} has {len(truths):,}."
        raise InputError(predicted.source, None, problem)
    for _, guess in differing:
        predicted.remarks.add("texts that differ from the gold, paired by position", guess.line)
    return truths, paired


def _move(guess: Document, truth: Document) -> Document | None:
    """Pair the two texts' characters if they are the same ones, else their tokens."""
    by_character = characters(guess.text), characters(truth.text)
    options: list[tuple[IntArray | None, IntArray | None]] = [
        (guess.offsets, truth.offsets),
        by_character,
    ]
    if exact_key(truth.text) == exact_key(guess.text):
        options.reverse()
    for theirs, ours in options:
        if theirs is None or ours is None or len(theirs) != len(ours):
            continue
        spans = []
        found = guess.spans or []
        for span, (first, stop) in zip(found, token_ranges(theirs, found), strict=True):
            start, end = ours[np.clip([first, stop - 1], 0, len(ours) - 1), [0, 1]].tolist()
            spans.append(Span(start, end, span.label, truth.text[start:end]))
        return replace(guess, text=truth.text, spans=None if guess.spans is None else spans)
    return None


def _mismatch(gold: Corpus, predicted: Corpus, truth: Document, guess: Document) -> InputError:
    return InputError(
        predicted.source,
        guess.line,
        f"{guess.text[:40]!r} is not the text at {gold.source}:{truth.line}, {truth.text[:40]!r}. "
        "Both files must hold the same texts in the same order.",
    )
