"""The shape of a run. Every party works it out for itself, so each enforces the minimums."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil, sqrt

from kintag.errors import KintagError
from kintag.federated.noising import noise_for
from kintag.settings import Federation, Task, Unit
from kintag.text.tables import GRAM_ROWS
from kintag.training.batches import FEWEST_BATCHES

FEWEST_SITES = 3
LEAST_LOAD = 16  # n-grams for each row of the table, in a round, from all sites but the largest
GRAMS_A_TOKEN = 4  # at least: four lengths of n-gram, or a word, its bigram and its affixes
PAPER_BATCH = 64
_CRAMPED_FOLDS, _MOST_FOLDS = 8, 256
_LEAST_REST = 256  # tokens outside the two largest sites
_STEP_TOKENS = 500  # at an average site
_EPOCHS, _ROUNDS, _MOST_EPOCHS = 5, 20, 60  # a run lasts for both of the first two
_SETTLED_ROUNDS, _SETTLED_STEPS = 10, 400  # after which training on alone gains nothing
_NOISY_EPOCHS, _NOISY_STEPS_AN_EPOCH = 4, 16


@dataclass(frozen=True)
class Profile:
    """All that a site tells the others about its data."""

    task: Task
    unit: Unit
    n_sentences: int
    n_tokens: int
    tag: str = ""  # says nothing, except that it changes with the site's data or settings


@dataclass(frozen=True, kw_only=True)
class Plan:
    shares: dict[str, float]  # the weights of equation 7
    steps_an_epoch: int
    local_steps: int
    n_rounds: int
    n_folds: int = 1  # rows of a table that are sent as one
    least_count: int = 1  # of an n-gram at a site, for it to reach the shared rows
    load: float | None = None  # see LEAST_LOAD
    noise: float | None = None  # its deviation, as a multiple of the most that a sentence can add
    delta: float | None = None

    @property
    def rounds_an_epoch(self) -> float:
        return self.steps_an_epoch / self.local_steps

    def ends_alone(self, site: str) -> bool:
        """Whether a site goes on by itself, to learn what the rounds couldn't teach it."""
        is_short = (
            self.n_rounds < _SETTLED_ROUNDS or self.n_rounds * self.local_steps < _SETTLED_STEPS
        )
        # Folds are sized for the smaller sites' text, and leave a dominant one too few rows.
        is_cramped = self.n_folds >= (2 if self.shares[site] > 0.5 else _CRAMPED_FOLDS)
        return self.noise is not None or is_short or is_cramped

    @property
    def site_noise(self) -> float:
        """A site's part of the noise. Any one site can take its own away, and enough remains."""
        return (self.noise or 0) / sqrt(len(self.shares) - 1)

    def describe(self) -> str:
        steps = "one step" if self.local_steps == 1 else f"{self.local_steps:,} local steps"
        line = f"{len(self.shares)} sites, {self.n_rounds:,} rounds of {steps}."
        if self.noise is not None:
            return f"{line} Noise is {self.noise:.2f} times a sentence's bound; δ = {self.delta:g}."
        if self.load is None:
            return line
        rows = f"each of {GRAM_ROWS // self.n_folds:,} shared rows"
        return f"{line} A round sums {self.load:.0f} n-grams or more for {rows}."


def check_sites(n_sites: int, *, exposed: bool) -> None:
    if n_sites < (2 if exposed else FEWEST_SITES):
        raise KintagError(
            f"A federation needs {FEWEST_SITES} sites or more, not {n_sites}. With two, each "
            "would read the other's upload by taking its own from the sum."
        )


def make_plan(settings: Federation, profiles: Mapping[str, Profile], *, exposed: bool) -> Plan:
    """`exposed` is the paper's scheme, which has no minimums."""
    _check_alike(profiles)
    n_sentences = sum(profile.n_sentences for profile in profiles.values())
    sizes = [profile.n_tokens for profile in profiles.values()]
    shares = {name: profile.n_sentences / n_sentences for name, profile in profiles.items()}
    batch = settings.batch or (PAPER_BATCH if exposed else None)
    asked = None if batch is None else max(round(n_sentences / batch), 1)
    check_sites(len(profiles), exposed=exposed)
    if not exposed and (rest := sum(sorted(sizes)[:-2])) < _LEAST_REST:
        raise KintagError(
            f"All but two of the sites have {rest} tokens together, and it takes {_LEAST_REST}. "
            "Otherwise each of the two reads the other's upload by taking its own from the sum."
        )
    if settings.epsilon is not None:
        return _noisy(settings, shares, n_sentences, asked or _NOISY_STEPS_AN_EPOCH)

    steps = asked or max(round(sum(sizes) / len(sizes) / _STEP_TOKENS), FEWEST_BATCHES)
    local_steps, fewest, n_folds, load = settings.local_steps or 1, 1, 1, None
    if not exposed:
        n_folds, an_epoch = _folded(sum(sizes) - max(sizes))
        if asked is None and settings.local_steps:
            steps = min(steps, int(local_steps * an_epoch / LEAST_LOAD))
        fewest = ceil(steps * LEAST_LOAD / an_epoch)
        local_steps = settings.local_steps or fewest
        load = an_epoch * min(local_steps / steps, 1)
        if local_steps < fewest:
            raise KintagError(
                f"A round would sum {load:.1f} n-grams for each shared row. Below {LEAST_LOAD}, "
                "the rows that move show a site what the others' text holds. Raise --batch, "
                f"or raise --local-steps to {fewest:,}."
            )
    n_steps = max(_EPOCHS * steps, _ROUNDS * fewest, min(_SETTLED_STEPS, _MOST_EPOCHS * steps))
    n_steps = settings.epochs * steps if settings.epochs else n_steps
    local_steps = min(local_steps, n_steps)
    return Plan(
        shares=shares,
        steps_an_epoch=steps,
        local_steps=local_steps,
        n_rounds=ceil(n_steps / local_steps),
        n_folds=n_folds,
        least_count=settings.least_count or 1,
        load=load,
    )


def _folded(n_tokens: int) -> tuple[int, float]:
    """The fewest folds with which an epoch of this much text is enough, and its load then."""
    load, n_folds = n_tokens * GRAMS_A_TOKEN / GRAM_ROWS, 1
    while load * n_folds < LEAST_LOAD:
        if (n_folds := 2 * n_folds) > _MOST_FOLDS:
            needed = LEAST_LOAD * GRAM_ROWS // (GRAMS_A_TOKEN * _MOST_FOLDS)
            raise KintagError(
                f"Without the largest site there are {n_tokens:,} tokens to train on, and it takes "
                f"{needed} to hide one site's words among the others'. Add text, or sites."
            )
    return n_folds, load * n_folds


def _noisy(settings: Federation, shares: dict[str, float], n_sentences: int, steps: int) -> Plan:
    n_rounds = (settings.epochs or _NOISY_EPOCHS) * steps
    delta = settings.delta or min(1e-5, 0.1 / n_sentences)
    assert settings.epsilon is not None
    return Plan(
        shares=shares,
        steps_an_epoch=steps,
        local_steps=1,
        n_rounds=n_rounds,
        noise=noise_for(settings.epsilon, delta, rate=1 / steps, n_steps=n_rounds),
        delta=delta,
    )


def _check_alike(profiles: Mapping[str, Profile]) -> None:
    (first, ours), *others = profiles.items()
    for name, theirs in others:
        if theirs.task != ours.task:
            raise KintagError(f"{first} has {ours.task} labels, but {name} has {theirs.task} ones.")
        if theirs.unit != ours.unit:
            raise KintagError(
                f"The texts of {first} and {name} are in different scripts, so they can't "
                "share a model."
            )
