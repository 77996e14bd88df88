"""A run's state on disk, from which it continues exactly as it would have."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from kintag.errors import KintagError
from kintag.formats.output import new_file
from kintag.training.loop import Trainer


@dataclass
class Best:
    """The best weights so far, and how long the dev score has stood still."""

    score: float = -1.0
    gained_at: int = 0  # the step of the last strict gain
    stopped: bool = False
    weights: dict[str, Tensor] = field(default_factory=dict)


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    fingerprint: str  # of the data and the settings

    def save(self, trainer: Trainer[Any], best: Best) -> None:
        parts = {
            "weights": trainer.weights(),
            "moments": trainer.moments(),
            "anchors": trainer.anchors(),
            "best": best.weights,
        }
        tensors = {f"{part}:{k}": v.contiguous() for part in parts for k, v in parts[part].items()}
        state = {k: v for k, v in vars(best).items() if k != "weights"} | {"step": trainer.step}
        with new_file(self.path) as draft:
            save_file(tensors, draft, {"fingerprint": self.fingerprint, "state": json.dumps(state)})

    def restore(self, trainer: Trainer[Any]) -> Best:
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        try:
            with safe_open(self.path, "pt") as file:
                metadata = file.metadata()
                if metadata["fingerprint"] != self.fingerprint:
                    raise KintagError(
                        "The interrupted run had other data or settings, or another number of "
                        "processes. Repeat its command with --resume, or leave --resume out to "
                        "start again."
                    )
                for key in list(file.keys()):
                    part, _, name = key.partition(":")
                    parts[part][name] = file.get_tensor(key).clone()
        except SafetensorError as error:
            raise KintagError(f"{self.path} is damaged. Train again without --resume.") from error
        state = json.loads(metadata["state"])
        trainer.step = state.pop("step")
        trainer.load_weights(parts["weights"])
        trainer.load_moments(parts["moments"])
        trainer.load_anchors(parts["anchors"])
        trainer.team.exchange()  # or the leader might replace the file before another has read it
        return Best(**state, weights=parts["best"])
