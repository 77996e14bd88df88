"""A party's state after each of its last two rounds. A run resumes from one that all hold."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from kintag.training.checkpoint import Best, Checkpoint
from kintag.training.loop import Trainer


@dataclass(frozen=True)
class Generations:
    folder: Path
    run: str

    @classmethod
    def find(cls, folder: Path) -> "Generations | None":
        """Those of the run that was last saved in a folder."""
        saved = next(folder.glob("rounds/*/*.safetensors"), None)
        return None if saved is None else cls(folder, saved.parent.name)

    def rounds(self) -> list[int]:
        """Without any that a power cut left unfinished."""
        return sorted(int(path.stem) for path in self._own.glob("*.safetensors") if _is_whole(path))

    def save(self, trainer: Trainer[Any], n_rounds: int) -> None:
        if not self._own.exists():  # any other run is over
            shutil.rmtree(self._own.parent, ignore_errors=True)
            self.folder.mkdir(mode=0o700, exist_ok=True)
            self._own.mkdir(parents=True)
        self._checkpoint(n_rounds).save(trainer, Best())
        for other in set(self.rounds()) - {n_rounds - 1, n_rounds}:
            self._checkpoint(other).path.unlink()

    def restore(self, trainer: Trainer[Any], n_rounds: int) -> None:
        self._checkpoint(n_rounds).restore(trainer)

    @property
    def _own(self) -> Path:
        return self.folder / "rounds" / self.run

    def _checkpoint(self, n_rounds: int) -> Checkpoint:
        return Checkpoint(self._own / f"{n_rounds}.safetensors", self.run)


def _is_whole(path: Path) -> bool:
    try:
        with safe_open(path, "np"):
            return True
    except SafetensorError:
        return False
