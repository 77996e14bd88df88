"""The commands that need no model: convert and inspect."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kintag import settings
from kintag.cli import options as o
from kintag.cli.printing import emit, show_description, show_json
from kintag.formats.reading import read_corpus
from kintag.formats.writing import destination
from kintag.render.progress import Reporter
from kintag.workflows.inspection import describe_corpus, describe_model


def convert(
    file: Annotated[str, Argument(help="A file, or - for standard input.")],
    to: Annotated[settings.Format, Option(help="The format to write.")],
    to_scheme: o.ToScheme = None,
    output: o.Output = None,
    strict: o.Strict = False,
    format: o.From = None,
    encoding: o.Encoding = "utf-8",
    task: o.Task = None,
    scheme: o.Scheme = None,
    tag_column: o.TagColumn = None,
) -> None:
    """Write a file in another format."""
    corpus = read_corpus(file, o.reading(locals()), labelled=task is not None)
    Reporter().note(corpus.summary())
    with destination(output, source=file) as out:
        emit(corpus.documents, to, out, source=corpus.source, task=corpus.task, scheme=to_scheme)


def inspect(
    path: Annotated[str, Argument(help="A file or a model folder.")],
    json: o.Json = False,
    format: o.From = None,
    encoding: o.Encoding = "utf-8",
    task: o.Task = None,
    scheme: o.Scheme = None,
    tag_column: o.TagColumn = None,
) -> None:
    """Describe a file or a model."""
    if Path(path).is_dir():
        description = describe_model(Path(path))
    else:
        corpus = read_corpus(path, o.reading(locals()), labelled=task is not None)
        description = describe_corpus(corpus)
    (show_json if json else show_description)(description)
