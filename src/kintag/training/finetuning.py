"""`train` over a pretrained transformer."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from transformers import AutoModel

from kintag.errors import KintagError
from kintag.nn.crf import CRF
from kintag.nn.layers import layer_stack
from kintag.nn.network import TorchNetwork
from kintag.nn.transformer import FineTuned, TransformerTagger
from kintag.render.progress import Reporter
from kintag.runtime.decoder import Decoder
from kintag.runtime.pieces import Pieced
from kintag.runtime.pipeline import Pipeline
from kintag.settings import Settings
from kintag.text.tagset import TagSet
from kintag.training import plan
from kintag.training.batches import Batches, tagging_loss
from kintag.training.building import Builder
from kintag.training.checkpoint import Best, Checkpoint
from kintag.training.data import Data, report_unknown_labels
from kintag.training.devset import DevSet
from kintag.training.epochs import run_epochs
from kintag.training.examples import examples_of
from kintag.training.export import check_exportable
from kintag.training.loop import Group, Trainer
from kintag.training.pretrained import load_config, load_piecer, load_weights
from kintag.training.workspace import workspace

_HEAD_RATE, _CRF_RATE = 2e-3, 2e-2
_AFTER_TRAINING = {"memory", "memory_tokens", "precision", "threads", "device"}


def train_model(
    data: Data, output: Path, settings: Settings, *, resume: bool, reporter: Reporter
) -> None:
    report_unknown_labels(data, data.labels, reporter)
    device = plan.device_of(settings)
    if settings.threads:
        torch.set_num_threads(settings.threads)
    name = settings.encoder or plan.default_encoder(data.train)
    tagset = TagSet(data.labels, data.task, data.unit)
    with workspace(output) as space:
        tagger, settings = _new_tagger(name, tagset, settings, device)
        piecer = load_piecer(name, tagger.body.encoder.config, data.unit, window=settings.window)
        check_exportable(tagger, piecer.framing, space.draft)
        tagger.to(device)
        pipeline = Pipeline(
            tagset=tagset,
            splitter=data.splitter(),
            piecer=piecer,
            network=TorchNetwork(tagger),
            decoder=Decoder(tagset),
        )
        examples = examples_of(data.train, tagset, pipeline.splitter, piecer)
        if not len(examples.entries):
            raise KintagError("The training texts hold no visible characters.")
        dev = DevSet(data.dev, pipeline) if data.dev else None

        batches = Batches(examples, n_tags=len(tagset), seed=settings.seed)
        epochs = settings.epochs or plan.n_epochs(batches.n_subwords, batches.per_epoch)
        groups = _groups(tagger, settings)
        chosen = {"epochs": epochs, "learning_rate": groups["encoder"].learning_rate}
        settings = Settings.model_validate(settings.model_dump() | chosen)
        n_steps = epochs * batches.per_epoch
        trainer = Trainer(tagger, groups, batches, n_steps=n_steps, seed=settings.seed)
        reporter.note(
            f"Training {settings.trained_layers} of {settings.layers} layers of {name} on "
            f"{device}, for up to {epochs} epochs of {len(examples.entries):,} tokens."
        )
        fingerprint = data.fingerprint() + settings.model_dump_json(exclude=_AFTER_TRAINING)
        checkpoint = Checkpoint(space.checkpoint, fingerprint)
        best = Best()
        if resume and checkpoint.path.exists():
            best = checkpoint.restore(trainer)
            reporter.note(f"Resuming at step {trainer.step:,} of {n_steps:,}.")
        elif resume:
            reporter.note("There is no interrupted run to resume; starting from the beginning.")

        def current() -> Pipeline:
            learned = None if tagger.crf is None else tagger.crf.transitions.detach().cpu().numpy()
            return replace(pipeline, decoder=Decoder(tagset, learned))

        def dev_score(dev: DevSet) -> float:
            dev.pipeline = current()
            return dev.score(*pipeline.encode(dev.prepared.pieced, ("scores",)))

        if trainer.step < n_steps and not best.stopped and epochs > 1:
            _cache(tagger, [examples.pieced, *([dev.prepared.pieced] if dev else [])], reporter)
        run_epochs(
            trainer,
            partial(tagging_loss, tagger),
            partial(dev_score, dev) if dev else None,
            best=best,
            per_epoch=batches.per_epoch,
            patience=settings.patience,
            checkpoint=checkpoint,
            reporter=reporter,
        )
        builder = Builder(current(), data, examples, settings, draft=space.draft, reporter=reporter)
        builder.publish(tagger, output)


def _new_tagger(
    name: str, tagset: TagSet, settings: Settings, device: torch.device
) -> tuple[TransformerTagger, Settings]:
    torch.manual_seed(settings.seed)
    config = load_config(name)
    depth = plan.depth_of(name, settings, config, device)
    if depth < config.num_hidden_layers:
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[:depth]
        config.num_hidden_layers = depth
    encoder = load_weights(AutoModel, name, config)
    layers = layer_stack(encoder)
    n_frozen = len(layers) - plan.n_trained_layers(settings, layers, device)
    crf = CRF(torch.from_numpy(tagset.legal_transitions())) if settings.head == "crf" else None
    tagger = TransformerTagger(FineTuned(encoder, n_tags=len(tagset), n_frozen=n_frozen), crf=crf)
    resolved = {"encoder": name, "layers": depth, "trained_layers": depth - n_frozen}
    return tagger, settings.model_copy(update=resolved)


def _groups(tagger: TransformerTagger, settings: Settings) -> dict[str, Group]:
    def trained(module: torch.nn.Module | None) -> list[torch.nn.Parameter]:
        return [p for p in module.parameters() if p.requires_grad] if module else []

    body = tagger.body
    assert isinstance(body, FineTuned)
    encoder = trained(body.encoder)
    rate = settings.learning_rate or plan.learning_rate(sum(p.numel() for p in encoder))
    return {
        "encoder": Group(encoder, rate),
        "head": Group(trained(body.shapes) + trained(body.head), _HEAD_RATE),
        "crf": Group(trained(tagger.crf), _CRF_RATE),
    }


def _cache(tagger: TransformerTagger, parts: list[Pieced], reporter: Reporter) -> None:
    body = tagger.body
    if not isinstance(body, FineTuned) or not body.n_frozen:
        return
    cache, device = body.eval().start_cache(), next(body.parameters()).device
    total = sum(int(pieced.lengths.sum()) for pieced in parts)
    with reporter.progress(f"Running the {body.n_frozen} lower layers once", total) as advance:
        for pieced in parts:
            for rows in pieced.equal_batches(1024):
                ids = pieced.batch(rows)[0]["ids"]
                cache.fill(torch.from_numpy(ids).to(device))
                advance(ids.size)
