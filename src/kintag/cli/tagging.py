"""The tag command."""

import os
import queue
import stat
import sys
import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from kintag import api
from kintag.cli import options as o
from kintag.cli.printing import emit, show_documents
from kintag.document import Document
from kintag.errors import KintagError
from kintag.formats.corpus import Stream
from kintag.formats.output import check_output, is_stdout
from kintag.formats.reading import stream
from kintag.formats.source import STDIN
from kintag.formats.writing import Writer
from kintag.render.progress import Reporter
from kintag.settings import Reading
from kintag.text.flat import as_input

_READ_AHEAD, _BLOCK = 2000, 500  # documents


@o.reads(*o.TEXTS, "tag_column")
def tag(
    model: o.Model,
    file: Annotated[str | None, Argument(help="Default: standard input, a text a line.")] = None,
    text: Annotated[str | None, Option(help="Tag this text instead of a file.")] = None,
    to: o.To = None,
    to_scheme: o.ToScheme = None,
    output: o.Output = None,
    evidence: Annotated[int, Option(min=0, help="Examples to show for each span.")] = 0,
    memory: o.UseMemory = None,
    threads: o.Threads = None,
    device: o.Device = None,
    **reading: Any,
) -> None:
    """Tag text. The default output is jsonl, or highlighted on a terminal."""
    if text is not None and file is not None:
        raise KintagError("Give a file or --text, not both.")
    if evidence and to not in (None, "jsonl", "html"):
        raise KintagError(f"The {to} format has no room for evidence. Use --to jsonl.")
    tagger = api.load(model, memory=memory, threads=threads, device=device)
    if text is None:
        source = file or STDIN
        opened = open_texts(source, reading, output)
    elif any("\ud800" <= character <= "\udfff" for character in text):
        raise KintagError("--text is not valid UTF-8. Put it in a file and pass --encoding.")
    else:
        check_output(output)
        opened = Stream(source="--text", format="text", documents=[Document(text)])

    documents = opened.documents
    if tagger.task == "cws":
        documents = (as_input(d, "cws") if d.presplit else d for d in documents)
    # A file that is redirected to standard input never keeps its reader waiting.
    is_live = text is None and file in (None, STDIN) and not stat.S_ISREG(os.fstat(0).st_mode)

    def tagged() -> Iterator[Document]:
        for burst in _bursts(documents) if is_live else [documents]:
            yield from tagger.tag_many(burst, evidence=evidence)
            sys.stdout.flush()

    if to is None and is_stdout(output) and sys.stdout.isatty():
        show_documents(tagged(), tagger.task)
        return
    writer = Writer(
        to=to or "jsonl", source=opened.source, task=tagger.task, scheme=to_scheme, predicted=True
    )
    emit(writer, tagged(), output)


def open_texts(file: str, reading: dict[str, Any], output: Path | None) -> Stream:
    """Standard input is a text a line, unless the options say otherwise."""
    is_plain = file == STDIN and reading["text_column"] is None
    format = reading["format"] or ("text" if is_plain else None)
    opened = stream(file, Reading.checked(**reading | {"format": format}))
    check_output(output, [file, *opened.files])
    if opened.format != (format or "text"):
        Reporter().note(f"{opened.source}: read as {opened.format}.")

    def documents(read: Iterable[Document]) -> Iterator[Document]:
        yield from read
        opened.remarks.report(opened.source)

    return replace(opened, documents=documents(opened.documents))


def _bursts(documents: Iterable[Document]) -> Iterator[Iterator[Document]]:
    """Runs of documents that arrive without a pause, so that a slow pipe is answered at once."""
    # A bounded Queue would cost a quick model a tenth of its speed, so room is made in blocks.
    waiting: queue.SimpleQueue[Document | Exception | None] = queue.SimpleQueue()
    room, n_taken = threading.Semaphore(_READ_AHEAD // _BLOCK), count(1)
    ended = False

    def read() -> None:
        try:
            for i, document in enumerate(documents):
                if not i % _BLOCK:
                    room.acquire()
                waiting.put(document)
            waiting.put(None)
        except Exception as error:  # raised again in the main thread
            waiting.put(error)

    def burst() -> Iterator[Document]:
        nonlocal ended
        item = waiting.get()
        while item is not None:
            if isinstance(item, Exception):
                raise item
            if not next(n_taken) % _BLOCK:
                room.release()
            yield item
            try:
                item = waiting.get(timeout=0.02)
            except queue.Empty:
                return
        ended = True

    threading.Thread(target=read, daemon=True).start()
    while not ended:
        yield burst()
