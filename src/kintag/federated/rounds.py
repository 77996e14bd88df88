"""The coordinator's side of the protocol: meeting the sites, the rounds, and resuming."""

import secrets
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import numpy as np

from kintag.arrays import Array
from kintag.errors import KintagError
from kintag.federated.coordinator import Coordinator
from kintag.federated.generations import Generations
from kintag.federated.link import Link, LinkLost
from kintag.federated.masking import from_fixed
from kintag.federated.messages import FIGURE_SCALE, REFUSALS, Message, terms_of
from kintag.federated.plan import Plan, Profile, make_plan
from kintag.render.progress import Reporter
from kintag.settings import Federation

_RANGE = 2.0**30  # of a sum's values in 32 bits, with a bit to spare for rounding
_MOST_LOSSES = 10  # of the link, in one round
_LINES = 30  # of progress, in a run


@dataclass(frozen=True)
class Summary:
    plan: Plan
    n_bytes: int  # that a site sends in a round, and receives


class Rounds:
    def __init__(
        self,
        link: Link,
        sites: Sequence[str],
        settings: Federation,
        *,
        state: Path | None,
        reporter: Reporter,
        exposed: bool = False,
    ) -> None:
        """A run that was interrupted lies in the folder `state`, and is resumed."""
        self._link, self._sites, self._settings = link, list(sites), settings
        self._state, self._reporter, self._exposed = state, reporter, exposed
        self._generations = None if state is None else Generations.find(state)
        self._coordinator: Coordinator | None = None

    def run(self) -> Summary:
        losses: list[int | None] = []  # the round of each
        while True:
            self._link.gather()
            try:
                summary = self._finish(*self._meet())
                break
            except LinkLost as lost:
                losses.append(self._coordinator.round if self._coordinator else None)
                if losses.count(losses[-1]) == _MOST_LOSSES:
                    raise
                self._reporter.note(f"{lost} The run goes on when every site is back.")
        # Every site has the result by now. One that misses this leaves when its wait is over.
        with suppress(LinkLost):
            self._ask_all(Message("release"))
        if self._state is not None:
            shutil.rmtree(self._state)
        return summary

    def _meet(self) -> tuple[Plan, Coordinator]:
        """Agree on new masks, and on the round to go on from."""
        earlier = self._generations
        run = earlier.run if earlier else secrets.token_hex(16)
        terms = terms_of(self._settings, self._sites)
        hellos = self._ask_all(Message("hello", {"terms": terms, "run": run}))
        done = _newest_held(earlier.rounds(), hellos) if earlier else None
        profiles = {site: hello["profile"] for site, hello in hellos.items()}
        keys = {site: hello["key"] for site, hello in hellos.items()}
        meet = Message("meet", {"profiles": profiles, "keys": keys, "round": done})
        replies = self._link.ask(dict.fromkeys(self._sites, meet.encode()))
        # A plan that can't be made is put to the sites first, so that they too stop and say why.
        sizes = {site: Profile(**profile) for site, profile in profiles.items()}
        plan = make_plan(self._settings, sizes, exposed=self._exposed)
        start = _accepted(replies)[self._sites[0]]
        self._reporter.note(plan.describe())
        self._coordinator = coordinator = Coordinator(
            plan, self._settings, sizes[self._sites[0]].unit
        )
        if earlier and done is not None:
            earlier.restore(coordinator.trainer, done)
            self._reporter.note(f"Resuming after round {done:,}.")
            return plan, coordinator
        self._ask(
            {
                site: Message("start", {"key": key}, start.array).encode()
                for site, key in start["keys"].items()
            }
        )
        if self._state is not None:
            self._generations = Generations(self._state, run)
            self._generations.save(coordinator.trainer, 0)
        return plan, coordinator

    def _finish(self, plan: Plan, coordinator: Coordinator) -> Summary:
        with self._reporter.progress("Rounds", plan.n_rounds, coordinator.round) as advance:
            while coordinator.round < plan.n_rounds:
                loss = self._round(coordinator)
                advance(1)
                if plan.noise is None and coordinator.round % -(-plan.n_rounds // _LINES) == 0:
                    self._reporter.note(
                        f"Round {coordinator.round}/{plan.n_rounds}: loss {loss:.3f}"
                    )
        offsets = coordinator.offsets()
        self._ask_all(Message("end", array=offsets))
        return Summary(plan, offsets.nbytes)

    def _round(self, coordinator: Coordinator) -> float:
        """The sites' bounds on their updates come first, and set the scale of the fixed point."""
        step = Message("step", {"round": coordinator.round}, coordinator.offsets())
        peak, loss = from_fixed(_sum(self._ask_all(step)), FIGURE_SCALE).tolist()
        scale = _RANGE / (peak + len(self._sites) / FIGURE_SCALE)
        total = _sum(self._ask_all(Message("upload", {"scale": scale})))
        coordinator.apply(from_fixed(total, scale))
        if self._generations is not None:
            self._generations.save(coordinator.trainer, coordinator.round)
        return float(loss)

    def _ask_all(self, message: Message) -> dict[str, Message]:
        return self._ask(dict.fromkeys(self._sites, message.encode()))

    def _ask(self, requests: Mapping[str, bytes]) -> dict[str, Message]:
        return _accepted(self._link.ask(requests))


def _accepted(replies: Mapping[str, bytes]) -> dict[str, Message]:
    messages = {site: Message.decode(reply) for site, reply in replies.items()}
    for site, message in messages.items():
        if message.kind == "refused":
            raise KintagError(f"{site} {REFUSALS.get(message['reason'], 'refused to go on')}.")
    return messages


def _newest_held(own: Sequence[int], hellos: Mapping[str, Message]) -> int:
    if not (rounds := set(own)):
        raise KintagError("The interrupted run's state is damaged. Start again with --restart.")
    for site, hello in hellos.items():
        if not (rounds := rounds & set(hello["rounds"])):
            raise KintagError(
                f"{site} has nothing of the interrupted run to go on from. Have it join with the "
                "same -o as before, or start again with --restart."
            )
    return max(rounds)


def _sum(uploads: Mapping[str, Message]) -> Array:
    total: Array = reduce(np.add, (upload.array for upload in uploads.values()))
    if total[-1]:
        raise KintagError("The sites' masks didn't cancel. Nothing was applied; serve again.")
    return total[:-1]
