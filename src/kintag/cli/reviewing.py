"""The commands that say what to label next: audit and suggest."""

import sys
from dataclasses import replace
from typing import Annotated, Any

from typer import Argument, Option

from kintag import api
from kintag.cli import options as o
from kintag.cli.printing import emit, show_findings, show_json
from kintag.cli.tagging import open_texts
from kintag.formats.writing import Writer
from kintag.text.flat import as_input

Top = Annotated[int, Option("-n", "--top", min=1, help="How many to print.")]


def audit(
    model: o.Model,
    top: Top = 100,
    json: o.Json = False,
    threads: o.Threads = None,
    device: o.Device = None,
) -> None:
    """Rank likely labelling errors in the training data."""
    findings = api.audit(api.load(model, threads=threads, device=device), n=top, quiet=False)
    if sys.stdout.isatty() and not json:
        show_findings(findings)
        return
    for finding in findings:
        show_json(finding.to_dict())


@o.reads(*o.TEXTS)
def suggest(
    model: o.Model,
    file: Annotated[str, Argument(help="Unlabelled text, or -.")],
    top: Top = 100,
    to: o.To = None,
    output: o.Output = None,
    threads: o.Threads = None,
    device: o.Device = None,
    **reading: Any,
) -> None:
    """Rank unlabelled sentences by how much labelling them should help.

    In any format but jsonl and text they carry the model's answers, for someone to correct.
    """
    tagger = api.load(model, threads=threads, device=device)
    opened = open_texts(file, reading, output)
    suggestions = api.suggest(tagger, opened.documents, n=top)
    documents = [
        replace(own.document, extra={**own.document.extra, "score": own.score})
        for own in suggestions
    ]
    if to not in (None, "jsonl", "text"):
        documents = list(tagger.tag_many(as_input(own, tagger.task) for own in documents))
    writer = Writer(to=to or "jsonl", source=opened.source, task=tagger.task, predicted=True)
    emit(writer, documents, output)
