"""The commands that need no model: convert and inspect."""

from typing import Annotated, Any

from typer import Argument, Option

from kintag import api, settings
from kintag.cli import options as o
from kintag.cli.printing import emit, show_description, show_json
from kintag.errors import KintagError
from kintag.formats.models import is_model
from kintag.formats.output import check_output
from kintag.formats.reading import read_corpus
from kintag.formats.remarks import UNREVIEWED
from kintag.formats.writing import Writer
from kintag.render.progress import Reporter
from kintag.settings import Reading
from kintag.workflows.inspection import describe_corpus, describe_model


@o.reads(*o.LABELS, "task", "strict")
def convert(
    file: Annotated[str, Argument(help="A file, a folder, or - for standard input.")],
    to: Annotated[settings.Target, Option(metavar="FORMAT", help=o.WRITTEN)],
    to_scheme: o.ToScheme = None,
    output: o.Output = None,
    **reading: Any,
) -> None:
    """Write a file in another format."""
    corpus = read_corpus(file, Reading.checked(**reading), labelled=reading["task"] is not None)
    check_output(output, [file, *corpus.files])
    Reporter().note(corpus.summary())
    writer = Writer(
        to=to,
        source=corpus.source,
        task=corpus.task,
        scheme=to_scheme,
        skips_unlabelled=corpus.remarks.counts[UNREVIEWED] > 0,
    )
    emit(writer, corpus.documents, output)


@o.reads(*o.LABELS, "task", "strict")
def inspect(
    path: Annotated[str, Argument(help="A file, a folder of files, or a model.")],
    dev: Annotated[str | None, Option(help="Count what this file shares with the first.")] = None,
    json: o.Json = False,
    **reading: Any,
) -> None:
    """Describe a file or a model."""
    if is_model(folder := api.folder_of(path)):
        if dev is not None:
            raise KintagError("--dev compares two files. For a model, use kintag evaluate.")
        description = describe_model(folder)
    else:
        chosen = Reading.checked(**reading)
        corpus = read_corpus(path, chosen, labelled=chosen.task is not None)
        same_task = chosen.model_copy(update={"task": corpus.task})
        description = describe_corpus(corpus, None if dev is None else read_corpus(dev, same_task))
    (show_json if json else show_description)(description)
