"""The model folder: opening its current build, and publishing a new one."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pydantic import ValidationError

from kintag.document import Document
from kintag.errors import KintagError, ModelError
from kintag.formats.models import BUILDS, MANIFEST, STORE
from kintag.memory.corrections import CorrectionStore
from kintag.memory.database import Database
from kintag.memory.labels import LabelStore
from kintag.memory.store import ExampleStore, Kind
from kintag.memory.terms import TermStore
from kintag.runtime import checksums
from kintag.runtime.manifest import BUILD_NAME, FIRST_CHECKED, FORMAT_VERSION, Manifest

# In a build:
WEIGHTS, SPLITTER, TRANSITIONS = "weights.safetensors", "splitter.npz", "transitions.npy"
DRAFT = f"{MANIFEST}.part"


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
        """The current manifest. `verify` reads through the rest of the folder, to check it."""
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
        except (OSError, ValueError, RecursionError) as error:
            raise ModelError(f"{where} can't be read: {error}.") from error
        is_sealed = manifest.format >= FIRST_CHECKED or checksums.SEAL in record
        if is_sealed and record.get(checksums.SEAL) != checksums.of_record(record):
            raise ModelError(
                f"{where} has changed since kintag wrote it. Restore it from a copy. "
                "To change a label, use kintag labels rename."
            )
        if verify:
            self.check_build(manifest, manifest.files)
            self.check_memory(manifest)
        return manifest

    def check_build(self, manifest: Manifest, names: Iterable[str]) -> None:
        """Check the size of every file of a build, and the contents of these."""
        wanted = manifest.checksums.keys() & names
        for name, size in manifest.files.items():
            file = self.build_path(manifest.build) / name
            try:
                is_whole = file.stat().st_size == size and (
                    name not in wanted or checksums.of_file(file) == manifest.checksums[name]
                )
            except FileNotFoundError:
                is_whole = False
            except OSError as error:
                raise ModelError(f"{file} can't be read: {error.strerror}.") from error
            if not is_whole:
                raise ModelError(f"{file} is missing or has changed. Copy the whole folder again.")

    def check_store(self, manifest: Manifest) -> None:
        """Check quickly that the database is this model's and has not been cut short."""
        self.database.check_size()
        held = self.store.counts(manifest.build)
        is_own = manifest.format < FIRST_CHECKED or self.store.has_build(manifest.build)
        if not is_own or held != tuple(map(manifest.counts.get, ("examples", "dev_examples"))):
            raise ModelError(
                f"{self.database.path} lacks this model's examples, so it is another model's or "
                "has changed. Copy the whole folder again."
            )

    def check_memory(self, manifest: Manifest) -> None:
        """Read through the database."""
        self.check_store(manifest)
        self.database.check_pages()
        self.store.check_rows()
        self.terms.all()

    def check_is_apart(self) -> None:
        """Refuse this place for a new model if it is inside another, or a link to nothing."""
        if self.path.is_symlink() and not self.path.exists():
            raise KintagError(f"{self.name} is a link that leads nowhere. Choose another output.")
        for parent in Path(os.path.realpath(self.path)).parents:
            if (parent / MANIFEST).is_file() and (parent / BUILDS).is_dir():
                raise KintagError(
                    f"{self.name} is inside the model {parent}. Choose another output."
                )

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
            (target / name).parent.mkdir(mode=0o700, exist_ok=True)
            shutil.move(draft / name, target / f"{name}.part")
            _commit(target / f"{name}.part", target / name)
        _sync(target)
        _sync(target.parent)
        self.write_manifest(manifest)

        self.store.drop_other_builds(manifest.build)
        for old in target.parent.iterdir():
            if old != target and re.match(BUILD_NAME, old.name):
                shutil.rmtree(old, ignore_errors=True)

    def write_manifest(self, manifest: Manifest) -> None:
        """In the current format, with the checksums of its build as that now is."""
        build = self.build_path(manifest.build)
        record = json.loads(manifest.model_dump_json()) | {
            "format": FORMAT_VERSION,
            "checksums": {name: checksums.of_file(build / name) for name in manifest.files},
        }
        record[checksums.SEAL] = checksums.of_record(record)
        content = json.dumps(record, indent=2, ensure_ascii=False) + "\n"
        (self.path / DRAFT).write_text(content, encoding="utf-8")
        _commit(self.path / DRAFT, self.path / MANIFEST)


def graph_files(graph: str) -> tuple[str, str]:
    """An encoder's graph, and the file of its weights."""
    return graph, str(Path(graph).with_suffix(".data"))


def files_in(build: Path) -> dict[str, int]:
    """The size of each, by its name in the manifest."""
    files = (file for file in sorted(build.rglob("*")) if file.is_file())
    return {file.relative_to(build).as_posix(): file.stat().st_size for file in files}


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
