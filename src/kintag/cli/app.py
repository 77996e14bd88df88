"""The kintag command."""

import gc
import io
import sys

import typer

from kintag.cli import (
    demo,
    federating,
    files,
    labels,
    making,
    measuring,
    memory,
    reviewing,
    serving,
    tagging,
    terms,
)
from kintag.errors import EchoedError, KintagError
from kintag.render.progress import Reporter

_YOUNG_OBJECTS = 20_000  # between collections; Python's own is 700 to 2,000

app = typer.Typer(
    help="Tag entities, Chinese words and parts of speech, with the examples behind each answer.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo.demo)
app.command()(making.train)
app.command("import")(making.import_model)
app.command()(tagging.tag)
app.command()(measuring.evaluate)
app.command()(measuring.score)
app.command()(files.convert)
app.command()(files.inspect)
app.command()(reviewing.audit)
app.command()(reviewing.suggest)
app.command()(making.distill)
app.command()(making.export)
app.command()(serving.serve)
app.add_typer(federating.app, name="federate")
app.add_typer(memory.app, name="memory")
app.add_typer(labels.app, name="labels")
app.add_typer(terms.app, name="terms")


def main() -> None:
    # Modules stay to the end and documents have no cycles, so searching them for any is wasted.
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app(prog_name="kintag")
    except EchoedError:  # were this process to fail, torchrun would kill the one that explains
        return
    except KintagError as error:
        Reporter().note(str(error))
        sys.exit(1)
    except OSError as error:  # a full disk, a folder that can't be written
        Reporter().note(f"{error.filename or 'kintag'}: {error.strerror or error}.")
        sys.exit(1)
