"""A site's side of the protocol. Whatever leaves a site is built in this file."""

import hashlib
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace

import numpy as np

from kintag.arrays import Array, FloatArray
from kintag.errors import KintagError
from kintag.federated.generations import Generations
from kintag.federated.masking import Masks, derive, seal, to_fixed, unseal
from kintag.federated.messages import FIGURE_SCALE, Message, terms_of
from kintag.federated.party import Party
from kintag.federated.plan import Profile, make_plan
from kintag.federated.record import Record
from kintag.federated.site import Site
from kintag.settings import Federation
from kintag.training.lattice import KEY_BYTES, public_key
from kintag.training.loop import DivergedError


class _Refusal(KintagError):
    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Member:
    def __init__(
        self,
        party: Party,
        settings: Federation,
        *,
        name: str,
        sites: Sequence[str],
        secret: bytes,
        federation: str = "",
        is_durable: bool = True,
        exposed: bool = False,
    ) -> None:
        """`exposed` is the paper's scheme: a public hash, no masks and no minimums."""
        self.party, self._settings, self._name, self._sites = party, settings, name, list(sites)
        self._is_durable, self._exposed = is_durable, exposed
        self._reporter, self._path = party.job.reporter, party.job.space.checkpoint
        self._fingerprint = party.fingerprint() + settings.model_dump_json()
        self._secret = derive(secret, hashlib.sha256(self._fingerprint.encode()).hexdigest())
        self._profile = party.profile(derive(self._secret, "tag").hex())
        self._federation = federation
        record = Record.load(self._path)
        self._record = record if record and record.federation == federation else None
        self._site: Site | None = None
        self._display = ExitStack()
        self._advance: Callable[[int], None] = lambda _: None
        self.failure: KintagError | None = None  # why it refused, which only the site gets to see

    @property
    def site(self) -> Site:
        if self._site is None:
            self._site = self._new_site(self._held.key, self._held.secret, self._held.profiles)
            self._site.take_start(self._held.arrays["start"])
        return self._site

    @property
    def has_result(self) -> bool:
        record = self._record
        return bool(record and "end" in record.arrays and record.fingerprint == self._fingerprint)

    @property
    def is_released(self) -> bool:
        return self.has_result and self._held.is_released

    def handle(self, request: bytes) -> bytes:
        message = Message.decode(request)
        answers = {
            "hello": self._hello,
            "meet": self._meet,
            "start": self._start,
            "step": self._step,
            "upload": self._upload,
            "end": self._end,
            "release": self._release,
        }
        try:
            return answers[message.kind](message).encode()
        except _Refusal as refusal:
            self.failure = refusal
            return Message("refused", {"reason": refusal.reason}).encode()

    def close(self) -> None:
        self._display.close()

    def finished_site(self) -> Site:
        self._go_to(self.site.plan.n_rounds)
        self.site.receive(self._held.arrays["end"])
        return self.site

    def _hello(self, message: Message) -> Message:
        ours = terms_of(self._settings, self._sites)
        if other := [name for name in ours if message["terms"].get(name) != ours[name]]:
            raise _Refusal(
                "settings",
                f"The coordinator differs from this site in: {', '.join(other)}. "
                "Use the latest kit and the same version of kintag.",
            )
        if not re.fullmatch("[0-9a-f]{32}", message["run"]):  # it names a folder
            raise _Refusal("settings", "The coordinator's name for the run is not one of kintag's.")
        self._run = message["run"]
        is_known = self._record is not None and self._record.run == message["run"]
        if is_known and self._held.fingerprint != self._fingerprint:
            raise _Refusal(
                "data",
                "The interrupted run had other files or options here. Repeat its command, "
                "or have the coordinator start again with --restart.",
            )
        self._masks = Masks(self._name)
        rounds = self._generations.rounds() if is_known else []
        fields = {"profile": asdict(self._profile), "key": self._masks.public, "rounds": rounds}
        return Message("hello", fields)

    def _meet(self, message: Message) -> Message:
        """In a new run, the first site makes the hash key and the start, and seals them."""
        profiles = {name: Profile(**message["profiles"][name]) for name in self._sites}
        try:
            if profiles[self._name] != self._profile:
                raise KintagError("The coordinator misstates this site's size.")
            plan = make_plan(self._settings, profiles, exposed=self._exposed)
            code = self._masks.agree({name: message["keys"][name] for name in self._sites})
        except KintagError as error:
            raise _Refusal("plan", str(error)) from error
        self._profiles = profiles
        self._reporter.note(f"{plan.describe()} Every site should show the code {code}.")
        if done := message["round"]:
            self._reporter.note(f"Resuming after round {done:,}.")
        self.close()
        progress = self._reporter.progress("Rounds", plan.n_rounds, done or 0)
        self._advance = self._display.enter_context(progress)
        if done is not None or self._name != self._sites[0]:
            return Message("met")
        key = derive(self._secret, f"hash with {profiles}")[:KEY_BYTES]
        key = public_key(self._settings.seed) if self._exposed else key
        site = self._new_site(key, self._secret, profiles)
        self._begin(key, site, start := site.make_start())
        keys = {name: self._masks.seal(key, name).hex() for name in self._sites[1:]}
        sealed = seal(derive(key, f"start of {self._run}"), start.tobytes())
        return Message("start", {"keys": keys}, np.frombuffer(sealed, np.uint8))

    def _start(self, message: Message) -> Message:
        key = self._masks.unseal(bytes.fromhex(message["key"]), self._sites[0])
        start = unseal(derive(key, f"start of {self._run}"), message.array.tobytes())
        site = self._new_site(key, self._secret, self._profiles)
        self._begin(key, site, np.frombuffer(start, np.float32).copy())
        return Message("started")

    def _step(self, message: Message) -> Message:
        self._go_to(done := message["round"])
        try:
            self._update, peak, loss = self.site.train_round(message.array)
        except DivergedError as error:
            self._site = None
            problem = f"Round {done + 1} gave a gradient that is not finite, so nothing was sent."
            raise _Refusal("not finite", problem) from error
        if self._is_durable:
            self._generations.save(self.site.trainer, done + 1)
        self._done = done
        figures = to_fixed(np.array([peak, loss]), FIGURE_SCALE, n_bytes=8)
        return Message("figures", array=self._hidden(figures, "figures"))

    def _upload(self, message: Message) -> Message:
        update = to_fixed(self._update, message["scale"], n_bytes=4)
        self._advance(1)
        return Message("update", array=self._hidden(update, "the update"))

    def _end(self, message: Message) -> Message:
        self.close()
        self._keep(replace(self._held, arrays=self._held.arrays | {"end": message.array}))
        return Message("ended")

    def _release(self, _: Message) -> Message:
        self._keep(replace(self._held, is_released=True))
        return Message("released")

    def _hidden(self, values: Array, what: str) -> Array:
        """With a zero at the end, by which the coordinator sees that the masks have cancelled."""
        values = np.pad(values, (0, 1))
        return values if self._exposed else self._masks.hide(values, f"{what} of {self._done + 1}")

    def _new_site(self, key: bytes, secret: bytes, profiles: dict[str, Profile]) -> Site:
        plan = make_plan(self._settings, profiles, exposed=self._exposed)
        # If any site's data changes, every draw does, so two runs' sums can't be subtracted.
        secret = derive(secret, f"draws with {profiles}")
        return Site(self.party, plan, name=self._name, key=key, secret=secret)

    def _begin(self, key: bytes, site: Site, start: FloatArray) -> None:
        site.take_start(start)
        self._site = site
        self._keep(
            Record(
                federation=self._federation,
                run=self._run,
                fingerprint=self._fingerprint,
                secret=self._secret,
                key=key,
                profiles=self._profiles,
                arrays={"start": start},
            )
        )
        if self._is_durable:
            self._generations.save(site.trainer, 0)

    def _go_to(self, n_rounds: int) -> None:
        """Undo a round that the coordinator never applied, or catch up after a restart."""
        if self.site.trainer.step != n_rounds * self.site.plan.local_steps:
            self._generations.restore(self.site.trainer, n_rounds)

    def _keep(self, record: Record) -> None:
        self._record = record
        if self._is_durable:
            record.save(self._path)

    @property
    def _held(self) -> Record:
        assert self._record is not None
        return self._record

    @property
    def _generations(self) -> Generations:
        return Generations(self._path.parent, self._held.run)
