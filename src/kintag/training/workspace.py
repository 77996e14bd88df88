"""Where a model is made: beside its folder, so that a failed run leaves the folder untouched."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kintag.errors import KintagError
from kintag.runtime.folder import ModelFolder


@dataclass(frozen=True)
class Workspace:
    checkpoint: Path
    draft: Path  # the build being assembled
    record: Path  # of the corrections that the run began with


def check_output(output: Path) -> None:
    folder = ModelFolder(output)
    if not folder.can_receive():
        raise KintagError(f"{output} exists and is not a kintag model. Choose another output.")
    if folder.stamp() is not None:
        folder.manifest(verify=False)  # a newer or unreadable one may hold what we can't keep
    beside = next(parent for parent in output.resolve().parents if parent.exists())
    for place in (beside, output):
        if place.exists() and not (place.is_dir() and os.access(place, os.W_OK)):
            raise KintagError(f"{place} is not a folder you can write to. Choose another output.")


@contextmanager
def workspace(output: Path) -> Iterator[Workspace]:
    """Held by one run at a time. Only a checkpoint outlives it, and only if the run fails."""
    from filelock import FileLock, Timeout

    output = output.resolve()
    root = output.with_name(f".{output.name}.kintag-training")
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    space = Workspace(root / "checkpoint.safetensors", root / "build", root / "corrections.json")
    lock = FileLock(root / "lock")
    try:
        lock.acquire(timeout=0)
    except Timeout as error:
        raise KintagError(f"Another run is making {output}. Wait for it to end.") from error
    try:
        shutil.rmtree(space.draft, ignore_errors=True)
        space.draft.mkdir()
        yield space
        space.checkpoint.unlink(missing_ok=True)
    finally:
        shutil.rmtree(space.draft if space.checkpoint.exists() else root, ignore_errors=True)
        lock.release()
