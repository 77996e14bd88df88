"""A site's part in training: its sentences, its private layers, and its update for a round."""

import hashlib
from dataclasses import replace
from functools import partial
from math import ceil

import numpy as np
import torch
from torch import Tensor

from kintag.arrays import FloatArray
from kintag.federated import noising
from kintag.federated.masking import derive
from kintag.federated.party import Party
from kintag.federated.plan import Plan
from kintag.federated.split import Shared
from kintag.nn.lattice import LatticeTagger
from kintag.settings import Settings
from kintag.training.batches import BATCH_TOKENS, Batch, tagging_loss
from kintag.training.lattice import (
    lattice_groups,
    new_lattice,
    read_examples,
    recipe_for,
)
from kintag.training.loop import DivergedError, Trainer
from kintag.training.noise import Strength
from kintag.training.recipe import Job, Recipe
from kintag.training.run import fit
from kintag.training.vectors import start_tables

# What is rare at one site may be common among them all, so rarity counts for little.
_STRENGTH = Strength(rarity=0.2, hidden=0.1, hides_words=False, without_mentions=0.5)
_DECAY = 0.2  # of the usual weight decay
_LARGEST_BATCH = 2 * BATCH_TOKENS  # a larger step is taken in parts
_NOISY_PEAK = 16  # deviations of the noise


class Site:
    def __init__(self, party: Party, plan: Plan, *, name: str, key: bytes, secret: bytes) -> None:
        """All the sites have the hash `key`. Only this one has `secret`, its source of chance."""
        job, settings, resources = party.job, party.settings, party.resources
        self._job, self._settings, self.plan, self._secret = job, settings, plan, secret
        self._share, self._ends_alone = plan.shares[name], plan.ends_alone(name)
        self._read = read = read_examples(job, settings, resources, key=key)
        if plan.noise is not None:  # through the mentions, a sentence sways the others' gradients
            bare = settings.model_copy(update={"mentions": False})
            read = read_examples(replace(job, keeps_apart=True), bare, resources, key=key)
        self._examples = read.examples
        self.tagger = _new_tagger(job, settings)
        self.shared = Shared.of(self.tagger, plan.n_folds)
        self._start = [parameter.detach().clone() for parameter in self.shared.parameters]

        seed = int.from_bytes(derive(secret, "batches"))
        n_tokens = int(read.examples.windows.lengths.sum())
        self._n_parts = ceil(n_tokens / plan.steps_an_epoch / _LARGEST_BATCH)
        n_batches = plan.steps_an_epoch * self._n_parts
        strength = replace(_STRENGTH, least_count=plan.least_count)
        batches = read.batches(strength, size=n_tokens, fewest=n_batches, seed=seed)
        # With one step a round the shared layers stand still, and their gradient is sent.
        self._sent = set(self.shared.tables if plan.local_steps > 1 else self.shared.parameters)
        groups = {
            name: replace(group, parameters=[p for p in group.parameters if p not in self._sent])
            for name, group in lattice_groups(self.tagger, plan.steps_an_epoch).items()
        }
        decay = _DECAY * groups["lattice"].decay
        groups |= {name: replace(groups[name], decay=decay) for name in ("tables", "lattice")}
        n_steps = plan.n_rounds * plan.local_steps
        self.trainer = Trainer(self.tagger, groups, batches, n_steps=n_steps, seed=seed)

    def make_start(self) -> FloatArray:
        """Starting values for the shared parameters, which owe nothing to the site's text."""
        torch.manual_seed(self._settings.seed)
        tables, hasher = self.tagger.tables.cpu(), self._read.reader.hasher
        start_tables(tables, self._settings, hasher, self._examples.windows, self._job)
        self.tagger.to(self._job.device)
        return replace(self.shared, n_folds=1).flatten(p.data for p in self.shared.parameters)

    def take_start(self, start: FloatArray) -> None:
        self._start = list(replace(self.shared, n_folds=1).unflatten(start))

    def receive(self, offsets: FloatArray) -> None:
        """Set the shared parameters. The coordinator knows only how far they are from the start."""
        moved = zip(self._start, self.shared.unflatten(offsets), strict=True)
        for parameter, (start, offset) in zip(self.shared.parameters, moved, strict=True):
            torch.add(start, offset, out=parameter.data)

    def train_round(self, offsets: FloatArray) -> tuple[FloatArray, float, float]:
        """The update, a bound on its values, and the loss: each weighted by the site's share."""
        self.receive(offsets)
        is_noisy = self.plan.noise is not None
        update, peak, loss = self._noisy_step(offsets) if is_noisy else self._steps()
        if not np.isfinite(update).all():
            raise DivergedError("The gradient is not finite.")
        return self._share * update, self._share * peak, self._share * loss

    def conclude(self) -> Recipe:
        """The finished network, ready to be published."""
        settings, job = self._settings, self._job
        recipe = recipe_for(self.tagger, self._read, job, settings)
        if self._ends_alone:
            space = replace(job.space, checkpoint=job.space.checkpoint.with_stem("alone"))
            recipe = replace(recipe, title="the lattice on this site's own text")
            fit(replace(job, space=space, is_resumed=False), recipe, fingerprint="")
        return recipe

    def _steps(self) -> tuple[FloatArray, float, float]:
        """The mean gradient of what stood still, and for the rest, minus the way that it moved."""
        trainer, n_steps, n_parts = self.trainer, self.plan.local_steps, self._n_parts
        before = {p: p.detach().clone() for p in self.shared.parameters if p not in self._sent}
        for parameter in self._sent:
            parameter.grad = torch.zeros_like(parameter)
        loss = 0.0
        for _ in range(n_steps):
            parts = range(trainer.step * n_parts, (trainer.step + 1) * n_parts)
            loss += trainer.gradients(*(partial(self._part_loss, part) for part in parts))
            trainer.apply()
        update = self.shared.flatten(
            before[p] - p.data if p in before or p.grad is None else p.grad / n_steps
            for p in self.shared.parameters
        )
        return update, float(np.abs(update).max()), loss / n_steps

    def _part_loss(self, number: int) -> Tensor:
        batch = self.trainer.batch(number)
        return tagging_loss(self.tagger, batch) * (batch.weight / self._n_parts)

    def _noisy_step(self, offsets: FloatArray) -> tuple[FloatArray, float, float]:
        """The private layers stand still: they would carry one sentence into another's gradient."""
        # A repeated round must repeat its noise, and any other must not.
        occasion = f"step {self.trainer.step} at {hashlib.sha256(offsets.data).hexdigest()}"
        plan, n_sentences = self.plan, len(self._examples.windows.lengths)
        rate = 1 / plan.steps_an_epoch
        chosen = noising.sample(derive(self._secret, f"sample for {occasion}"), n_sentences, rate)
        self.tagger.eval()
        total = self.shared.flatten(
            noising.clipped_sum(self._sentence_loss, chosen, self.shared.parameters)
        )
        self.trainer.step += 1
        noise = noising.normal(derive(self._secret, f"noise for {occasion}"), len(total))
        expected = rate * n_sentences
        update = ((total + plan.site_noise * noise) / expected).astype(np.float32)
        # Neither the bound nor the loss may tell of the text.
        return update, (n_sentences + _NOISY_PEAK * plan.site_noise) / expected, 0.0

    def _sentence_loss(self, sentence: int) -> Tensor:
        examples, rows = self._examples, np.array([sentence])
        inputs, tokens = examples.windows.batch(rows)
        tags, also_allowed = examples.entries["tag"][tokens], examples.also_allowed(tokens)
        return tagging_loss(
            self.tagger, Batch(inputs, tags, np.array([len(tokens)]), 1, also_allowed)
        )


def _new_tagger(job: Job, settings: Settings) -> LatticeTagger:
    """Private layers start alike, so that the sites pull the shared ones the same way.

    Nothing here may follow from a label's name, which another site could then guess and confirm.
    """
    torch.manual_seed(settings.seed)
    tagger = new_lattice(job, settings)
    tagger.head.bias.data.zero_()
    return tagger.to(job.device)
