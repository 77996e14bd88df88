"""The demo command."""

import tempfile
from pathlib import Path
from typing import Annotated

from kintag import api
from kintag.cli.options import setting
from kintag.cli.printing import show_documents
from kintag.samples import SAMPLES

_NEW_REPORTS = (
    "Lightning tripped circuit breaker 417 at Oakhollow substation on Friday.",
    "The crew from Marsh End found an oil leak under the spare transformer.",
)


def demo(encoder: Annotated[str | None, setting("encoder")] = None) -> None:
    """Train on a small bundled sample, then tag new sentences and show the evidence."""
    with tempfile.TemporaryDirectory() as scratch:
        tagger = api.train(SAMPLES["word"], output=Path(scratch, "demo"), encoder=encoder, epochs=8)
        print(
            "\nThe sample is model-written and model-labelled; its scores say nothing of quality.\n"
        )
        show_documents(tagger.tag_many(_NEW_REPORTS, evidence=2), tagger.task)
