"""The terms commands."""

import sys
from typing import Annotated

import typer
from typer import Argument

from kintag import api
from kintag.cli import options as o
from kintag.render.progress import Reporter
from kintag.render.terminal import printable

app = typer.Typer(
    help="Give a lattice model terms as hints, without retraining.", no_args_is_help=True
)


@app.command()
def add(
    model: o.Model,
    file: Annotated[str, Argument(help="A term a line, each with or without a label; or -.")],
    encoding: o.Encoding = "utf-8",
) -> None:
    """Add the terms of a word list."""
    added = dict(api.load(model).terms.add_file(file, encoding=encoding))
    n_typed = sum(label is not None for label in added.values())
    Reporter().note(
        f"Terms added: {len(added):,}, of which {n_typed:,} have one of the model's labels."
    )


@app.command("list")
def list_terms(model: o.Model) -> None:
    """Print the terms, as a word list that can be added again."""
    shown = printable if sys.stdout.isatty() else str
    for text, label in api.load(model).terms.list():
        print(shown(text), shown(label or ""), sep="\t")


@app.command()
def remove(
    model: o.Model, terms: Annotated[list[str], Argument(help="As list prints them.")]
) -> None:
    """Remove terms."""
    api.load(model).terms.remove(terms)
    Reporter().note(f"Terms removed: {len(set(terms)):,}.")
