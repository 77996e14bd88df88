"""The commands that make a model: train, import, distill and export."""

from typing import Annotated, Any

from typer import Argument, Option

from kintag import api, settings
from kintag.cli import options as o
from kintag.cli.options import given, setting
from kintag.cli.printing import show_race
from kintag.settings import Distilling
from kintag.training.torchrun import is_leader

_Resume = Annotated[bool, Option("--resume", help="Continue an interrupted run.")]


@o.reads(*o.LABELS, "task")
def train(
    files: Annotated[list[str], Argument(help="Labelled files.")],
    output: o.NewModel,
    dev: o.Dev = None,
    corrections_from: o.CorrectionsFrom = None,
    resume: _Resume = False,
    quiet: o.Quiet = False,
    encoder: Annotated[str | None, setting("encoder")] = None,
    head: Annotated[settings.Head | None, setting("head")] = None,
    memory: o.Memory = None,
    epochs: Annotated[int | None, setting("epochs")] = None,
    patience: Annotated[int | None, setting("patience")] = None,
    seed: o.Seed = None,
    device: Annotated[str | None, setting("device")] = None,
    layers: Annotated[int | None, setting("layers")] = None,
    trained_layers: Annotated[int | None, setting("trained_layers")] = None,
    learning_rate: Annotated[float | None, setting("learning_rate")] = None,
    window: o.Window = None,
    memory_tokens: o.MemoryTokens = None,
    precision: o.Precision = None,
    threads: o.Threads = None,
    graph: o.Graph = None,
    graph_layers: o.GraphLayers = None,
    graph_width: o.GraphWidth = None,
    lattice: Annotated[bool | None, setting("lattice", o.LATTICE)] = None,
    lexicon: Annotated[list[str] | None, setting("lexicon", o.LATTICE)] = None,
    lexicon_encoding: Annotated[str | None, setting("lexicon_encoding", o.LATTICE)] = None,
    general_lexicon: Annotated[bool | None, setting("general_lexicon", o.LATTICE)] = None,
    mentions: Annotated[bool | None, setting("mentions", o.LATTICE)] = None,
    vectors: Annotated[str | None, setting("vectors", o.LATTICE)] = None,
    text: Annotated[list[str] | None, setting("text", o.LATTICE)] = None,
    lattice_layers: Annotated[int | None, setting("lattice_layers", o.LATTICE)] = None,
    positions: Annotated[settings.Positions | None, setting("positions", o.LATTICE)] = None,
    longest_gram: Annotated[int | None, setting("longest_gram", o.LATTICE)] = None,
    **reading: Any,
) -> None:
    """Train a model on labelled files."""
    arguments = given(locals())
    api.train(*arguments.pop("files"), **arguments)


@o.reads(*o.LABELS, "task")
def import_model(
    source: Annotated[str, Argument(help="A Hugging Face name or a folder.")],
    output: o.NewModel,
    examples: Annotated[str | None, Option(help="Labelled file to be its memory.")] = None,
    dev: o.Dev = None,
    model_scheme: Annotated[
        settings.Scheme | None, Option(help="The model's scheme. Default: told from its answers.")
    ] = None,
    quiet: o.Quiet = False,
    memory: o.Memory = None,
    seed: o.Seed = None,
    window: o.Window = None,
    memory_tokens: o.MemoryTokens = None,
    precision: o.Precision = None,
    threads: o.Threads = None,
    graph: o.Graph = None,
    graph_layers: o.GraphLayers = None,
    graph_width: o.GraphWidth = None,
    **reading: Any,
) -> None:
    """Make a model from an existing token-classification model."""
    api.import_model(**given(locals()))


@o.reads(*o.TEXTS)
def distill(
    model: o.Model,
    output: o.NewModel,
    text: Annotated[list[str] | None, Option(help="Raw text for the teacher to label.")] = None,
    resume: _Resume = False,
    as_json: o.Json = False,
    quiet: o.Quiet = False,
    encoder: Annotated[
        str | None,
        Option(
            help="conv, lattice, a Hugging Face name or a folder. Default: conv, or with --layers "
            "the teacher's own.",
            rich_help_panel="Settings",
        ),
    ] = None,
    teacher_share: Annotated[float | None, setting("teacher_share", of=Distilling)] = None,
    lesson_tokens: Annotated[int | None, setting("lesson_tokens", of=Distilling)] = None,
    layers: Annotated[int | None, setting("layers")] = None,
    trained_layers: Annotated[int | None, setting("trained_layers")] = None,
    lattice_layers: Annotated[int | None, setting("lattice_layers")] = None,
    epochs: Annotated[int | None, setting("epochs")] = None,
    learning_rate: Annotated[float | None, setting("learning_rate")] = None,
    seed: o.Seed = None,
    device: Annotated[str | None, setting("device")] = None,
    memory: o.Memory = None,
    memory_tokens: o.MemoryTokens = None,
    precision: o.Precision = None,
    threads: o.Threads = None,
    **reading: Any,
) -> None:
    """Train a quicker model from a model, and print the dev score and speed of each."""
    arguments = given(locals())
    del arguments["as_json"]
    student = api.distill(**arguments)
    if is_leader():
        show_race(api.race(api.load(model, threads=threads), student), student, as_json=as_json)


def export(
    model: o.Model,
    output: o.NewModel,
    with_memory: Annotated[
        bool, Option("--with-memory", help="Include your sentences, corrections and terms.")
    ] = False,
    drop_label: Annotated[list[str] | None, Option(help="A label to do without.")] = None,
    quiet: o.Quiet = False,
) -> None:
    """Copy a model for someone else, without your text or terms."""
    api.export(
        model, output=output, with_memory=with_memory, drop_labels=drop_label or (), quiet=quiet
    )
