"""The terms commands."""

import sys
from typing import Annotated

import typer
from typer import Argument, Option

from kintag import api
from kintag.cli import options as o
from kintag.formats.wordlist import FORCED, word_list_writer
from kintag.render.progress import Reporter
from kintag.render.terminal import printable

app = typer.Typer(
    help="Give a model terms, as hints or as rules, without retraining.", no_args_is_help=True
)


@app.command()
def add(
    model: o.Model,
    file: Annotated[str, Argument(help="A term a line, each with or without a label; or -.")],
    force: Annotated[
        bool, Option("--force", help="Make each a span wherever it stands alone.")
    ] = False,
    encoding: Annotated[str, Option(help="Such as gbk or utf-16.")] = "utf-8",
) -> None:
    """Add the terms of a word list."""
    added = dict(api.load(model).terms.add_file(file, encoding=encoding, force=force))
    n_typed = sum(label is not None for label in added.values())
    Reporter().note(
        f"Terms added: {len(added):,}, of which {n_typed:,} have one of the model's labels. "
        f'The first is "{next(iter(added))}".'
    )


@app.command("list")
def list_terms(model: o.Model) -> None:
    """Print the terms, as a word list that can be added again."""
    shown, write = printable if sys.stdout.isatty() else str, word_list_writer(sys.stdout)
    terms = api.load(model).terms
    forced = set(terms.forced())
    for term in terms.list():
        write([shown(term.text), shown(term.label or ""), *[FORCED] * (term in forced)])


@app.command()
def remove(
    model: o.Model, terms: Annotated[list[str], Argument(help="As list prints them.")]
) -> None:
    """Remove terms."""
    api.load(model).terms.remove(terms)
    Reporter().note(f"Terms removed: {len(set(terms)):,}.")
