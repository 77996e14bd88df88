"""What a site keeps of a run, besides its layers, to go on after an interruption."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from kintag.arrays import FloatArray
from kintag.federated.plan import Profile
from kintag.formats.output import new_file


@dataclass(frozen=True, kw_only=True)
class Record:
    federation: str
    run: str
    fingerprint: str  # of the site's data and settings
    secret: bytes
    key: bytes  # of the hash
    profiles: dict[str, Profile]
    is_released: bool = False  # the coordinator needs nothing more of this site
    # "start", of the shared parameters; once the rounds are over, also "end", their offsets
    arrays: dict[str, FloatArray] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        state = {
            "federation": self.federation,
            "run": self.run,
            "secret": self.secret.hex(),
            "key": self.key.hex(),
            "profiles": {name: asdict(profile) for name, profile in self.profiles.items()},
            "is_released": self.is_released,
        }
        metadata = {"fingerprint": self.fingerprint, "site": json.dumps(state)}
        with new_file(path) as draft:
            save_file(self.arrays, draft, metadata)

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """None if there is none, or only the checkpoint of an ordinary training run."""
        try:
            with safe_open(path, "np") as file:
                metadata = file.metadata()
                state = json.loads(metadata["site"])
                arrays = {name: file.get_tensor(name).copy() for name in list(file.keys())}
        except (FileNotFoundError, SafetensorError, KeyError):
            return None
        return cls(
            federation=state["federation"],
            run=state["run"],
            fingerprint=metadata["fingerprint"],
            secret=bytes.fromhex(state["secret"]),
            key=bytes.fromhex(state["key"]),
            profiles={name: Profile(**fields) for name, fields in state["profiles"].items()},
            is_released=state["is_released"],
            arrays=arrays,
        )
