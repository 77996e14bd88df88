"""All that goes into one model, read and checked before any long work."""

from collections.abc import Sequence
from pathlib import Path

from kintag.formats.reading import Readable
from kintag.formats.source import StrPath
from kintag.render.progress import Reporter
from kintag.settings import Reading, Settings
from kintag.training.data import Data, gather
from kintag.training.inheritance import Inheritance
from kintag.training.resources import Resources, gather_resources
from kintag.training.workspace import check_output


def gather_inputs(
    files: Sequence[Readable],
    dev: Readable | None,
    output: Path,
    corrections_from: StrPath | None,
    *,
    reading: Reading,
    settings: Settings,
    reporter: Reporter,
) -> tuple[Data, Resources, Inheritance]:
    check_output(output)
    data = gather(files, dev, reading, previous=output, reporter=reporter)
    inheritance = Inheritance.of(
        output, None if corrections_from is None else Path(corrections_from)
    )
    inheritance.check(data.task)
    return data, gather_resources(settings, data, reading, reporter), inheritance
