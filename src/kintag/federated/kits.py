"""A kit: the folder that makes its holder one party of one federation."""

import json
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from kintag.errors import KintagError

COORDINATOR = "coordinator"
MANIFEST = "kit.json"
AUTHORITY = "authority.pem"  # the certificate that signed every party's
CERTIFICATE = "certificate.pem"
KEY = "key.pem"
_FORMAT = 1


@dataclass(frozen=True)
class Kit:
    path: Path
    federation: str  # random, and the same in all the kits of a federation
    party: str  # COORDINATOR, or one of the sites
    sites: tuple[str, ...]
    host: str
    port: int
    settings: dict[str, Any]

    @classmethod
    def open(cls, path: str | Path) -> "Kit":
        """Read a kit that is fit for use, and make it owner-only, which a copy may not be."""
        kit = cls.read(path)
        try:
            make_private(kit.path)
        except OSError as error:
            raise KintagError(
                f"Can't make {kit.path} private ({error.strerror}). "
                "Copy the kit to a folder of your own."
            ) from error
        certificate = kit._certificate()
        now = datetime.now(UTC)
        if now > certificate.not_valid_after_utc:
            raise KintagError(
                f"The certificates in {kit.path} expired on {kit.expires:%Y-%m-%d}. At the "
                "coordinator, run `kintag federate renew`, and send each site its new kit."
            )
        if now < certificate.not_valid_before_utc:
            raise KintagError(
                f"The certificates in {kit.path} are not valid before "
                f"{certificate.not_valid_before_utc:%Y-%m-%d}. Check this machine's clock."
            )
        return kit

    @classmethod
    def read(cls, path: str | Path) -> "Kit":
        """Read what a kit says of itself, whatever the state of its certificates."""
        path = Path(path).absolute()
        try:
            fields = json.loads((path / MANIFEST).read_bytes())
            if fields.pop("format") > _FORMAT:
                raise KintagError(f"{path} was made by a newer kintag. Upgrade kintag.")
            kit = TypeAdapter(cls).validate_python(fields | {"path": path})
        except (FileNotFoundError, NotADirectoryError):
            raise _not_a_kit(path) from None
        except OSError as error:
            raise KintagError(
                f"Can't read {path / MANIFEST} ({error.strerror}). A kit is for its owner only: "
                "use that account, or copy the kit to yours."
            ) from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise _damaged(path, f"{MANIFEST} can't be understood") from error
        if kit.party not in kit.parties:
            raise _damaged(path, f'"{kit.party}" is not one of its parties')
        return kit

    @property
    def parties(self) -> tuple[str, ...]:
        return (COORDINATOR, *self.sites)

    @property
    def expires(self) -> datetime:
        return self._certificate().not_valid_after_utc

    def check_is_site(self) -> None:
        if self.party == COORDINATOR:
            raise KintagError(
                f"{self.path} is the coordinator's kit. "
                "Use it with `kintag federate serve`, or join with a site's kit."
            )

    def identity(self, party: str) -> str:
        """A party's name in certificates and in NVFlare, which takes fewer names than we do."""
        return "server" if party == COORDINATOR else f"site-{self.sites.index(party) + 1}"

    def manifest(self) -> bytes:
        fields = {"format": _FORMAT, **asdict(self)}
        del fields["path"]
        return json.dumps(fields, indent=2, ensure_ascii=False).encode() + b"\n"

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other processes from using this kit."""
        lock = FileLock(self.path / ".lock", mode=0o600)
        try:
            lock.acquire(timeout=0)
        except Timeout as error:
            raise KintagError(f"Another process is using {self.path}. Stop it first.") from error
        except OSError as error:
            raise KintagError(
                f"Can't write in {self.path} ({error.strerror}). "
                "Copy the kit to a folder you can write to."
            ) from error
        try:
            yield
        finally:
            lock.release()

    def _certificate(self) -> x509.Certificate:
        try:
            authority = x509.load_pem_x509_certificate((self.path / AUTHORITY).read_bytes())
            certificate = x509.load_pem_x509_certificate((self.path / CERTIFICATE).read_bytes())
            key = load_pem_private_key((self.path / KEY).read_bytes(), password=None)
        except (OSError, ValueError, TypeError) as error:
            problem = f"{AUTHORITY}, {CERTIFICATE} or {KEY} is missing or unreadable"
            raise _damaged(self.path, problem) from error
        mixed = _damaged(self.path, "its files come from different kits")
        try:
            certificate.verify_directly_issued_by(authority)
        except (ValueError, TypeError, InvalidSignature) as error:
            raise mixed from error
        named = [part.value for part in certificate.subject]
        if named != [self.federation, self.identity(self.party)]:
            raise mixed
        if key.public_key() != certificate.public_key():
            raise mixed
        return certificate


def make_private(path: Path) -> None:
    """Take away others' access to a folder and to what lies directly in it."""
    for entry in (path, *path.iterdir()):
        mode = entry.lstat().st_mode
        if mode & 0o077 and not stat.S_ISLNK(mode):
            entry.chmod(mode & 0o700)


def _not_a_kit(path: Path) -> KintagError:
    if inside := sorted(manifest.parent.name for manifest in path.glob(f"*/{MANIFEST}")):
        return KintagError(
            f"{path} is a folder of kits. Give the path of one of them: {', '.join(inside)}."
        )
    return KintagError(
        f"{path} is not a kit: it has no {MANIFEST}. `kintag federate init` makes kits."
    )


def _damaged(path: Path, problem: str) -> KintagError:
    return KintagError(
        f"The kit {path} is damaged: {problem}. Copy the whole kit again from where it was made."
    )
