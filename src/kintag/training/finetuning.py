"""Training over a pretrained transformer."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from kintag.nn.layers import layer_stack
from kintag.nn.transformer import FineTuned, TransformerTagger
from kintag.runtime.inputs import Windows
from kintag.runtime.pieces import Piecer
from kintag.settings import TEACHERS, Settings
from kintag.training import plan
from kintag.training.batches import BATCH_SUBWORDS, Batches, tagging_loss
from kintag.training.export import check_exportable
from kintag.training.loop import Group
from kintag.training.recipe import CRF_RATE, Job, Recipe, trained
from kintag.training.teacher import Teacher

_HEAD_RATE = 2e-3
_PATIENCE = 3


@dataclass(frozen=True)
class Transformer:
    """A pretrained encoder, cut to size and ready to train."""

    body: FineTuned
    piecer: Piecer
    settings: Settings  # with its depth and learning rate chosen

    @property
    def title(self) -> str:
        settings = self.settings
        return f"{settings.trained_layers} of {settings.layers} layers of {settings.encoder}"

    def groups(self) -> dict[str, Group]:
        assert self.settings.learning_rate is not None
        return {
            "encoder": Group(trained(self.body.encoder), self.settings.learning_rate),
            "head": Group(trained(self.body.shapes, self.body.head), _HEAD_RATE),
        }

    def cache(self, job: Job, parts: Sequence[Windows]) -> None:
        body = self.body
        if not body.n_frozen:
            return
        cache, device = body.eval().start_cache(), next(body.parameters()).device
        parts, reporter = [job.team.share_of(windows) for windows in parts], job.reporter
        total = sum(int(windows.lengths.sum()) for windows in parts)
        with reporter.progress(f"Running the {body.n_frozen} lower layers once", total) as advance:
            for windows in parts:
                for rows in windows.equal_batches():
                    ids = windows.batch(rows)[0]["ids"]
                    cache.fill(torch.from_numpy(ids).to(device))
                    advance(ids.size)


def _pretrained(job: Job, settings: Settings) -> tuple[Any, Piecer]:
    # These take seconds to import, and the lattice alone doesn't need them.
    from transformers import AutoModel

    from kintag.training.pretrained import load_config, load_piecer, load_weights

    name = str(settings.encoder)
    config = load_config(name)
    _cut(config, plan.depth_of(name, settings, config, job.device))
    encoder = load_weights(AutoModel, name, config)
    return encoder, load_piecer(name, config, job.data.unit, window=settings.window)


def _first_layers(teacher: Teacher, n_layers: int | None) -> tuple[Any, Piecer]:
    """By default, half of them."""
    whole, piecer = teacher.encoder, teacher.piecer
    assert whole is not None
    assert piecer is not None
    config = copy.deepcopy(whole.config)
    _cut(config, n_layers or max(config.num_hidden_layers // 2, 1))
    encoder = type(whole)(config)
    encoder.load_state_dict(whole.state_dict(), strict=False)
    framing = piecer.framing.model_copy(update={"is_packed": False})
    return encoder, Piecer(piecer.tokenizer, framing, piecer.unit)


def _cut(config: Any, depth: int) -> None:
    if depth < config.num_hidden_layers:
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[:depth]
        config.num_hidden_layers = depth


def load_transformer(job: Job, settings: Settings) -> Transformer:
    if job.teacher and settings.encoder == TEACHERS:
        encoder, piecer = _first_layers(job.teacher, settings.layers)
    else:
        encoder, piecer = _pretrained(job, settings)
    depth = encoder.config.num_hidden_layers
    layers = layer_stack(encoder)
    n_frozen = len(layers) - plan.n_trained_layers(settings, layers, job.device)
    body = FineTuned(encoder, n_tags=len(job.tagset), n_frozen=n_frozen)
    with torch.random.fork_rng([]):
        check_exportable(TransformerTagger(body), piecer.framing, job.space.draft)
    rate = settings.learning_rate or plan.learning_rate(sum(p.numel() for p in trained(encoder)))
    chosen = {"layers": depth, "trained_layers": depth - n_frozen, "learning_rate": rate}
    return Transformer(body, piecer, settings.model_copy(update=chosen))


def transformer_recipe(job: Job, settings: Settings) -> Recipe:
    transformer = load_transformer(job, settings)
    head = settings.head or "softmax"
    tagger = TransformerTagger(transformer.body, crf=job.crf(head)).to(job.device)
    examples = job.examples(transformer.piecer)
    windows, tags = examples.windows, examples.entries["tag"]
    batches = Batches(
        lambda _: (windows, tags),
        windows.lengths,
        size=BATCH_SUBWORDS,
        seed=settings.seed,
        also_allowed=examples.also_allowed,
        team=job.team,
    )
    chosen = {
        "head": head,
        "epochs": settings.epochs or plan.n_epochs(batches.n_positions, batches.per_epoch),
        "patience": settings.patience or _PATIENCE,
    }
    return Recipe(
        title=transformer.title,
        settings=transformer.settings.model_copy(update=chosen),
        tagger=tagger,
        reader=transformer.piecer,
        examples=examples,
        batches=batches,
        groups=transformer.groups() | {"crf": Group(trained(tagger.crf), CRF_RATE)},
        loss=partial(tagging_loss, tagger),
        prepare=partial(transformer.cache, job),
    )
