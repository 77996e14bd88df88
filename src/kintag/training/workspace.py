"""Where a model is made: beside its folder, so that a failed run leaves the folder untouched."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from kintag.errors import KintagError, ModelError
from kintag.formats.models import BUILDS, STORE
from kintag.runtime.folder import DRAFT, ModelFolder
from kintag.runtime.manifest import BUILD_NAME, TEACHER
from kintag.training.team import ALONE, Team


@dataclass(frozen=True)
class Workspace:
    checkpoint: Path
    draft: Path  # the build being assembled
    record: Path  # of the corrections that the run began with


def check_output(output: Path) -> None:
    folder = ModelFolder(output)
    folder.check_is_apart()
    if folder.stamp() is not None:
        _check_model(folder)
    elif output.exists() and not _is_unfinished(folder):
        raise KintagError(f"{output} exists and is not a kintag model. Choose another output.")
    beside = next(parent for parent in output.resolve().parents if parent.exists())
    for place in (beside, output):
        if place.exists() and not (place.is_dir() and os.access(place, os.W_OK)):
            raise KintagError(f"{place} is not a folder you can write to. Choose another output.")


def _check_model(folder: ModelFolder) -> None:
    """Its build is replaced, so may be damaged. What is kept must be sound."""
    try:
        manifest = folder.manifest(verify=False)
        folder.check_memory(manifest)
    except ModelError as error:
        raise ModelError(f"{error} Or choose another output.") from error
    build = folder.build_path(manifest.build)
    own = {*manifest.files, TEACHER} if manifest.teacher else set(manifest.files)
    for entry in sorted([*build.glob("[!.]*"), *build.glob(f"{TEACHER}/[!.]*")]):
        if entry.relative_to(build).as_posix().removesuffix(".part") not in own:
            raise KintagError(f"{entry} is no part of the model, and would be erased. Move it.")


def _is_unfinished(folder: ModelFolder) -> bool:
    """Whether it is empty, or holds only what a first run left when it was interrupted."""
    if not folder.path.is_dir():
        return False
    names = {entry.name for entry in folder.path.iterdir()}
    return not names or (
        names <= {STORE, f"{STORE}-journal", BUILDS, DRAFT}
        and all(re.match(BUILD_NAME, build.name) for build in folder.path.glob(f"{BUILDS}/*"))
        and folder.database.is_ours()
    )


@contextmanager
def workspace(output: Path, team: Team = ALONE) -> Iterator[Workspace]:
    """Held by one run at a time. Only a checkpoint outlives it, and only if the run fails.

    A team's leader holds it, and the others read there.
    """
    output = output.resolve()
    root = output.with_name(f".{output.name}.kintag-training")
    space = Workspace(root / "checkpoint.safetensors", root / "build", root / "corrections.json")
    with _held(space, root, output) if team.leads else nullcontext():
        if team.size > 1:
            _check_is_shared(space, output, team)
        yield space


def _check_is_shared(space: Workspace, output: Path, team: Team) -> None:
    """Every process needs the folder's corrections and dev split, and the checkpoint."""
    name = secrets.token_hex(8)
    if team.leads:
        (space.draft / name).touch()
    mark = space.draft / team.exchange(name)[0]
    if not mark.exists():
        raise KintagError(
            f"Process {team.rank} doesn't see the same {output} as process 0. "
            "Give all of them one output, on a file system that the machines share."
        )
    team.exchange()
    if team.leads:
        mark.unlink()


@contextmanager
def _held(space: Workspace, root: Path, output: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(root / "lock")
    try:
        lock.acquire(timeout=0)
    except Timeout as error:
        raise KintagError(f"Another run is making {output}. Wait for it to end.") from error
    try:
        shutil.rmtree(space.draft, ignore_errors=True)
        space.draft.mkdir()
        yield
        space.checkpoint.unlink(missing_ok=True)
    finally:
        shutil.rmtree(space.draft if space.checkpoint.exists() else root, ignore_errors=True)
        lock.release()
