"""Self-supervised training on raw text: the lattice learns to name tokens that are hidden."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from kintag.arrays import IntArray
from kintag.nn.network import HashedTagger, as_tensors
from kintag.runtime.inputs import Texts
from kintag.runtime.latticer import Latticer
from kintag.runtime.lattices import Lattices
from kintag.text.tagset import UNKNOWN
from kintag.training.batches import BATCH_TOKENS, Batch, Batches, shared_loss
from kintag.training.loop import Group, Trainer
from kintag.training.noise import hide
from kintag.training.recipe import Job

_TOKENS_SEEN, _MOST_EPOCHS = 4_000_000, 20  # a larger text is sampled
_HIDDEN = 0.15
_N_NAMED = 1500  # the commonest tokens; the list lasts only as long as this does
_HEAD_RATE = 3e-3


def pretrain(
    tagger: HashedTagger,
    groups: Callable[[int], dict[str, Group]],
    reader: Latticer,
    texts: Sequence[str],
    job: Job,
    *,
    seed: int,
) -> None:
    """`groups` takes the number of steps in an epoch. A transformer underneath takes no part."""
    lattices = replace(reader, piecer=None)(_sample(texts, job, seed))
    if not len(lattices.forms):
        return
    _, numbers, counts = np.unique(lattices.forms, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))[numbers]
    batches = Batches(
        partial(_hidden, lattices, ranks),
        lattices.lengths,
        size=BATCH_TOKENS,
        seed=seed,
        team=job.team,
    )
    head = nn.Linear(tagger.shape.width, _N_NAMED).to(job.device)

    def loss(batch: Batch) -> Tensor:
        asked = batch.targets != UNKNOWN
        inputs = batch.inputs | {"kept": batch.inputs["kept"][asked]}
        _, vectors, _ = tagger(**as_tensors(inputs, tagger))
        answers = torch.from_numpy(batch.targets[asked]).to(job.device)
        total = nn.functional.cross_entropy(head(vectors), answers, reduction="sum")
        return total * batch.weight / len(batch.lengths)

    epochs = min(max(round(_TOKENS_SEEN / len(ranks)), 1), _MOST_EPOCHS)
    job.reporter.note(f"Learning from {len(ranks):,} tokens of raw text, for {epochs} epochs.")
    trained = groups(batches.per_epoch) | {"names": Group(list(head.parameters()), _HEAD_RATE)}
    trainer = Trainer(
        tagger, trained, batches, n_steps=epochs * batches.per_epoch, seed=seed, team=job.team
    )
    with job.reporter.progress("Learning from raw text", trainer.n_steps) as advance:
        while trainer.step < trainer.n_steps:
            trainer.gradients(partial(shared_loss, loss, trainer.batch(trainer.step)))
            trainer.apply()
            advance(1)


def _sample(texts: Sequence[str], job: Job, seed: int) -> Texts:
    sample, room = [], _TOKENS_SEEN
    for i in np.random.default_rng(seed).permutation(len(texts)):
        if room <= 0:
            break
        sample.append((texts[i], offsets := job.splitter.split(texts[i])[:room]))
        room -= len(offsets)
    return sample


def _hidden(
    lattices: Lattices, ranks: IntArray, random: np.random.Generator
) -> tuple[Lattices, IntArray]:
    """Hide some tokens, with everything that would give them away: affixes, shapes and words."""
    hidden = random.random(len(ranks)) < _HIDDEN
    words, before = lattices.words, np.append(0, hidden.cumsum())
    noisy = hide(lattices, hidden, random, with_affixes=True)
    noisy = replace(
        noisy,
        shapes=noisy.shapes * ~hidden,
        words=words[before[words.heads + words.lengths] == before[words.heads]],
    )
    return noisy, np.where(hidden & (ranks < _N_NAMED), ranks, UNKNOWN)
