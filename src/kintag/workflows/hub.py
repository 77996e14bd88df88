"""Models named hf:NAME. Each is fetched once, into a folder that then holds its corrections too."""

import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from kintag.errors import ModelError, reason_of
from kintag.formats.models import BUILDS, MANIFEST, STORE
from kintag.formats.source import StrPath
from kintag.render.progress import Reporter
from kintag.runtime.folder import ModelFolder
from kintag.workflows.card import CARD

PREFIX = "hf:"
HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)


def is_on_hub(model: StrPath) -> bool:
    return Path(model).as_posix().startswith(PREFIX)


def fetched(model: StrPath, convert: Callable[[str, Path], object]) -> Path:
    """The folder of a hub model. `convert` makes one from a Hugging Face token classifier."""
    name = Path(model).as_posix().removeprefix(PREFIX)
    if not HUB_NAME.fullmatch(name) or "--" in name:
        raise ModelError(f'"{name}" is not a Hugging Face model name, such as hf:OWNER/NAME.')
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
    folder = Path(data, "kintag/hub", name.replace("/", "--"))
    if not (folder / MANIFEST).exists():
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not _download(name, folder):
            if Path(name).exists():  # which would be converted instead
                raise ModelError(f"{name} is also a folder here. Run this from another one.")
            convert(name, folder)
        Reporter().note(f"{PREFIX}{name} is kept in {folder}.")
    return folder


def _download(name: str, folder: Path) -> bool:
    """False if the repository holds no kintag model."""
    from huggingface_hub import snapshot_download

    with TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        draft = Path(scratch, "model")
        try:
            snapshot_download(
                name, local_dir=draft, allow_patterns=[MANIFEST, STORE, f"{BUILDS}/*", CARD]
            )
        except Exception as error:  # the hub and the network each raise their own
            raise ModelError(f"{PREFIX}{name} can't be fetched: {reason_of(error)}") from error
        if not (draft / MANIFEST).exists():
            return False
        shutil.rmtree(draft / ".cache", ignore_errors=True)
        try:
            ModelFolder(draft).manifest()
        except ModelError as error:
            fault = str(error).replace(str(draft), f"{PREFIX}{name}")
            raise ModelError(f"{fault} If you published it, upload the whole export.") from error
        draft.chmod(0o700)
        try:
            draft.rename(folder)
        except OSError:
            if not (folder / MANIFEST).exists():  # or another process has just fetched it
                raise
    return True
