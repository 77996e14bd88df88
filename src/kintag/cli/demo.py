"""The demo command."""

import tempfile
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from kintag import api
from kintag.cli.printing import show_documents
from kintag.document import Document, Span
from kintag.samples import SAMPLES
from kintag.settings import LATTICE, Unit

# A sentence, a stretch of it, and a label that the sample lacks; then another sentence.
_CORRECTIONS: dict[Unit, tuple[str, str, str, str]] = {
    "character": (
        "值班员用红外热像仪复测了套管。",
        "红外热像仪",
        "TOOL",
        "明天带红外热像仪去鹿角站。",
    ),
    "word": (
        "The crew checked the bushing with a thermal camera.",
        "thermal camera",
        "TOOL",
        "Bring the thermal camera to Oakhollow substation.",
    ),
}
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
    """Train on a small bundled sample, tag new sentences, show the evidence and correct one."""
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

        text, name, label, later = _CORRECTIONS[unit]
        print("\nBefore a correction:")
        show_documents([tagger.tag(later)], tagger.task)
        span = Span(text.index(name), text.index(name) + len(name), label, name)
        print("\nThe correction, of another sentence:")
        show_documents([correction := Document(text, [span], partial=True)], tagger.task)
        tagger.memory.add([correction])
        print("\nAfter it, with no retraining:")
        show_documents([tagger.tag(later, evidence=1)], tagger.task)
