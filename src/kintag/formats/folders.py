"""A folder of files, read as one."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from kintag.document import Document
from kintag.errors import InputError, Place
from kintag.formats import arrow, brat
from kintag.formats.corpus import GROUP, Stream
from kintag.formats.models import is_model
from kintag.settings import Reading

Opener = Callable[[Path, Reading], Stream]

_HIDDEN = re.compile(rf"(?i)[.~].*|__MACOSX|Thumbs\.db|desktop\.ini|.*(~|\{brat.REVIEWED}|\.conf)")
_NOT_DATA = re.compile(
    r"(?i:readme|licen[cs]e|copying)(\..*)?|NOTICE|(?i:.*\.(bak|orig|tmp|py|sh|ipynb|ya?ml|toml|png|jpe?g))"
)
_PROSE = (".md", ".rst")  # can be tagged, but holds no labels


def read(folder: Path, reading: Reading, open_file: Opener) -> Stream:
    if is_model(folder):
        raise InputError(str(folder), None, "This is a model, not a folder of texts.")
    found = sorted(_files(folder), key=lambda path: _natural(path.relative_to(folder)))
    files = [path for path in found if not _NOT_DATA.fullmatch(path.name)]
    files = [path for path in files if reading.texts_only or path.suffix not in _PROSE] or files
    files = [path for path in files if path.suffix.lower() in arrow.SUFFIXES] or files
    if not files:
        raise InputError(str(folder), None, "There are no files to read in this folder.")
    # Small files say too little of themselves, so the largest speaks for those like it.
    spans = [path for path in files if path.suffix.lower() == brat.SPANS]
    largest = spans[0] if spans else max(files, key=lambda path: path.stat().st_size)
    lead = open_file(largest, reading)
    stream = Stream(
        source=str(folder), format=lead.format, documents=(), files=[*found, *lead.files]
    )
    for path in sorted(set(found) - set(files)):
        stream.remarks.add("files that hold no texts, left out", _place(path, folder, None))
    stream.documents = _documents(stream, files, (largest, lead), reading, open_file)
    return stream


def _documents(
    stream: Stream,
    files: Sequence[Path],
    first: tuple[Path, Stream],
    reading: Reading,
    open_file: Opener,
) -> Iterator[Document]:
    (largest, lead), folder, done = first, Path(stream.source), set[Path]()
    stream.task, stream.scheme = lead.task, lead.scheme
    like_lead = reading.model_copy(update={"task": reading.task or lead.task})
    if lead.format in ("conll", "conllu", "segmented"):
        like_lead = like_lead.model_copy(update={"format": lead.format})
    spans = {path.with_suffix("") for path in files if path.suffix.lower() == brat.SPANS}
    for path in files:
        is_brat_text = path.suffix.lower() == brat.TEXT and spans
        if path in done or (is_brat_text and path.with_suffix("") in spans):
            continue
        own = like_lead if path.suffix == largest.suffix else reading
        if is_brat_text:
            own = reading.model_copy(update={"format": "brat"})
        part = lead if path == largest else open_file(path, own)
        done.update(part.files)
        name, place = path.relative_to(folder), partial(_place, path, folder)
        for document in part.documents:
            group = document.extra.get(GROUP)
            if part.format == "brat":
                group = name.with_suffix("").as_posix()
            else:
                group = name.as_posix() + ("" if group is None else f"#{group}")
            yield replace(
                document, line=place(document.line), extra={**document.extra, GROUP: group}
            )
        if part.task and stream.task not in (None, part.task):
            problem = f"This holds {part.task} labels, but other files here hold {stream.task}."
            raise InputError(part.source, None, problem)
        if stream.format == "text":
            stream.format = part.format
        stream.task, stream.scheme = stream.task or part.task, stream.scheme or part.scheme
        stream.has_offsets |= part.has_offsets
        stream.remarks.absorb(part.remarks, place)


def _place(path: Path, folder: Path, line: int | None) -> Place:
    name = path.relative_to(folder).as_posix()
    return Place.named(line or 0, name if line is None else f"{name}:{line}")


def _files(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if _HIDDEN.fullmatch(path.name):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink() and not is_model(path):
            yield from _files(path)


def _natural(path: Path) -> list[str]:
    """So that part2 comes before part10."""
    return [re.sub(r"[0-9]+", lambda n: n[0].zfill(20), part.casefold()) for part in path.parts]
