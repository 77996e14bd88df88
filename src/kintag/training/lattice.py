"""Training the lattice, alone or over a transformer."""

import hashlib
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, islice

from kintag.nn.conv import ConvShape, ConvTagger
from kintag.nn.lattice import Architecture, LatticeTagger
from kintag.nn.network import HashedTagger
from kintag.nn.transformer import FineTuned
from kintag.runtime.latticer import Latticer
from kintag.runtime.lattices import Lattices
from kintag.runtime.pieces import Piecer
from kintag.settings import CONV, HASHED, Settings, Unit
from kintag.text.hashing import Hasher
from kintag.text.lexicon import GENERAL, KNOWN, LISTED, Lexicon, Words
from kintag.text.mentions import label_hashes, learn_mentions
from kintag.training import plan
from kintag.training.batches import (
    BATCH_SUBWORDS,
    BATCH_TOKENS,
    FEWEST_BATCHES,
    Batches,
    tagging_loss,
)
from kintag.training.examples import Examples
from kintag.training.finetuning import load_transformer
from kintag.training.lexicons import WordList, general_words, hashed, simplified_forms
from kintag.training.loop import Group
from kintag.training.noise import Noise, Strength, strength_for
from kintag.training.pretraining import pretrain
from kintag.training.recipe import CRF_RATE, Job, Recipe, trained
from kintag.training.resources import Resources
from kintag.training.team import ALONE, Team
from kintag.training.vectors import start_tables

KEY_BYTES = 16
_DILATIONS = (1, 2, 4)
_CONV_WIDTHS = {"character": 64, "word": 96}  # with words, splitting takes much of the time anyway
_RATE, _TABLE_FACTOR = 3e-3, 10 / 3
# Weight decay, as its total over an epoch, so that corpora of every size forget alike.
_DECAY, _TABLE_DECAY, _FEWEST_STEPS = 100, 230, 120


@dataclass(frozen=True)
class LatticeExamples:
    reader: Latticer
    examples: Examples[Lattices]  # each with the mentions that the other examples give it
    as_terms: Words

    def batches(
        self,
        strength: Strength,
        *,
        size: int,
        seed: int,
        fewest: int = FEWEST_BATCHES,
        team: Team = ALONE,
    ) -> Batches:
        lattices, tags = self.examples.windows, self.examples.entries["tag"]
        noise = Noise(lattices, self.as_terms, self.reader.hasher, strength)
        return Batches(
            lambda random: (noise(random), tags),
            lattices.lengths,
            size=size,
            seed=seed,
            fewest=fewest,
            also_allowed=self.examples.also_allowed,
            team=team,
        )


def public_key(seed: int) -> bytes:
    """The hash key of a model that is trained in one place."""
    return hashlib.sha256(b"seed %d" % seed).digest()[:KEY_BYTES]


def read_examples(
    job: Job, settings: Settings, resources: Resources, *, key: bytes, piecer: Piecer | None = None
) -> LatticeExamples:
    reader = _reader(job, settings, resources, key, piecer)
    examples = job.examples(reader)
    lattices = examples.windows
    mentions = learn_mentions(
        lattices.matched, lattices.room, examples.kept_tags, job.tagset, reader.hasher
    )
    if settings.mentions:
        reader = replace(reader, lexicons=[*reader.lexicons, mentions.lexicon])
        lattices = replace(lattices, words=Words.joined([lattices.words, mentions.held_out]))
    return LatticeExamples(reader, replace(examples, windows=lattices), mentions.as_terms)


def architecture_of(settings: Settings, unit: Unit, *, n_tags: int) -> Architecture:
    names = {"lattice_layers": "n_layers", "positions": "positions", "longest_gram": "longest_gram"}
    chosen = settings.model_dump(include=set(names), exclude_none=True)
    return Architecture(unit=unit, n_tags=n_tags, **{names[k]: v for k, v in chosen.items()})


def new_lattice(job: Job, settings: Settings, body: FineTuned | None = None) -> LatticeTagger:
    shape = architecture_of(settings, job.data.unit, n_tags=len(job.tagset))
    return LatticeTagger(shape, crf=job.crf(settings.head), body=body)


def _new_conv(job: Job, reader: Latticer, settings: Settings) -> ConvTagger:
    shape = ConvShape(
        unit=job.data.unit,
        n_tags=len(job.tagset),
        n_layers=len(reader.dilations),
        width=_CONV_WIDTHS[job.data.unit],
        longest_gram=reader.longest_gram,
    )
    return ConvTagger(shape, crf=job.crf(settings.head))


def lattice_recipe(job: Job, settings: Settings, resources: Resources) -> Recipe:
    transformer = None if settings.encoder in HASHED else load_transformer(job, settings)
    settings = transformer.settings if transformer else settings
    piecer = transformer.piecer if transformer else None
    read = read_examples(job, settings, resources, key=public_key(settings.seed), piecer=piecer)
    body = transformer.body if transformer else None
    is_conv = settings.encoder == CONV
    tagger = _new_conv(job, read.reader, settings) if is_conv else new_lattice(job, settings, body)
    if not job.is_resumed:
        start_tables(tagger.tables, settings, read.reader.hasher, read.examples.windows, job)
    tagger.to(job.device)
    if resources.texts and not job.is_resumed:
        groups = partial(lattice_groups, tagger, rate=_rate(tagger, settings))
        pretrain(tagger, groups, read.reader, resources.texts, job, seed=settings.seed)
    recipe = recipe_for(tagger, read, job, settings)
    if transformer is None:
        return recipe
    return replace(
        recipe,
        title=f"the lattice over {transformer.title}",
        groups=recipe.groups | transformer.groups(),
        prepare=partial(transformer.cache, job),
    )


def recipe_for(tagger: HashedTagger, read: LatticeExamples, job: Job, settings: Settings) -> Recipe:
    is_alone = tagger.body is None
    batches = read.batches(
        strength_for(job.data.task, len(read.examples.entries)),
        size=BATCH_TOKENS if is_alone else BATCH_SUBWORDS,
        seed=settings.seed,
        team=job.team,
    )
    n_epochs = plan.n_lattice_epochs if is_alone else plan.n_epochs
    epochs = settings.epochs or n_epochs(batches.n_positions, batches.per_epoch)
    return Recipe(
        title="the convolutional encoder" if settings.encoder == CONV else "the lattice",
        settings=settings.model_copy(update={"epochs": epochs}),
        tagger=tagger,
        reader=read.reader,
        examples=read.examples,
        batches=batches,
        groups=lattice_groups(tagger, batches.per_epoch, rate=_rate(tagger, settings)),
        loss=lambda batch: tagging_loss(tagger, batch) * batch.weight,
    )


def _rate(tagger: HashedTagger, settings: Settings) -> float | None:
    """Over a transformer, the setting is the transformer's."""
    return settings.learning_rate if tagger.body is None else None


def lattice_groups(
    tagger: HashedTagger, steps_an_epoch: int, *, rate: float | None = None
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


def _reader(
    job: Job, settings: Settings, resources: Resources, key: bytes, piecer: Piecer | None
) -> Latticer:
    hasher, lexicons = _words(job, settings, resources, key)
    labels = label_hashes(job.tagset.labels, hasher)
    n_convolutions = settings.lattice_layers if settings.encoder == CONV else 0
    return Latticer(
        dilations=tuple(islice(cycle(_DILATIONS), n_convolutions)),
        hasher=hasher,
        window=settings.window,
        longest_gram=settings.longest_gram or 2,
        label_hashes=labels,
        lexicons=lexicons,
        piecer=piecer,
    )


def _words(
    job: Job, settings: Settings, resources: Resources, key: bytes
) -> tuple[Hasher, list[Lexicon]]:
    """A teacher's word lists exist only as hashes, so its student takes its key too."""
    unit, teacher = job.data.unit, job.teacher
    if teacher and teacher.latticer:
        hasher = teacher.latticer.hasher
        lexicons = [own for own in teacher.latticer.lexicons if own.source != KNOWN]
    else:
        hasher, lexicons = Hasher(key, unit, simplified_forms() if unit == "character" else {}), []
    if all(own.source != GENERAL for own in lexicons):
        if settings.general_lexicon:
            lexicons.append(hashed(general_words(), GENERAL, hasher, job.splitter, shortest=2))
        elif unit == "word" and teacher and teacher.vocabulary:
            lexicons.append(teacher.vocabulary.lexicon(hasher, job.splitter))
    if resources.listed:
        listed = WordList.of(resources.listed)
        lexicons.append(hashed(listed, LISTED, hasher, job.splitter, shortest=1))
    return hasher, sorted(lexicons, key=lambda own: own.source)
