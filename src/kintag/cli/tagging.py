"""The tag command."""

import queue
import sys
import threading
from collections.abc import Iterable, Iterator
from typing import Annotated

from typer import Argument, Option

from kintag import api, settings
from kintag.cli import options as o
from kintag.cli.printing import emit, show_documents
from kintag.document import Document
from kintag.errors import KintagError
from kintag.formats.corpus import Stream
from kintag.formats.reading import stream
from kintag.formats.source import STDIN
from kintag.formats.writing import destination
from kintag.render.progress import Reporter
from kintag.text.flat import as_input

_READ_AHEAD = 2000  # documents


def tag(
    model: o.Model,
    file: Annotated[str | None, Argument(help="Default: standard input, a text a line.")] = None,
    text: Annotated[str | None, Option(help="Tag this text instead of a file.")] = None,
    to: Annotated[
        settings.Format | None, Option(help="Default: jsonl, or highlighted on a terminal.")
    ] = None,
    to_scheme: o.ToScheme = None,
    output: o.Output = None,
    evidence: Annotated[int, Option(min=0, help="Examples to show for each span.")] = 0,
    memory: o.UseMemory = None,
    threads: o.Threads = None,
    format: o.From = None,
    encoding: o.Encoding = "utf-8",
    tag_column: o.TagColumn = None,
) -> None:
    """Tag text."""
    if text is not None and file is not None:
        raise KintagError("Give a file or --text, not both.")
    if evidence and to not in (None, "jsonl"):
        raise KintagError(f"The {to} format has no room for evidence. Use --to jsonl.")
    tagger = api.load(model, memory=memory, threads=threads)
    if text is None:
        source = file or STDIN
        format = format or ("text" if source == STDIN else None)
        opened = stream(source, o.reading(locals()))
        if opened.format != (format or "text"):
            Reporter().note(f"{opened.source}: read as {opened.format}.")
    elif any("\ud800" <= character <= "\udfff" for character in text):
        raise KintagError("--text is not valid UTF-8. Put it in a file and pass --encoding.")
    else:
        opened = Stream(source="--text", format="text", documents=[Document(text)])

    documents = (as_input(d, "cws") if tagger.task == "cws" else d for d in opened.documents)
    is_live = text is None and file in (None, STDIN)
    with destination(output, source=file) as out:

        def tagged() -> Iterator[Document]:
            for burst in _bursts(documents) if is_live else [documents]:
                yield from tagger.tag_many(burst, evidence=evidence)
                out.flush()

        if to is None and out is sys.stdout and out.isatty():
            show_documents(tagged(), tagger.task)
        else:
            emit(
                tagged(),
                to or "jsonl",
                out,
                source=opened.source,
                task=tagger.task,
                scheme=to_scheme,
            )


def _bursts(documents: Iterable[Document]) -> Iterator[Iterator[Document]]:
    """Runs of documents that arrive without a pause, so that a slow pipe is answered at once."""
    waiting: queue.Queue[Document | Exception | None] = queue.Queue(_READ_AHEAD)
    ended = False

    def read() -> None:
        try:
            for document in documents:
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
            yield item
            try:
                item = waiting.get(timeout=0.02)
            except queue.Empty:
                return
        ended = True

    threading.Thread(target=read, daemon=True).start()
    while not ended:
        yield burst()
