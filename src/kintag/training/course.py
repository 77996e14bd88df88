"""A recipe that takes turns between the labelled examples and a teacher's lessons."""

from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from kintag.nn.network import HashedTagger
from kintag.runtime.latticer import Latticer
from kintag.runtime.lattices import Lattices
from kintag.text.lexicon import KNOWN, NO_WORDS, Words
from kintag.training import plan
from kintag.training.batches import BATCH_SUBWORDS, BATCH_TOKENS, Batch, Batches, Schedule
from kintag.training.lattice import lattice_groups
from kintag.training.lessons import Lessons
from kintag.training.noise import Noise, Strength
from kintag.training.recipe import Job, Recipe

_NOISE = Strength(rarity=3, hidden=0.1, hides_words=False, without_mentions=0.3)
_EXAMPLES_SHARE = 0.35  # of the steps
_SLOWER_DECAY = 12  # than in training: there is far more to remember


@dataclass(frozen=True)
class _Lesson(Batch):
    """Its targets are the numbers of its tokens."""


class _Turns:
    """An epoch goes once through the lessons, with examples evenly between them."""

    def __init__(self, examples: Schedule, lessons: Schedule) -> None:
        self._examples, self._lessons = examples, lessons
        self._n_examples = max(
            round(lessons.per_epoch * _EXAMPLES_SHARE / (1 - _EXAMPLES_SHARE)), 1
        )
        self.per_epoch = lessons.per_epoch + self._n_examples
        self.n_positions = lessons.n_positions * self.per_epoch // lessons.per_epoch

    def __call__(self, step: int) -> Batch:
        before, after = (n * self._n_examples // self.per_epoch for n in (step, step + 1))
        if after > before:
            return self._examples(before)
        return _Lesson(**vars(self._lessons(step - before)))


def with_lessons(recipe: Recipe, lessons: Lessons, job: Job, *, epochs: int | None) -> Recipe:
    tagger, reader, seed = recipe.tagger, recipe.reader, recipe.settings.seed
    windows, numbers = reader(lessons.texts), np.arange(len(lessons.scores))
    size = BATCH_TOKENS if tagger.body is None else BATCH_SUBWORDS
    noise = None
    if isinstance(reader, Latticer):
        labelled = recipe.examples.windows
        assert isinstance(windows, Lattices)
        assert isinstance(labelled, Lattices)
        unfamiliar = replace(windows, words=_as_held_out(windows.words, labelled.words))
        noise = Noise(unfamiliar, NO_WORDS, reader.hasher, _NOISE)
    own = Batches(
        lambda random: (noise(random) if noise else windows, numbers),
        windows.lengths,
        size=size,
        seed=seed,
        team=job.team,
    )
    turns, groups = _Turns(recipe.batches, own), recipe.groups
    if isinstance(tagger, HashedTagger):
        rate = groups["lattice"].learning_rate
        groups = groups | lattice_groups(tagger, _SLOWER_DECAY * turns.per_epoch, rate=rate)

    def loss(batch: Batch) -> Tensor:
        if isinstance(batch, _Lesson):
            return lessons.loss(tagger, batch) * batch.weight
        return recipe.loss(batch)

    epochs = epochs or plan.n_student_epochs(
        turns.n_positions, turns.per_epoch, is_hashed=tagger.body is None
    )
    return replace(
        recipe,
        settings=recipe.settings.model_copy(update={"epochs": epochs, "patience": None}),
        title=f"{recipe.title} with {len(numbers):,} tokens of lessons",
        batches=turns,
        groups=groups,
        loss=loss,
        prepare=lambda parts: recipe.prepare([*parts, windows]),
    )


def _as_held_out(words: Words, labelled: Words) -> Words:
    """With only the mentions that some labelled example gets from the others, and as it does.

    Lessons are made of the examples' mentions, so the student would learn to copy the lexicon.
    """
    known = labelled[labelled.sources == KNOWN]
    hashes, firsts = np.unique(known.hashes, return_index=True)
    mentions = words[(words.sources == KNOWN) & np.isin(words.hashes, hashes)]
    kinds = known.kinds[firsts[np.searchsorted(hashes, mentions.hashes)]]
    return Words.joined([words[words.sources != KNOWN], replace(mentions, kinds=kinds)])
