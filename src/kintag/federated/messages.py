"""What the parties send each other: JSON fields and one flat array. Nothing is unpickled."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any, Self

import numpy as np

from kintag.arrays import Array
from kintag.settings import Federation


@dataclass(frozen=True)
class Message:
    kind: str
    fields: dict[str, Any] = field(default_factory=dict)
    array: Array = field(default_factory=lambda: np.empty(0, np.uint8))

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]

    def encode(self) -> bytes:
        head = json.dumps([self.kind, self.fields, self.array.dtype.str]).encode()
        return b"".join([head, b"\n", np.ascontiguousarray(self.array).data])

    @classmethod
    def decode(cls, data: bytes) -> Self:
        end = data.index(b"\n")
        kind, fields, dtype = json.loads(data[:end])
        return cls(kind, fields, np.frombuffer(data, dtype, offset=end + 1).copy())


# A site's reasons for stopping a run. Only the name travels, so a refusal can't carry text.
REFUSALS = {
    "settings": "has other settings or another version of kintag. Give it the latest kit",
    "data": "has other files or options than when the run began. Go back to those, or "
    "start again with --restart",
    "plan": "doesn't accept the plan",
    "not finite": "got a gradient that is not finite. Nothing was applied",
}
FIGURE_SCALE = 2.0**32  # of the loss and the bound on an update, in 64 bits


def terms_of(settings: Federation, sites: Sequence[str]) -> dict[str, Any]:
    """What must be the same for every party, if they are to work out the same plan."""
    return {"version": version("kintag"), "sites": list(sites), **settings.model_dump()}
