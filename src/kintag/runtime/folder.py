"""The model folder: opening its current build, and publishing a new one."""

import json
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import ValidationError

from kintag.document import Document
from kintag.errors import ModelError
from kintag.memory.corrections import CorrectionStore
from kintag.memory.database import Database
from kintag.memory.labels import LabelStore
from kintag.memory.store import ExampleStore, Kind
from kintag.memory.terms import TermStore
from kintag.runtime.manifest import BUILD_NAME, FORMAT_VERSION, Manifest

MANIFEST, STORE, BUILDS = "kintag.json", "memory.sqlite", "builds"
# In a build:
WEIGHTS, SPLITTER, TRANSITIONS = "weights.safetensors", "splitter.npz", "transitions.npy"
_DRAFT = f"{MANIFEST}.part"


class ModelFolder:
    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self.path = path.absolute()
        self.database = Database(self.path / STORE)
        self.store = ExampleStore(self.database)
        self.corrections = CorrectionStore(self.database)
        self.terms = TermStore(self.database)
        self.labels = LabelStore(self.database)

    def build_path(self, build: str) -> Path:
        return self.path / BUILDS / build

    def stamp(self) -> tuple[int, int] | None:
        """Changes when a build is published."""
        try:
            status = (self.path / MANIFEST).stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns

    def manifest(self, *, verify: bool = True) -> Manifest:
        """The current manifest. `verify` checks that the files it names are there and whole."""
        where = Path(self.name, MANIFEST)
        try:
            record = json.loads((self.path / MANIFEST).read_bytes())
            version = record.get("format") if isinstance(record, dict) else None
            if isinstance(version, int) and version > FORMAT_VERSION:
                raise ModelError(
                    f"{self.name} has format {version}, and this kintag reads up to "
                    f"{FORMAT_VERSION}. Upgrade kintag."
                )
            manifest = Manifest.model_validate(record)
        except (FileNotFoundError, NotADirectoryError) as error:
            reason = f"it has no {MANIFEST}" if self.path.is_dir() else "there is no such folder"
            raise ModelError(
                f"{self.name} is not a kintag model: {reason}. "
                "Make one with kintag train or kintag import."
            ) from error
        except ValidationError as error:
            first = error.errors()[0]
            fault = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
            raise ModelError(f"{where} is damaged ({fault}). Restore it from a copy.") from error
        except (OSError, ValueError) as error:
            raise ModelError(f"{where} can't be read: {error}.") from error
        for name, size in manifest.files.items() if verify else ():
            file = self.build_path(manifest.build) / name
            if not file.is_file() or file.stat().st_size != size:
                raise ModelError(f"{file} is missing or has changed. Copy the whole folder again.")
        return manifest

    def can_receive(self) -> bool:
        """Whether publishing here would disturb nothing but an earlier model."""
        if not self.path.exists():
            return True
        names = {entry.name for entry in self.path.iterdir()} if self.path.is_dir() else {""}
        interrupted = STORE in names and names <= {STORE, f"{STORE}-journal", BUILDS, _DRAFT}
        return not names or MANIFEST in names or interrupted

    def create(self) -> None:
        if self.stamp() is None:
            self.path.mkdir(mode=0o700, exist_ok=True)
            self.path.chmod(0o700)
        if not self.database.path.exists():  # closing a handle would release this process's locks
            self.database.path.touch(mode=0o600)

    def publish(
        self, draft: Path, manifest: Manifest, examples: Mapping[Kind, Sequence[Document]]
    ) -> None:
        """Move a finished build in. Until the manifest is replaced, the old model is whole."""
        self.create()
        self.store.add_build(manifest.build, examples)
        target = self.build_path(manifest.build)
        target.parent.mkdir(mode=0o700, exist_ok=True)
        target.mkdir(mode=0o700, exist_ok=True)
        for name in manifest.files:
            shutil.move(draft / name, target / f"{name}.part")
            _commit(target / f"{name}.part", target / name)
        _sync(target.parent)
        (self.path / _DRAFT).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
        _commit(self.path / _DRAFT, self.path / MANIFEST)

        self.store.drop_other_builds(manifest.build)
        for old in target.parent.iterdir():
            if old != target and re.match(BUILD_NAME, old.name):
                shutil.rmtree(old, ignore_errors=True)


def _commit(draft: Path, target: Path) -> None:
    draft.chmod(0o600)
    _sync(draft)
    draft.replace(target)
    _sync(target.parent)


def _sync(path: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
