"""A coordinator and a site as processes of their own, each with its kit."""

import secrets
import shutil
from contextlib import closing
from datetime import UTC, datetime, timedelta

from kintag.errors import KintagError
from kintag.federated.flare.hub import hub
from kintag.federated.flare.spoke import answer
from kintag.federated.kits import Kit
from kintag.federated.member import Member
from kintag.federated.party import Party
from kintag.federated.rounds import Rounds, Summary
from kintag.render.progress import Reporter
from kintag.settings import Federation
from kintag.training.run import publish

SECRET = "secret"  # a file that a site adds to its own kit
_SECRET_BYTES = 32
_NOTICE = timedelta(days=30)


def serve(
    kit: Kit, settings: Federation, *, restart: bool, wait: float, reporter: Reporter
) -> Summary:
    _note_expiry(kit, reporter)
    with hub(kit, wait=wait, reporter=reporter) as link:
        state = kit.path / "run"
        if restart and state.exists():
            shutil.rmtree(state)
        return Rounds(link, kit.sites, settings, state=state, reporter=reporter).run()


def join(kit: Kit, settings: Federation, party: Party, *, wait: float) -> None:
    reporter = party.job.reporter
    _note_expiry(kit, reporter)
    member = Member(
        party,
        settings,
        name=kit.party,
        sites=kit.sites,
        secret=_secret(kit),
        federation=kit.federation,
    )
    if member.is_released:
        reporter.note("The rounds of the interrupted run are over. Building the model from them.")
    else:
        try:
            with closing(member):
                answer(
                    kit,
                    member.handle,
                    until=lambda: member.is_released or member.failure is not None,
                    wait=wait,
                    reporter=reporter,
                )
        except KintagError as error:
            if not member.has_result:
                raise
            _save(member)
            # As a failure, it keeps the site's state, which the others may need to finish.
            raise KintagError(
                f"{error} This site has its model, but the others may not: if the coordinator "
                "is started again, join it again."
            ) from error
    if member.failure is not None:
        raise member.failure
    _save(member)


def _save(member: Member) -> None:
    publish(member.party.job, member.finished_site().conclude(), member.party.inheritance)


def _secret(kit: Kit) -> bytes:
    """Made at the site, because the coordinator has seen everything else in a kit."""
    path = kit.path / SECRET
    with kit.held():
        if not path.exists() or path.stat().st_size != _SECRET_BYTES:
            path.touch(mode=0o600)
            path.write_bytes(secrets.token_bytes(_SECRET_BYTES))
        return path.read_bytes()


def _note_expiry(kit: Kit, reporter: Reporter) -> None:
    if kit.expires - datetime.now(UTC) < _NOTICE:
        reporter.note(
            f"The kit's certificates expire on {kit.expires:%Y-%m-%d}. "
            "`kintag federate renew`, at the coordinator, replaces them."
        )
