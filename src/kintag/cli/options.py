"""Arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BaseModel
from typer import Argument, Option

from kintag import settings
from kintag.settings import Reading, Settings

WRITTEN = f"One of {', '.join(get_args(settings.Target))}."
Command = TypeVar("Command", bound=Callable[..., None])

Model = Annotated[Path, Argument(help="A model folder, or hf:NAME.")]
NewModel = Annotated[Path, Option("-o", "--output", help="The model folder to write.")]
Output = Annotated[Path | None, Option("-o", "--output", help="Default: standard output.")]
Dev = Annotated[str | None, Option(help="Labelled file to tune on. Default: a held-out tenth.")]
CorrectionsFrom = Annotated[
    str | None, Option(help="A model whose corrections and terms this one takes over.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Quiet = Annotated[bool, Option("--quiet", help="No progress or notes.")]
To = Annotated[settings.Target | None, Option(metavar="FORMAT", help=WRITTEN)]
ToScheme = Annotated[settings.Scheme | None, Option(help="Scheme to write. Default: bio.")]

LATTICE = "The lattice"


def setting(name: str, panel: str = "Settings", of: type[BaseModel] = Settings) -> Any:
    """The option for a field of the settings, which holds its help, its default and its checks."""
    field = of.model_fields[name]
    default = "" if field.default in (None, ()) else f" Default: {field.default}."
    return Option(help=f"{field.description}{default}", rich_help_panel=panel)


Memory = Annotated[settings.MemoryMode | None, setting("memory")]
Seed = Annotated[int | None, setting("seed")]
Window = Annotated[int | None, setting("window")]
MemoryTokens = Annotated[int | None, setting("memory_tokens")]
Precision = Annotated[settings.Precision | None, setting("precision")]
Threads = Annotated[int | None, setting("threads")]
Device = Annotated[str | None, Option(help="cpu, cuda or cuda:N. Default: cpu.")]
_GRAPH = "The graph head"
Graph = Annotated[settings.GraphForm | None, setting("graph", _GRAPH)]
GraphLayers = Annotated[int | None, setting("graph_layers", _GRAPH)]
GraphWidth = Annotated[int | None, setting("graph_width", _GRAPH)]
UseMemory = Annotated[
    settings.MemoryMode | None, Option("--memory", help="Who votes. Default: the model's mode.")
]


def given(arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments that were set, so that the rest take the library's defaults."""
    flat = {name: value for name, value in arguments.items() if name != "reading"}
    flat |= arguments.get("reading", {})
    return {name: value for name, value in flat.items() if value is not None}


TEXTS = ("format", "encoding", "text_column")
LABELS = (
    *TEXTS,
    "tag_column",
    "scheme",
    "label_names",
    "offsets",
    "crlf",
    "ends",
    "true_negatives",
    "predictions",
)


def reads(*names: str) -> Callable[[Command], Command]:
    """Give a command these fields of `Reading` as options, which arrive in its `**reading`."""

    def parameter(name: str) -> inspect.Parameter:
        field, flag = Reading.model_fields[name], f"--{name.replace('_', '-')}"
        kind: Any = field.annotation
        if name in ("text_column", "tag_column", "label_names"):
            kind = str | None
        option = Option(flag, help=field.description, rich_help_panel="Reading files")
        if name == "format":
            known = f"One of {', '.join(get_args(settings.Format))}. {field.description}"
            option = Option("--from", metavar="FORMAT", help=known, rich_help_panel="Reading files")
        return _parameter(name, kind, option, field.default)

    return _adding([*map(parameter, names)])


def takes_all(of: type[BaseModel], panel: str) -> Callable[[Command], Command]:
    """The same for every field of these settings. One that is not given arrives as None."""
    kinds: dict[str, Any] = {name: field.annotation for name, field in of.model_fields.items()}
    return _adding(
        [_parameter(name, kind | None, setting(name, panel, of)) for name, kind in kinds.items()]
    )


def _parameter(name: str, kind: Any, option: Any, default: object = None) -> inspect.Parameter:
    annotation: Any = Annotated[kind, option]
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, keyword, default=default, annotation=annotation)


def _adding(parameters: list[inspect.Parameter]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
        added = signature.replace(parameters=[*own, *parameters])
        command.__signature__ = added  # type: ignore[attr-defined]
        return command

    return decorate
