"""Making a federation's kits, and replacing their certificates."""

import ipaddress
import os
import re
import secrets
import shutil
import tempfile
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from kintag.errors import KintagError
from kintag.federated.flare.certificates import issue
from kintag.federated.kits import COORDINATOR, MANIFEST, Kit, make_private

_SITE = re.compile(r"\w[\w-]{0,63}")
_HOST_LABEL = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")
_MOST_DAYS = 3650


def write_kits(
    output: Path,
    sites: Sequence[str],
    *,
    host: str,
    port: int,
    settings: Mapping[str, Any],
    days: int,
) -> list[Kit]:
    """Start a federation: a folder a party under `output`. The coordinator's kit comes first."""
    host = host.lower()
    _check_sites(sites)
    _check_address(host, port)
    _check_days(days)
    output = output.absolute()
    federation = secrets.token_hex(16)
    kits = [
        Kit(output / party, federation, party, tuple(sites), host, port, dict(settings))
        for party in (COORDINATOR, *sites)
    ]
    try:
        if output.exists() and (not output.is_dir() or any(output.iterdir())):
            raise KintagError(f"{output} exists and is not an empty folder. Choose another output.")
        with ExitStack() as undo:
            for folder in reversed((output, *output.parents)):
                if not folder.exists():
                    folder.mkdir(mode=0o700)
                    undo.callback(folder.rmdir)
            make_private(output)
            for kit in kits:
                undo.callback(shutil.rmtree, kit.path, ignore_errors=True)
            _install(kits, output, days)
            undo.pop_all()
    except OSError as error:
        raise KintagError(
            f"Can't write kits in {output} ({error.strerror}). Choose another output."
        ) from error
    return [Kit.read(kit.path) for kit in kits]


def renew_kits(folder: Path, *, days: int) -> list[Kit]:
    """Give every party of the federation in `folder` new certificates, and end the old ones' use.

    Only the coordinator's kit has to be there. Other files in a kit stay as they are.
    """
    _check_days(days)
    folder = folder.absolute()
    if not (folder / COORDINATOR).is_dir():
        raise KintagError(
            f'{folder} holds no kit named "{COORDINATOR}". '
            "Give the folder that `kintag federate init` wrote, or one with that kit in it."
        )
    first = Kit.read(folder / COORDINATOR)
    _check_sites(first.sites)
    kits = [replace(first, path=folder / party, party=party) for party in first.parties]
    try:
        with ExitStack() as held:
            for kit in kits:
                if kit.path.exists():
                    _check_replaceable(kit)
                    held.enter_context(kit.held())
            _install(kits, folder, days)
    except OSError as error:
        raise KintagError(
            f"Can't write kits in {folder} ({error.strerror}). Put that right and renew again."
        ) from error
    return kits


def _install(kits: Sequence[Kit], folder: Path, days: int) -> None:
    """Write every file aside before moving any into place."""
    with tempfile.TemporaryDirectory(prefix=".kits-", dir=folder) as name:
        drafts = [Path(name) / kit.party for kit in kits]
        for kit, draft, credentials in zip(kits, drafts, issue(kits, days=days), strict=True):
            draft.mkdir(mode=0o700)
            for file, content in {**credentials, MANIFEST: kit.manifest()}.items():
                (draft / file).touch(mode=0o600)
                with (draft / file).open("wb") as stream:
                    stream.write(content)
                    stream.flush()
                    os.fsync(stream.fileno())
        for kit, draft in zip(kits, drafts, strict=True):
            if not kit.path.exists():
                draft.rename(kit.path)
                continue
            make_private(kit.path)
            for written in list(draft.iterdir()):
                written.replace(kit.path / written.name)


def _check_replaceable(kit: Kit) -> None:
    with suppress(KintagError):
        found = Kit.read(kit.path)
        if (found.federation, found.party) == (kit.federation, kit.party):
            return
    raise KintagError(
        f"{kit.path} is not this federation's kit for {kit.party}. Move it away and renew again."
    )


def _check_sites(sites: Sequence[str]) -> None:
    if not sites:
        raise KintagError("A federation needs sites. Name them.")
    seen: dict[str, str] = {}
    for site in sites:
        if not _SITE.fullmatch(site):
            raise KintagError(
                f'"{site}" can\'t name a site. Use up to 64 letters, digits, "_" and "-", '
                'and don\'t start with "-".'
            )
        folded = unicodedata.normalize("NFKC", site).casefold()  # as some file systems compare
        if folded in (COORDINATOR, "server"):
            raise KintagError(f'"{site}" is reserved for the coordinator. Choose another name.')
        if folded in seen:
            raise KintagError(
                f'The sites "{seen[folded]}" and "{site}" have the same name. Rename one.'
            )
        seen[folded] = site


def _check_address(host: str, port: int) -> None:
    if not _is_host(host):
        raise KintagError(
            f"\"{host}\" can't be the coordinator's host. Give the name or the IPv4 address by "
            "which the sites reach it, without a scheme or a port."
        )
    if not 1 <= port <= 65535:
        raise KintagError(f"{port} is not a port. Choose one from 1 to 65535.")


def _is_host(host: str) -> bool:
    labels = host.split(".")
    if not labels[-1].isdigit():
        return len(host) <= 253 and all(_HOST_LABEL.fullmatch(label) for label in labels)
    try:
        return not ipaddress.IPv4Address(host).is_unspecified
    except ValueError:
        return False


def _check_days(days: int) -> None:
    if not 1 <= days <= _MOST_DAYS:
        raise KintagError(f"Certificates can't last {days} days. Choose from 1 to {_MOST_DAYS}.")
