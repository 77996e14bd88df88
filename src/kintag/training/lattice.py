"""Training the lattice, alone or over a transformer."""

import hashlib
from dataclasses import replace
from functools import partial

from kintag.nn.lattice import Architecture, LatticeTagger
from kintag.runtime.lattices import Latticer
from kintag.runtime.pieces import Piecer
from kintag.settings import LATTICE, Settings
from kintag.text.hashing import Hasher
from kintag.text.lexicon import GENERAL, LISTED, Words
from kintag.text.mentions import label_hashes, learn_mentions
from kintag.training import plan
from kintag.training.batches import BATCH_SUBWORDS, BATCH_TOKENS, Batches, tagging_loss
from kintag.training.finetuning import load_transformer
from kintag.training.lexicons import WordList, general_words, hashed, simplified_forms
from kintag.training.loop import Group
from kintag.training.noise import Noise
from kintag.training.pretraining import pretrain
from kintag.training.recipe import CRF_RATE, Job, Recipe, trained
from kintag.training.resources import Resources
from kintag.training.vectors import start_tables

_RATE, _TABLE_FACTOR = 3e-3, 10 / 3
# Weight decay, as its total over an epoch, so that corpora of every size forget alike.
_DECAY, _TABLE_DECAY, _FEWEST_STEPS = 100, 230, 120


def lattice_recipe(job: Job, settings: Settings, resources: Resources) -> Recipe:
    transformer = None if settings.encoder == LATTICE else load_transformer(job, settings)
    settings = transformer.settings if transformer else settings
    reader = _reader(job, settings, resources, transformer.piecer if transformer else None)
    examples = job.examples(reader)
    lattices, tags = examples.windows, examples.entries["tag"]
    mentions = learn_mentions(
        lattices.matched, lattices.room, examples.kept_tags, job.tagset, reader.hasher
    )
    if settings.mentions:
        reader = replace(reader, lexicons=[*reader.lexicons, mentions.lexicon])
        lattices = replace(lattices, words=Words.joined([lattices.words, mentions.held_out]))

    chosen = settings.model_dump(include={"lattice_layers", "positions"})
    shape = Architecture(
        unit=job.data.unit,
        n_tags=len(job.tagset),
        n_layers=chosen["lattice_layers"],
        positions=chosen["positions"],
    )
    body = transformer.body if transformer else None
    tagger = LatticeTagger(shape, crf=job.crf(settings.head), body=body)
    if not job.is_resumed:
        start_tables(tagger.tables, settings, reader.hasher, lattices, job)
    tagger.to(job.device)

    noise = Noise(lattices, mentions.as_terms, reader.hasher, job.data.task)
    size = BATCH_SUBWORDS if transformer else BATCH_TOKENS
    batches = Batches(
        lambda r: (noise(r), tags),
        lattices.lengths,
        size=size,
        seed=settings.seed,
        also_allowed=examples.also_allowed,
    )
    n_epochs = plan.n_epochs if transformer else plan.n_lattice_epochs
    epochs = settings.epochs or n_epochs(batches.n_positions, batches.per_epoch)
    groups = partial(lattice_groups, tagger, rate=None if transformer else settings.learning_rate)
    if resources.texts and not job.is_resumed:
        pretrain(tagger, groups, reader, resources.texts, job, seed=settings.seed)
    recipe = Recipe(
        title="the lattice",
        settings=settings.model_copy(update={"epochs": epochs}),
        tagger=tagger,
        reader=reader,
        examples=replace(examples, windows=lattices),
        batches=batches,
        groups=groups(batches.per_epoch),
        loss=lambda batch: tagging_loss(tagger, batch) * batch.weight,
    )
    if transformer is None:
        return recipe
    return replace(
        recipe,
        title=f"the lattice over {transformer.title}",
        groups=recipe.groups | transformer.groups(),
        prepare=partial(transformer.cache, job.reporter),
    )


def lattice_groups(
    tagger: LatticeTagger, steps_an_epoch: int, *, rate: float | None = None
) -> dict[str, Group]:
    rate, steps = rate or _RATE, max(steps_an_epoch, _FEWEST_STEPS)
    tables, elsewhere = trained(tagger.tables), set(trained(tagger.tables, tagger.crf, tagger.body))
    others = [parameter for parameter in trained(tagger) if parameter not in elsewhere]
    group = partial(Group, largest_gradient=None)  # clipping would undo the batches' weights
    return {
        "tables": group(tables, rate * _TABLE_FACTOR, _TABLE_DECAY / steps, are_tables=True),
        "lattice": group(others, rate, _DECAY / steps),
        "crf": group(trained(tagger.crf), CRF_RATE),
    }


def _reader(job: Job, settings: Settings, resources: Resources, piecer: Piecer | None) -> Latticer:
    unit = job.data.unit
    key = hashlib.sha256(b"seed %d" % settings.seed).digest()[:16]
    hasher = Hasher(key, unit, simplified_forms() if unit == "character" else {})
    lexicons = []
    if settings.general_lexicon:
        lexicons.append(hashed(general_words(), GENERAL, hasher, job.splitter, shortest=2))
    if resources.listed:
        lexicons.append(
            hashed(WordList.of(resources.listed), LISTED, hasher, job.splitter, shortest=1)
        )
    labels = label_hashes(job.tagset.labels, hasher)
    return Latticer(
        hasher=hasher, window=settings.window, label_hashes=labels, lexicons=lexicons, piecer=piecer
    )
