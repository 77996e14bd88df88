"""`train`, from checked data to a published model."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from kintag.nn.network import TorchNetwork
from kintag.render.progress import Reporter
from kintag.runtime.decoder import Decoder
from kintag.runtime.inputs import Windows
from kintag.runtime.latticer import Latticer
from kintag.runtime.pipeline import Pipeline
from kintag.settings import GRAPH_OPTIONS, Settings
from kintag.text.tagset import TagSet
from kintag.training import plan
from kintag.training.batches import shared_loss
from kintag.training.building import Builder
from kintag.training.cascading import Tutoring
from kintag.training.checkpoint import Best, Checkpoint
from kintag.training.data import Data, report_unknown_labels
from kintag.training.devset import DevSet
from kintag.training.encoders import with_encoder
from kintag.training.epochs import run_epochs
from kintag.training.finetuning import transformer_recipe
from kintag.training.inheritance import Inheritance, with_corrections
from kintag.training.lattice import lattice_recipe
from kintag.training.loop import Trainer
from kintag.training.recipe import Job, Recipe
from kintag.training.resources import Resources
from kintag.training.team import ALONE, Team
from kintag.training.workspace import Workspace, workspace

AFTER_TRAINING = {"memory", "memory_tokens", "precision", "threads", "device"} | set(GRAPH_OPTIONS)
_SAME_FILES = "Give every machine the same files and version of kintag."


def train_model(
    data: Data,
    resources: Resources,
    inheritance: Inheritance,
    settings: Settings,
    *,
    resume: bool,
    reporter: Reporter,
    team: Team = ALONE,
) -> None:
    settings = with_encoder(settings, data)
    with workspace(inheritance.own.path, team) as space:
        job = new_job(data, resources, inheritance, settings, space, resume, reporter, team)
        recipe = new_recipe(job, settings, resources)
        fit(job, recipe, fingerprint=job.data.fingerprint() + resources.fingerprint())
        publish(job, recipe, inheritance)


def new_job(
    data: Data,
    resources: Resources,
    inheritance: Inheritance,
    settings: Settings,
    space: Workspace,
    resume: bool,
    reporter: Reporter,
    team: Team = ALONE,
) -> Job:
    is_resumed = resume and space.checkpoint.exists()
    if resume and not is_resumed:
        reporter.note("There is no interrupted run to resume; starting from the beginning.")
    device = plan.device_of(settings, team)
    if threads := plan.threads_of(settings, team):
        torch.set_num_threads(threads)
    data = _corrected(data, inheritance, space.record, is_resumed, reporter, team)
    if team.size > 1:
        chosen = settings.model_dump_json(exclude=AFTER_TRAINING), is_resumed
        team.agree(chosen, "settings", "Run the same command everywhere.")
        team.agree(device.type, "hardware", "Pass the same --device everywhere.")
        team.agree(data.fingerprint() + resources.fingerprint(), "data", _SAME_FILES)
    report_unknown_labels(data, data.labels, reporter)
    return Job(
        data=data,
        tagset=TagSet(data.labels, data.task, data.unit),
        splitter=data.splitter(),
        device=device,
        space=space,
        is_resumed=is_resumed,
        encoding=resources.encoding,
        reporter=reporter,
        team=team,
    )


def new_recipe(job: Job, settings: Settings, resources: Resources) -> Recipe:
    torch.manual_seed(settings.seed)
    if settings.lattice:
        return lattice_recipe(job, settings, resources)
    return transformer_recipe(job, settings)


def pipeline_of(job: Job, recipe: Recipe) -> Pipeline:
    """Tags with the recipe's network as it is now."""
    crf = recipe.tagger.crf
    learned = None if crf is None else crf.transitions.detach().cpu().numpy()
    return Pipeline(
        tagset=job.tagset,
        splitter=job.splitter,
        reader=recipe.reader,
        network=TorchNetwork(recipe.tagger),
        decoder=Decoder(job.tagset, learned),
    )


def publish(
    job: Job, recipe: Recipe, inheritance: Inheritance, tutoring: Tutoring | None = None
) -> None:
    if not job.team.leads:
        return
    pipeline = _with_kept_terms(pipeline_of(job, recipe), inheritance, job.reporter)
    builder = Builder(
        pipeline,
        job.data,
        recipe.examples,
        recipe.settings,
        draft=job.space.draft,
        reporter=job.reporter,
    )
    builder.publish(recipe.tagger, inheritance, tutoring)


def _corrected(
    data: Data,
    inheritance: Inheritance,
    record: Path,
    is_resumed: bool,
    reporter: Reporter,
    team: Team,
) -> Data:
    """A resumed run learns from the corrections that it began with. Later ones are kept too."""
    ends = json.loads(record.read_bytes()) if is_resumed and record.exists() else None
    by_folder = inheritance.corrections(ends)
    if team.leads and not is_resumed:
        record.write_text(json.dumps([own[-1].id if own else 0 for own in by_folder]))
    corrections = [correction for own in by_folder for correction in own]
    return with_corrections(data, corrections, inheritance.renames(), reporter)


def fit(job: Job, recipe: Recipe, *, fingerprint: str) -> None:
    tagger, settings, batches = recipe.tagger, recipe.settings, recipe.batches
    reporter, team = job.reporter, job.team
    dev = DevSet(job.data, pipeline_of(job, recipe)) if job.data.dev else None
    assert settings.epochs is not None
    n_steps = settings.epochs * batches.per_epoch
    trainer = Trainer(
        tagger, recipe.groups, batches, n_steps=n_steps, seed=settings.seed, team=team
    )
    place = job.device if team.size == 1 else f"{job.device.type} in {team.size} processes"
    reporter.note(
        f"Training {recipe.title} on {place}, for up to {settings.epochs} epochs of "
        f"{len(recipe.examples.entries):,} tokens."
    )
    fingerprint += settings.model_dump_json(exclude=AFTER_TRAINING)
    if team.size > 1:
        fingerprint += f" {team.size} processes"
        team.agree((fingerprint, batches.n_positions, n_steps), "batches", _SAME_FILES)
    checkpoint, best = Checkpoint(job.space.checkpoint, fingerprint), Best()
    if job.is_resumed:
        best = checkpoint.restore(trainer)
        reporter.note(f"Resuming at step {trainer.step:,} of {n_steps:,}.")
    if trainer.step < n_steps and not best.stopped and settings.epochs > 1:
        recipe.prepare([recipe.examples.windows, *([dev.prepared.windows] if dev else [])])
    run_epochs(
        trainer,
        partial(shared_loss, recipe.loss),
        partial(_dev_score, job, recipe, dev, team.share_of(dev.prepared.windows)) if dev else None,
        best=best,
        per_epoch=batches.per_epoch,
        patience=settings.patience,
        checkpoint=checkpoint,
        reporter=reporter,
    )


def _dev_score(job: Job, recipe: Recipe, dev: DevSet, own: Windows) -> float:
    """Each process encodes its own windows. All take the leader's figure, so they stop together."""
    dev.pipeline = pipeline_of(job, recipe)
    scores = dev.scores_of(list(dev.pipeline.stream(own, ("scores",), by_width=False)))
    with job.team.adding() as add_up:
        add_up(torch.from_numpy(scores))
    return float(job.team.exchange(str(dev.score(scores)) if job.team.leads else "")[0])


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
