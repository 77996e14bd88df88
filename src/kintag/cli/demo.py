"""The demo command."""

import tempfile
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from kintag import api
from kintag.cli.printing import show_documents
from kintag.samples import SAMPLES
from kintag.settings import LATTICE, Unit

_NEW_REPORTS: dict[Unit, tuple[str, ...]] = {
    "character": (
        "巡视发现槐树变电站5号主变套管渗油。",
        "雷击造成苍岩线跳闸，鹿角站的避雷器损坏。",
    ),
    "word": (
        "Lightning tripped circuit breaker 417 at Oakhollow substation on Friday.",
        "The crew from Marsh End found an oil leak under the spare transformer.",
    ),
}


def demo(
    language: Annotated[
        Literal["zh", "en"] | None, Option(help="Default: zh for the lattice, otherwise en.")
    ] = None,
    encoder: Annotated[str, Option(help="lattice, a Hugging Face name or a folder.")] = LATTICE,
) -> None:
    """Train on a small bundled sample, then tag new sentences and show the evidence."""
    is_chinese = language == "zh" if language else encoder == LATTICE
    unit: Unit = "character" if is_chinese else "word"
    with tempfile.TemporaryDirectory() as scratch:
        epochs = 20 if encoder == LATTICE else 8
        tagger = api.train(
            SAMPLES[unit], output=Path(scratch, "demo"), encoder=encoder, epochs=epochs
        )
        print(
            "\nThe sample is model-written and model-labelled; its scores say nothing of quality.\n"
        )
        show_documents(tagger.tag_many(_NEW_REPORTS[unit], evidence=2), tagger.task)
