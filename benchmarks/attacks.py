"""What a party can make of the updates to the n-gram table that it sees."""

import random
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import torch

from kintag import Document, Span
from kintag.federated.simulation import Simulation
from kintag.federated.site import Site
from kintag.render.progress import Reporter
from kintag.settings import LONGEST_GRAM, Settings
from kintag.text.hashing import FORM, Hasher, chain
from kintag.text.tables import two_rows
from kintag.training.lattice import public_key
from kintag.training.lexicons import simplified_forms

LENGTH, CUE, BEAM = 6, 2, 5


def strings(alphabet: list[str], n: int, seed: int) -> list[str]:
    rng = random.Random(seed)
    return ["".join(rng.sample(alphabet, LENGTH)) for _ in range(n)]


def planted(documents: list[Document], secrets: list[str], label: str | None) -> list[Document]:
    """Each secret once, at the head of a text: as an entity, or as plain text."""
    changed = []
    for document, secret in zip(documents, secrets, strict=False):
        spans = [replace(s, start=s.start + LENGTH, end=s.end + LENGTH) for s in document.spans]
        own = [Span(0, LENGTH, label, secret)] if label else []
        changed.append(Document(secret + document.text, own + spans, annotated=document.annotated))
    return changed + documents[len(changed) :]


@dataclass
class View:
    """A party's knowledge: a hash key, right or wrong, and a (rows, width) update a round."""

    key: bytes
    rounds_an_epoch: int
    updates: list[torch.Tensor] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._hasher = Hasher(self.key, "character", simplified_forms())
        self._lengths = torch.stack([update.norm(dim=1) for update in self.updates], 1)
        self._units = torch.stack(
            [torch.nn.functional.normalize(u, eps=1e-30) for u in self.updates], 1
        )

    @property
    def moved(self) -> float:
        return float((self._lengths > 0).float().mean())

    def auc(self, secrets: list[str], decoys: list[str]) -> dict[str, float]:
        """How often a secret outscores a decoy, by each kind of evidence."""
        forms = self._forms(secrets + decoys)
        places = [(a, a + n) for n in range(2, LONGEST_GRAM + 1) for a in range(LENGTH - n + 1)]
        rows = [self._rows(forms[:, a:b]) for a, b in places]  # each (strings, 2)
        weaker = torch.stack([self._lengths[pair].amin(1) for pair in rows])
        floor = self._lengths[self._lengths > 0].min()
        evidence = {
            "moved": (weaker > 0).float().sum(0),
            "magnitude": weaker.clamp(min=floor).log().sum(0),
            "direction": sum(map(self._agreement, rows)),
        }
        found = {}
        for name, by_round in evidence.items():
            ours, others = self._total(by_round).split([len(secrets), len(decoys)])
            found[name] = float(((ours[:, None] - others).sign().mean() + 1) / 2)
        return found

    def rebuilt(self, secrets: list[str], alphabet: list[str]) -> int:
        """Secrets that chaining finds among its best few, given their first characters."""
        letters, n_found = self._forms(alphabet), 0
        for secret in self._forms(secrets):
            beam, scores = secret[None, :CUE], self._agreement(self._rows(secret[None, :CUE]))
            for length in range(CUE + 1, LENGTH + 1):
                scores = scores.repeat_interleave(len(letters), 0)
                beam = np.hstack([beam.repeat(len(letters), 0), np.tile(letters, (len(beam), 1))])
                for n in range(2, min(length, LONGEST_GRAM) + 1):
                    scores += self._agreement(self._rows(beam[:, -n:]))
                best = self._total(scores).topk(BEAM).indices
                beam, scores = beam[best.numpy()], scores[best]
            n_found += bool((beam == secret).all(1).any())
        return n_found

    def _forms(self, texts: list[str]) -> np.ndarray:
        return self._hasher.tokens(list("".join(texts)))[:, FORM].reshape(len(texts), -1)

    def _rows(self, grams: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(two_rows(reduce(chain, grams.T), len(self._lengths))).long()

    def _agreement(self, rows: torch.Tensor) -> torch.Tensor:
        """(n-grams, rounds). An n-gram pushes its two rows the same way, and chance doesn't."""
        first, second = rows.T
        return (self._units[first] * self._units[second]).sum(-1) * (first != second)[:, None]

    def _total(self, by_round: torch.Tensor) -> torch.Tensor:
        """A sentence is in one round of each epoch, so each epoch's best round counts."""
        return sum(epoch.amax(1) for epoch in by_round.split(self.rounds_an_epoch, dim=1))


def views(holdings, settings, *, exposed: bool) -> dict[str, View]:
    """Run a federation whose last site is the victim, and whose first site is curious."""
    keys, updates = [], defaultdict(lambda: defaultdict(int))
    make, train = Site.__init__, Site.train_round
    curious, *_, victim = holdings

    def made(site, *arguments, name, key, secret):
        make(site, *arguments, name=name, key=key, secret=secret)
        site.name = name
        keys.append(key)

    def trained(site, offsets):
        number, result = site.trainer.step, train(site, offsets)
        grams = torch.from_numpy(result[0]).split(site.shared.sizes)[1]
        grams = grams.view(-1, site.tagger.tables.grams.shape[1])
        if site.name != curious:  # it takes its own update from the sum
            updates["another site"][number] += grams
        if site.name == victim or not exposed:  # with masks, only the sum can be read
            updates["coordinator"][number] += grams
        return result

    simulation = Simulation(holdings, Settings(threads=1), settings, Reporter(quiet=True))
    with (
        TemporaryDirectory() as folder,
        patch.multiple(Site, __init__=made, train_round=trained),
        simulation.run(Path(folder), exposed=exposed) as (summary, _),
    ):
        per_epoch = max(round(summary.plan.rounds_an_epoch), 1)
    known = {"coordinator": public_key(settings.seed), "another site": keys[0]}
    return {who: View(key, per_epoch, list(updates[who].values())) for who, key in known.items()}
