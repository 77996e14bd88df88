"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel
from typer import Argument, Option

from kintag import settings
from kintag.settings import Reading, Settings

Model = Annotated[Path, Argument(help="A model folder.")]
NewModel = Annotated[Path, Option("-o", "--output", help="The model folder to write.")]
Output = Annotated[Path | None, Option("-o", "--output", help="Default: standard output.")]
Dev = Annotated[str | None, Option(help="Labelled file to tune on. Default: a held-out tenth.")]
CorrectionsFrom = Annotated[
    str | None, Option(help="A model whose corrections and terms this one takes over.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Quiet = Annotated[bool, Option("--quiet", help="No progress or notes.")]
Strict = Annotated[bool, Option("--strict", help="Don't repair ill-formed tag sequences.")]
ToScheme = Annotated[settings.Scheme | None, Option(help="Scheme to write. Default: bio.")]

_READING = "Reading files"
From = Annotated[
    settings.Format | None,
    Option("--from", help="Default: told from the content.", rich_help_panel=_READING),
]
Encoding = Annotated[str, Option(help="Such as gbk or utf-16.", rich_help_panel=_READING)]
Task = Annotated[
    settings.Task | None, Option(help="Default: told from the labels.", rich_help_panel=_READING)
]
Scheme = Annotated[
    settings.Scheme | None, Option(help="Default: told from the tags.", rich_help_panel=_READING)
]
TagColumn = Annotated[int | None, Option(help="Counted from 1.", rich_help_panel=_READING)]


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
_GRAPH = "The graph head"
Graph = Annotated[settings.GraphForm | None, setting("graph", _GRAPH)]
GraphLayers = Annotated[int | None, setting("graph_layers", _GRAPH)]
GraphWidth = Annotated[int | None, setting("graph_width", _GRAPH)]
UseMemory = Annotated[
    settings.MemoryMode | None, Option("--memory", help="Who votes. Default: the model's mode.")
]


def given(arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments that were set, so that the rest take the library's defaults."""
    return {name: value for name, value in arguments.items() if value is not None}


def reading(arguments: dict[str, Any]) -> Reading:
    """The arguments that say how to read files."""
    return Reading(**{name: arguments[name] for name in Reading.model_fields if name in arguments})
