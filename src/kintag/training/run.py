"""`train`, from checked data to a published model."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from kintag.nn.network import TorchNetwork
from kintag.render.progress import Reporter
from kintag.runtime.decoder import Decoder
from kintag.runtime.lattices import Latticer
from kintag.runtime.pipeline import Pipeline
from kintag.settings import GRAPH_OPTIONS, Settings
from kintag.text.tagset import TagSet
from kintag.training import plan
from kintag.training.building import Builder
from kintag.training.checkpoint import Best, Checkpoint
from kintag.training.data import Data, report_unknown_labels
from kintag.training.devset import DevSet
from kintag.training.epochs import run_epochs
from kintag.training.finetuning import transformer_recipe
from kintag.training.inheritance import Inheritance, with_corrections
from kintag.training.lattice import lattice_recipe
from kintag.training.loop import Trainer
from kintag.training.recipe import Job, Recipe
from kintag.training.resources import Resources
from kintag.training.workspace import workspace

_AFTER_TRAINING = {"memory", "memory_tokens", "precision", "threads", "device"} | set(GRAPH_OPTIONS)


def train_model(
    data: Data,
    resources: Resources,
    inheritance: Inheritance,
    settings: Settings,
    *,
    resume: bool,
    reporter: Reporter,
) -> None:
    settings = plan.with_encoder(settings, data)
    device = plan.device_of(settings)
    if settings.threads:
        torch.set_num_threads(settings.threads)
    with workspace(inheritance.own.path) as space:
        is_resumed = resume and space.checkpoint.exists()
        data = _corrected(data, inheritance, space.record, is_resumed, reporter)
        report_unknown_labels(data, data.labels, reporter)
        job = Job(
            data=data,
            tagset=TagSet(data.labels, data.task, data.unit),
            splitter=data.splitter(),
            device=device,
            space=space,
            is_resumed=is_resumed,
            encoding=resources.encoding,
            reporter=reporter,
        )
        if resume and not job.is_resumed:
            reporter.note("There is no interrupted run to resume; starting from the beginning.")
        torch.manual_seed(settings.seed)
        if settings.lattice:
            recipe = lattice_recipe(job, settings, resources)
        else:
            recipe = transformer_recipe(job, settings)
        pipeline = _fit(job, recipe, fingerprint=data.fingerprint() + resources.fingerprint())
        pipeline = _with_kept_terms(pipeline, inheritance, reporter)
        builder = Builder(
            pipeline, data, recipe.examples, recipe.settings, draft=space.draft, reporter=reporter
        )
        builder.publish(recipe.tagger, inheritance)


def _corrected(
    data: Data, inheritance: Inheritance, record: Path, is_resumed: bool, reporter: Reporter
) -> Data:
    """A resumed run learns from the corrections that it began with. Later ones are kept too."""
    ends = json.loads(record.read_bytes()) if is_resumed and record.exists() else None
    by_folder = inheritance.corrections(ends)
    if not is_resumed:
        record.write_text(json.dumps([own[-1].id if own else 0 for own in by_folder]))
    corrections = [correction for own in by_folder for correction in own]
    return with_corrections(data, corrections, inheritance.renames(), reporter)


def _fit(job: Job, recipe: Recipe, *, fingerprint: str) -> Pipeline:
    tagger, settings, batches, reporter = (
        recipe.tagger,
        recipe.settings,
        recipe.batches,
        job.reporter,
    )

    def pipeline() -> Pipeline:
        learned = None if tagger.crf is None else tagger.crf.transitions.detach().cpu().numpy()
        return Pipeline(
            tagset=job.tagset,
            splitter=job.splitter,
            reader=recipe.reader,
            network=TorchNetwork(tagger),
            decoder=Decoder(job.tagset, learned),
        )

    def dev_score(dev: DevSet) -> float:
        dev.pipeline = pipeline()
        return dev.score(dev.pipeline.encode(dev.prepared.windows, ("scores",))[1])

    dev = DevSet(job.data, pipeline()) if job.data.dev else None
    assert settings.epochs is not None
    n_steps = settings.epochs * batches.per_epoch
    trainer = Trainer(tagger, recipe.groups, batches, n_steps=n_steps, seed=settings.seed)
    reporter.note(
        f"Training {recipe.title} on {job.device}, for up to {settings.epochs} epochs of "
        f"{len(recipe.examples.entries):,} tokens."
    )
    fingerprint += settings.model_dump_json(exclude=_AFTER_TRAINING)
    checkpoint, best = Checkpoint(job.space.checkpoint, fingerprint), Best()
    if job.is_resumed:
        best = checkpoint.restore(trainer)
        reporter.note(f"Resuming at step {trainer.step:,} of {n_steps:,}.")
    if trainer.step < n_steps and not best.stopped and settings.epochs > 1:
        recipe.prepare([recipe.examples.windows, *([dev.prepared.windows] if dev else [])])
    run_epochs(
        trainer,
        recipe.loss,
        partial(dev_score, dev) if dev else None,
        best=best,
        per_epoch=batches.per_epoch,
        patience=settings.patience,
        checkpoint=checkpoint,
        reporter=reporter,
    )
    return pipeline()


def _with_kept_terms(pipeline: Pipeline, inheritance: Inheritance, reporter: Reporter) -> Pipeline:
    """Earlier models' terms stay, so dev is scored with them as hints."""
    terms = [term for folder in inheritance.folders for term in folder.terms.all()]
    if not terms:
        return pipeline
    if not isinstance(pipeline.reader, Latticer):
        reporter.note(f"The {len(terms):,} added terms are kept, but only a lattice takes hints.")
        return pipeline
    reporter.note(f"Keeping the {len(terms):,} added terms.")
    reader = pipeline.reader.with_terms(terms, pipeline.tagset.labels, pipeline.splitter)
    return replace(pipeline, reader=reader)
