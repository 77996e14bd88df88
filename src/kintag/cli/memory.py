"""The memory commands."""

from typing import Annotated, Any

import typer
from typer import Argument

from kintag import api
from kintag.cli import options as o
from kintag.cli.printing import show_json
from kintag.render.progress import Reporter

app = typer.Typer(help="Correct a model, without retraining.", no_args_is_help=True)


@app.command()
@o.reads(*o.LABELS)
def add(
    model: o.Model,
    file: Annotated[str, Argument(help="Texts with their right labels, or -.")],
    **reading: Any,
) -> None:
    """Add corrections, and print each with its id."""
    for correction in api.load(model).memory.add_file(file, **reading):
        show_json(correction.to_dict())


@app.command("list")
def list_corrections(model: o.Model) -> None:
    """Print the corrections, oldest first, as lines that can be added again."""
    for correction in api.load(model).memory.list():
        show_json(correction.to_dict())


@app.command()
def remove(
    model: o.Model, ids: Annotated[list[int], Argument(help="As add and list print them.")]
) -> None:
    """Remove corrections, and erase their text."""
    api.load(model).memory.remove(ids)
    Reporter().note(f"Corrections removed: {len(set(ids)):,}.")
