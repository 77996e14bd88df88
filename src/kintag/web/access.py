"""The two tokens, and which addresses need the first."""

import ipaddress
import os
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

from kintag.errors import KintagError

TOKEN_VARIABLE = "KINTAG_TOKEN"
_TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]{16,512}")


class Right(IntEnum):
    """Each includes those before it."""

    NONE = 0
    TAG = 1
    MEMORY = 2


@dataclass(frozen=True, kw_only=True)
class Tokens:
    memory: str = field(repr=False)
    tagging: str | None = field(default=None, repr=False)  # None: tagging is open

    def __post_init__(self) -> None:
        if self.memory == self.tagging:
            raise KintagError("The memory token must differ from the token for tagging.")

    def right_of(self, authorization: bytes) -> Right:
        scheme, _, given = authorization.partition(b" ")
        given = given.strip() if scheme.lower() == b"bearer" else b""
        if secrets.compare_digest(given, self.memory.encode()):
            return Right.MEMORY
        if self.tagging is None or secrets.compare_digest(given, self.tagging.encode()):
            return Right.TAG
        return Right.NONE


def is_loopback(host: str) -> bool:
    """By its spelling alone, since whoever owns a name decides what it resolves to."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def tokens_for(host: str, *, token_file: Path | None, memory_token_file: Path | None) -> Tokens:
    """The tokens of a server on this address. Refuses to leave it open to a network."""
    tagging = None
    if token_file is not None:
        tagging = _read(token_file)
    elif TOKEN_VARIABLE in os.environ:
        tagging = _checked(os.environ[TOKEN_VARIABLE], TOKEN_VARIABLE)
    elif not is_loopback(host):
        raise KintagError(
            f"Other machines could reach {host or 'every address'}, so serving there needs a "
            f"token. Set {TOKEN_VARIABLE}, or pass --token-file."
        )
    memory = secrets.token_urlsafe(32)
    if memory_token_file is not None:
        with suppress(FileExistsError), open(memory_token_file, "x", opener=_owner_only) as file:
            print(memory, file=file)
        memory = _read(memory_token_file)
    return Tokens(memory=memory, tagging=tagging)


def _owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _read(path: Path) -> str:
    return _checked(path.read_text(encoding="utf-8-sig", errors="replace"), str(path))


def _checked(token: str, source: str) -> str:
    if not _TOKEN.fullmatch(token := token.strip()):
        raise KintagError(
            f"{source} must hold a token of 16 to 512 letters, digits or any of ._~+/=-. "
            "Make one with: python -c 'import secrets; print(secrets.token_urlsafe())'"
        )
    return token
