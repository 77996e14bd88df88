"""The labels commands."""

from typing import Annotated

import typer
from typer import Argument

from kintag import api
from kintag.cli import options as o
from kintag.render.progress import Reporter
from kintag.render.terminal import printable

app = typer.Typer(help="Rename and drop a model's labels.", no_args_is_help=True)
Labels = Annotated[list[str], Argument(help="As list prints them.")]


@app.command("list")
def list_labels(model: o.Model) -> None:
    """Print the labels that the model gives."""
    for label in api.load(model).labels:
        print(printable(label))


@app.command()
def rename(model: o.Model, old: str, new: str) -> None:
    """Rename a label in answers, corrections and terms, and in later training."""
    api.load(model).memory.rename_label(old, new)
    Reporter().note(f"{old} is now {new}.")


@app.command()
def drop(model: o.Model, labels: Labels) -> None:
    """Stop giving these labels. Nothing is erased."""
    api.load(model).memory.drop_labels(labels)
    Reporter().note(f"Dropped {', '.join(labels)}. kintag labels restore undoes that.")


@app.command()
def restore(model: o.Model, labels: Annotated[list[str], Argument(help="Dropped labels.")]) -> None:
    """Give dropped labels again."""
    api.load(model).memory.restore_labels(labels)
    Reporter().note(f"Restored {', '.join(labels)}.")
