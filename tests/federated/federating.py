"""A tiny federation in one process, with a link that can record, lose and alter messages."""

from contextlib import ExitStack, contextmanager
from dataclasses import replace

import pytest
import tiny

from kintag.federated.link import LinkLost
from kintag.federated.member import Member
from kintag.federated.messages import Message
from kintag.federated.party import agreed, party
from kintag.federated.rounds import Rounds
from kintag.federated.simulation import secret_of
from kintag.render.progress import Reporter
from kintag.settings import Federation, Settings
from kintag.training.data import Data, labels_of
from kintag.training.inheritance import Inheritance
from kintag.training.resources import Resources

QUIET = Reporter(quiet=True)
SIZES = {"north": 40, "south": 60, "west": 100}


def corpus(name):
    """Only `west` tells sites from parts."""
    documents = list(tiny.chinese_entities(sum(SIZES.values())))
    start = sum(SIZES[other] for other in SIZES if other < name)
    own = documents[start : start + SIZES[name]]
    own = own if name == "west" else [d.relabelled(lambda _: f"THING_{name}") for d in own]
    labels = sorted(labels_of(own))
    own = [replace(document, annotated=frozenset(labels)) for document in own]
    return Data(task="ner", unit="character", labels=labels, train=own, dev=[])


class Killed(Exception):
    """Stands for the end of the coordinator's process."""


class Sites:
    """The sites and the link to them. `on_reply(site, request, reply)` may raise."""

    def __init__(self, folder, *, exposed=False, is_durable=True, data=corpus, **settings):
        self.folder, self.data, self.exposed, self.is_durable = folder, data, exposed, is_durable
        self.settings = Federation(**{"general_lexicon": False, "epochs": 3} | settings)
        self.members, self.log, self.on_reply = {}, [], lambda *_: None
        self._running = {}

    def start(self, name, **changes):
        """Start a site's process, or kill it and start it again."""
        if name in self._running:
            self._running[name].__exit__(Killed, Killed(), None)
        settings, data = self.settings.model_copy(update=changes), self.data(name)
        own = agreed(Settings(), settings, data.unit)
        inheritance = Inheritance.of(self.folder / name, None)
        self._running[name] = stack = ExitStack()
        site = stack.enter_context(party(data, Resources("utf-8"), inheritance, own, QUIET))
        self.members[name] = Member(
            site,
            settings,
            name=name,
            sites=list(SIZES),
            secret=secret_of(name, 0),
            is_durable=self.is_durable,
            exposed=self.exposed,
        )

    def gather(self):
        for name in SIZES.keys() - self.members.keys():
            self.start(name)

    def ask(self, requests):
        replies = {}
        for name, request in requests.items():
            replies[name] = self.members[name].handle(request)
            self.log.append((name, Message.decode(request), Message.decode(replies[name])))
            replies[name] = self.on_reply(*self.log[-1]) or replies[name]
        return replies

    def serve(self):
        state = self.folder / "state" if self.is_durable else None
        names, settings = list(SIZES), self.settings
        return Rounds(
            self, names, settings, state=state, reporter=QUIET, exposed=self.exposed
        ).run()

    def weights(self):
        """Every site's whole network at the end of the rounds."""
        return {
            name: member.finished_site().tagger.state_dict()
            for name, member in self.members.items()
        }

    def replies(self, kind):
        return [(name, reply) for name, _, reply in self.log if reply.kind == kind]

    @contextmanager
    def once(self, site, kind, act, *, skip=0):
        """Call `act` when a site has handled such a request, before its reply arrives."""
        seen = []

        def on_reply(name, request, _):
            if (name, request.kind) == (site, kind):
                seen.append(request)
                if len(seen) == skip + 1:
                    act()

        self.on_reply = on_reply
        yield
        assert len(seen) > skip

    def serve_until(self, site, kind, *, skip=0):
        """The coordinator is killed before that reply arrives."""

        def kill():
            raise Killed

        with self.once(site, kind, kill, skip=skip), pytest.raises(Killed):
            self.serve()

    def crash(self, name):
        self.start(name)
        raise LinkLost([name])
