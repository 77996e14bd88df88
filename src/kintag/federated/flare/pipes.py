"""What passes between a party's own process and its NVFlare processes, and by which sockets.

The sockets are unnamed Unix pairs that the children inherit, so nothing else can reach them.
"""

import json
import os
import signal
from dataclasses import asdict, dataclass
from enum import StrEnum
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    Pipe: TypeAlias = Connection[bytes, bytes]
else:
    Pipe = Connection

BROKEN = (EOFError, OSError)  # what using a pipe raises once its other end is closed
SILENCE_SECONDS = 30  # without a heartbeat, after which a connected party counts as lost
_VARIABLE = "KINTAG_FLARE_PIPES"


class News(StrEnum):
    """What a site's NVFlare client tells the site's process."""

    CONNECTED = "connected"
    LOST = "lost"
    REFUSED_JOB = "refused job"


@dataclass(frozen=True)
class Inherited:
    """The file descriptors of the children's ends."""

    control: int  # of the parent process: who is there, and the job to run
    relays: dict[str, int]  # of the job process: requests and replies, by the site's identity

    def environment(self) -> dict[str, str]:
        return {_VARIABLE: json.dumps(asdict(self))}

    @classmethod
    def find(cls) -> "Inherited":
        return cls(**json.loads(os.environ[_VARIABLE]))


def end() -> None:
    """From within either NVFlare process, end both. Neither holds anything worth saving."""
    os.killpg(0, signal.SIGKILL)
