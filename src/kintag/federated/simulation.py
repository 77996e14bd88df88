"""A whole federation in one process, beside what its sites would get alone or by pooling."""

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from kintag.document import Document
from kintag.errors import KintagError
from kintag.federated.masking import derive
from kintag.federated.member import Member
from kintag.federated.party import agreed, party
from kintag.federated.rounds import Rounds, Summary
from kintag.render.progress import Reporter
from kintag.runtime.pipeline import Pipeline
from kintag.scoring.scores import Scores, mentions, score
from kintag.settings import Federation, Settings
from kintag.training.data import Data, labels_of
from kintag.training.devset import DevSet
from kintag.training.inheritance import Inheritance
from kintag.training.recipe import Recipe
from kintag.training.resources import Resources
from kintag.training.run import fit, new_recipe, pipeline_of, publish


@dataclass(frozen=True)
class Holding:
    """One site's data."""

    data: Data
    resources: Resources
    gold: Sequence[Document]  # to score on


@dataclass(frozen=True)
class LocalLink:
    members: Mapping[str, Member]

    def gather(self) -> None:
        pass

    def ask(self, requests: Mapping[str, bytes]) -> dict[str, bytes]:
        return {site: self.members[site].handle(request) for site, request in requests.items()}


def deal(data: Data, n_sites: int, *, seed: int) -> list[Data]:
    """Equal random shares of one corpus."""
    train = list(data.train)
    random.Random(seed).shuffle(train)
    shares = [(train[i::n_sites], data.dev[i::n_sites]) for i in range(min(n_sites, len(train)))]
    if len(shares) < n_sites or not all(labels_of(own) for own, _ in shares):
        raise KintagError(f"There are too few labelled texts for {n_sites:,} sites. Lower --sites.")
    return [replace(data, train=own, dev=dev, labels=sorted(labels_of(own))) for own, dev in shares]


def secret_of(name: str, seed: int) -> bytes:
    """In one process there is nobody to keep a secret from, and a run should be repeatable."""
    return derive(b"seed %d" % seed, name)


class Simulation:
    def __init__(
        self,
        holdings: Mapping[str, Holding],
        own: Settings,
        settings: Federation,
        reporter: Reporter,
    ) -> None:
        self._holdings, self._settings, self._reporter = holdings, settings, reporter
        self._own = own

    @contextmanager
    def run(self, output: Path, *, exposed: bool) -> Iterator[tuple[Summary, dict[str, Member]]]:
        """Go through the rounds. Each site's workspace lies under `output` until the exit."""
        names, settings, members = list(self._holdings), self._settings, {}
        with ExitStack() as stack:
            for name, holding in self._holdings.items():
                own = agreed(self._own, settings, holding.data.unit)
                inheritance = Inheritance.of(output / name, None)
                site = party(
                    holding.data, holding.resources, inheritance, own, Reporter(quiet=True)
                )
                members[name] = Member(
                    stack.enter_context(site),
                    settings,
                    name=name,
                    sites=names,
                    secret=secret_of(name, settings.seed),
                    is_durable=False,
                    exposed=exposed,
                )
            link, reporter = LocalLink(members), self._reporter
            rounds = Rounds(link, names, settings, state=None, reporter=reporter, exposed=exposed)
            yield rounds.run(), members

    def federated(self, output: Path, *, exposed: bool) -> tuple[Summary, dict[str, Scores | None]]:
        """Train together, and save each site's model in a folder of its name under `output`."""
        scores = {}
        with (
            self.run(output, exposed=exposed) as (summary, members),
            self._reporter.progress("Finishing the sites' models", len(members)) as advance,
        ):
            for name in self._holdings:
                recipe, scores[name] = self.finish(name, member := members.pop(name))
                publish(member.party.job, recipe, member.party.inheritance)
                advance(1)
        return summary, scores

    def finish(self, name: str, member: Member) -> tuple[Recipe, Scores | None]:
        recipe = member.finished_site().conclude()
        job = member.party.job
        return recipe, _scores(pipeline_of(job, recipe), self._holdings[name], job.data)

    def alone(self, names: Sequence[str]) -> dict[str, Scores | None]:
        scores = {}
        with self._reporter.progress("Training each site alone", len(names)) as advance:
            for name in names:
                holding = self._holdings[name]
                trained = self._trained(holding.data, holding.resources, Reporter(quiet=True))
                scores[name] = _scores(trained, holding, holding.data)
                advance(1)
        return scores

    def pooled(self) -> dict[str, Scores | None]:
        holdings = list(self._holdings.values())
        train = [document for holding in holdings for document in holding.data.train]
        data = replace(holdings[0].data, train=train, labels=sorted(labels_of(train)))
        self._reporter.note("Training on all the sites' text, pooled.")
        trained = self._trained(data, holdings[0].resources, self._reporter)
        return {name: _scores(trained, own, own.data) for name, own in self._holdings.items()}

    def _trained(self, data: Data, resources: Resources, reporter: Reporter) -> Pipeline:
        """As `train` would train the lattice."""
        settings = agreed(self._own, self._settings, data.unit).model_copy(
            update={"longest_gram": self._own.longest_gram}
        )
        with TemporaryDirectory() as scratch:
            nothing = Inheritance.of(Path(scratch, "model"), None)
            with party(replace(data, dev=[]), resources, nothing, settings, reporter) as one:
                fit(one.job, recipe := new_recipe(one.job, one.settings, resources), fingerprint="")
                return pipeline_of(one.job, recipe)


def _scores(pipeline: Pipeline, holding: Holding, data: Data) -> Scores | None:
    """Of the network without a memory. Entities of labels that the site lacks don't count."""

    def own(documents: Sequence[Document]) -> list[Document]:
        labels = None if data.task != "ner" else set(data.labels)
        return [
            replace(d, spans=[s for s in d.spans or () if labels is None or s.label in labels])
            for d in documents
        ]

    if not holding.gold:
        return None
    gold = DevSet(replace(data, dev=list(holding.gold), labels=[]), pipeline)
    answers = gold.answers(gold.decode(pipeline.encode(gold.prepared.windows, ("scores",))[1]))
    return score(own(holding.gold), own(answers), data.task, seen=mentions(data.train))
