"""The commands that say what to label next: audit and suggest."""

import sys
from typing import Annotated

from typer import Argument, Option

from kintag import api
from kintag.cli import options as o
from kintag.cli.printing import show_findings, show_json
from kintag.formats.reading import stream
from kintag.formats.source import STDIN

Top = Annotated[int, Option("-n", "--top", min=1, help="How many to print.")]


def audit(model: o.Model, top: Top = 100, json: o.Json = False, threads: o.Threads = None) -> None:
    """Rank likely labelling errors in the training data."""
    findings = api.audit(api.load(model, threads=threads), n=top, quiet=False)
    if sys.stdout.isatty() and not json:
        show_findings(findings)
        return
    for finding in findings:
        show_json(finding.to_dict())


def suggest(
    model: o.Model,
    file: Annotated[str, Argument(help="Unlabelled text, or -.")],
    top: Top = 100,
    threads: o.Threads = None,
    format: o.From = None,
    encoding: o.Encoding = "utf-8",
) -> None:
    """Rank unlabelled sentences by how much labelling them should help."""
    format = format or ("text" if file == STDIN else None)
    documents = stream(file, o.reading(locals())).documents
    for suggestion in api.suggest(api.load(model, threads=threads), documents, n=top):
        show_json(suggestion.to_dict())
