"""The public functions. The command line calls these too."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from kintag.document import Document
from kintag.errors import needs_extra
from kintag.formats.reading import read_corpus
from kintag.formats.source import StrPath
from kintag.render.progress import Reporter
from kintag.runtime.tagger import Tagger
from kintag.settings import MemoryMode, Reading, Scheme, Settings, split_options
from kintag.training.data import gather
from kintag.training.inheritance import Inheritance
from kintag.training.inputs import gather_inputs
from kintag.training.workspace import check_output
from kintag.workflows import auditing, evaluation, exporting, suggesting
from kintag.workflows.auditing import Finding
from kintag.workflows.evaluation import Evaluation
from kintag.workflows.suggesting import Suggestion


def load(model: StrPath, *, memory: MemoryMode | None = None, threads: int | None = None) -> Tagger:
    """Open a model folder. `memory` overrides whether neighbours vote."""
    Settings.checked(memory=memory, threads=threads)
    return Tagger(Path(model), memory=memory, threads=threads)


def read(file: StrPath, **options: Any) -> list[Document]:
    """Read a file of any supported format. Options are the fields of `Reading`."""
    return read_corpus(file, Reading.checked(**options)).documents


def evaluate(tagger: Tagger, gold: StrPath, *, raw: bool = False, **options: Any) -> Evaluation:
    """Score a tagger on a labelled file. With `raw`, it splits the text itself."""
    reading = Reading.checked(**{"task": tagger.task} | options)
    return evaluation.evaluate(tagger, read_corpus(gold, reading, labelled=True), raw=raw)


def audit(tagger: Tagger, *, n: int = 100, quiet: bool = True) -> list[Finding]:
    """The `n` likeliest labelling errors in a model's training data, the likeliest first."""
    return auditing.audit(tagger.edition(), n=n, reporter=Reporter(quiet=quiet))


def suggest(tagger: Tagger, texts: Iterable[str | Document], *, n: int = 100) -> list[Suggestion]:
    """The `n` sentences of these texts whose labels should help most, the best first."""
    return suggesting.suggest(tagger, texts, n=n)


def export(
    model: StrPath | Tagger,
    *,
    output: StrPath,
    with_memory: bool = False,
    drop_labels: Collection[str] = (),
    quiet: bool = False,
) -> Tagger:
    """Write a copy of a model to hand to someone else: by default, without your text or terms."""
    exporting.export(
        model if isinstance(model, Tagger) else load(model),
        Path(output),
        with_memory=with_memory,
        drop=drop_labels,
        reporter=Reporter(quiet=quiet),
    )
    return load(output)


def train(
    *files: StrPath,
    output: StrPath,
    dev: StrPath | None = None,
    corrections_from: StrPath | None = None,
    resume: bool = False,
    quiet: bool = False,
    **options: Any,
) -> Tagger:
    """Train on labelled files and save the model. Options are fields of `Settings` or `Reading`."""
    reading, settings = split_options(options)
    folder, reporter = Path(output), Reporter(quiet=quiet)
    data, resources, inheritance = gather_inputs(
        files, dev, folder, corrections_from, reading=reading, settings=settings, reporter=reporter
    )
    with needs_extra("train"):
        from kintag.training.run import train_model

        train_model(data, resources, inheritance, settings, resume=resume, reporter=reporter)
    return load(folder, threads=settings.threads)


def import_model(
    source: StrPath,
    *,
    output: StrPath,
    examples: StrPath | None = None,
    dev: StrPath | None = None,
    model_scheme: Scheme | None = None,
    quiet: bool = False,
    **options: Any,
) -> Tagger:
    """Make a model folder from a Hugging Face token-classification model, by name or folder."""
    reading, settings = split_options(options | {"encoder": str(source)})
    folder, reporter = Path(output), Reporter(quiet=quiet)
    check_output(folder)
    data = None
    if examples is not None or dev is not None:
        files = [] if examples is None else [examples]
        data = gather(files, dev, reading, previous=folder, reporter=reporter)
    with needs_extra("train"):
        from kintag.training.importing import import_classifier
    import_classifier(
        data,
        Inheritance.of(folder, None),
        settings,
        task=reading.task,
        scheme=model_scheme,
        reporter=reporter,
    )
    return load(folder, threads=settings.threads)
