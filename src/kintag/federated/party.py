"""What a site brings to a federation: its data, its word lists and its own settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from kintag.errors import KintagError
from kintag.federated.plan import Profile
from kintag.render.progress import Reporter
from kintag.runtime.latticer import Latticer
from kintag.settings import LATTICE, LONGEST_GRAM, Federation, Settings, Unit
from kintag.text.hashing import Hasher
from kintag.training.data import Data
from kintag.training.encoders import with_encoder
from kintag.training.inheritance import Inheritance
from kintag.training.recipe import Job
from kintag.training.resources import Resources
from kintag.training.run import AFTER_TRAINING, new_job
from kintag.training.workspace import workspace

# Sites must agree on anything else, or it would bring their text into the shared parameters.
_OWN = AFTER_TRAINING | {"lexicon", "lexicon_encoding", "mentions", "window"}
_AGREED = {"epochs", "seed", "general_lexicon", "lattice_layers", "positions"}


@dataclass(frozen=True)
class Party:
    job: Job
    settings: Settings  # with every choice made
    resources: Resources
    inheritance: Inheritance

    def profile(self, tag: str) -> Profile:
        data = self.job.data
        reader = Latticer(hasher=Hasher(b"", data.unit, {}), window=self.settings.window)
        lengths = self.job.examples(reader).windows.n_kept
        return Profile(data.task, data.unit, len(lengths), int(lengths.sum()), tag)

    def fingerprint(self) -> str:
        settings = self.settings.model_dump_json(exclude=AFTER_TRAINING | {"lexicon"})
        return self.job.data.fingerprint() + self.resources.fingerprint() + settings


def check_own(settings: Settings) -> None:
    if others := sorted(settings.model_dump(exclude_defaults=True).keys() - _OWN):
        raise KintagError(f"A site can't choose its own {others[0]} in a federation.")


def agreed(own: Settings, federation: Federation, unit: Unit) -> Settings:
    shared = federation.model_dump(include=_AGREED, exclude_none=True) | {"encoder": LATTICE}
    if unit == "character":  # long n-grams stand in for the mentions of the other sites
        shared = {"general_lexicon": True, "longest_gram": LONGEST_GRAM} | shared
    return own.model_copy(update=shared)


@contextmanager
def party(
    data: Data,
    resources: Resources,
    inheritance: Inheritance,
    settings: Settings,
    reporter: Reporter,
) -> Iterator[Party]:
    """Holds the workspace beside the site's model, where an interrupted run waits."""
    settings = with_encoder(settings, data)
    with workspace(inheritance.own.path) as space:
        is_resumed = space.checkpoint.exists()
        job = new_job(data, resources, inheritance, settings, space, is_resumed, reporter)
        yield Party(job, settings, resources, inheritance)
