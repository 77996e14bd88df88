"""The terms commands."""

import sys
from typing import Annotated

import typer
from typer import Argument

from kintag import api
from kintag.cli import options as o
from kintag.formats.wordlist import word_list_writer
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
        f"Terms added: {len(added):,}, of which {n_typed:,} have one of the model's labels. "
        f'The first is "{next(iter(added))}".'
    )


@app.command("list")
def list_terms(model: o.Model) -> None:
    """Print the terms, as a word list that can be added again."""
    shown, write = printable if sys.stdout.isatty() else str, word_list_writer(sys.stdout)
    for text, label in api.load(model).terms.list():
        write([shown(text), shown(label or "")])


@app.command()
def remove(
    model: o.Model, terms: Annotated[list[str], Argument(help="As list prints them.")]
) -> None:
    """Remove terms."""
    api.load(model).terms.remove(terms)
    Reporter().note(f"Terms removed: {len(set(terms)):,}.")
