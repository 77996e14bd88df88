"""The public functions. The command line calls these too."""

from collections.abc import Collection, Iterable
from os import PathLike
from pathlib import Path
from typing import Any, get_args

from kintag.document import Document
from kintag.errors import KintagError, needs_extra
from kintag.formats.arrow import table_of
from kintag.formats.checking import task_of
from kintag.formats.output import check_output as check_output_file
from kintag.formats.output import text_output
from kintag.formats.reading import Readable, read_corpus
from kintag.formats.source import StrPath
from kintag.formats.writing import Writer
from kintag.render.progress import Reporter
from kintag.runtime.tagger import Tagger
from kintag.settings import (
    MemoryMode,
    Reading,
    Scheme,
    Settings,
    Target,
    Task,
    split_options,
    split_student_options,
)
from kintag.training.data import gather
from kintag.training.inheritance import Inheritance
from kintag.training.inputs import gather_inputs
from kintag.training.syllabus import gather_syllabus
from kintag.training.torchrun import teamwork
from kintag.training.workspace import check_output
from kintag.workflows import auditing, evaluation, exporting, hub, racing, reporting, suggesting
from kintag.workflows.auditing import Finding
from kintag.workflows.evaluation import Evaluation
from kintag.workflows.racing import Showing
from kintag.workflows.suggesting import Suggestion


def load(
    model: StrPath,
    *,
    memory: MemoryMode | None = None,
    threads: int | None = None,
    device: str | None = None,
) -> Tagger:
    """Open a model folder, or hf:NAME from the hub. `memory` overrides whether neighbours vote.

    With `device="cuda"` it tags on a GPU, through PyTorch.
    """
    Settings.checked(memory=memory, threads=threads, device=device)
    return Tagger(folder_of(model), memory=memory, threads=threads, device=device)


def folder_of(model: StrPath) -> Path:
    """Only a name that begins with hf: ever becomes a request."""
    if hub.is_on_hub(model):
        return hub.fetched(model, lambda name, folder: import_model(name, output=folder))
    return Path(model)


def read(file: Readable, **options: Any) -> list[Document]:
    """Read a file, a folder or a dataset. Options are the fields of `Reading`."""
    corpus = read_corpus(file, Reading.checked(**options))
    corpus.remarks.report(corpus.source)
    return corpus.documents


def write(
    documents: Iterable[Document],
    output: StrPath,
    *,
    format: Target = "jsonl",
    task: Task | None = None,
    scheme: Scheme | None = None,
    predicted: bool = False,
) -> None:
    """Write a file, or for brat a folder. `predicted` spans are written for someone to review."""
    documents = list(documents)
    check_output_file(Path(output))
    writer = _writer(documents, format, task, scheme, predicted=predicted)
    writer.save(documents, Path(output))
    writer.remarks.report(str(output))


def to_dataset(
    documents: Iterable[Document], *, task: Task | None = None, scheme: Scheme | None = None
) -> Any:
    """A Hugging Face `Dataset` of tokens and tags. It needs the `datasets` package."""
    from datasets import Dataset

    documents = list(documents)
    return Dataset(table_of(_writer(documents, "parquet", task, scheme).rows(documents)))


def _writer(
    documents: list[Document],
    to: Target,
    task: Task | None,
    scheme: Scheme | None,
    *,
    predicted: bool = False,
) -> Writer:
    Reading.checked(task=task, scheme=scheme)
    if to not in get_args(Target):
        raise KintagError(f"format can't be {to!r}. Choose from {', '.join(get_args(Target))}.")
    if not all(isinstance(document, Document) for document in documents):
        raise KintagError("Only Documents can be written. kintag.read makes them from records.")
    if task is None and any(document.spans is not None for document in documents):
        task = task_of(documents)
    return Writer(to=to, source="documents", task=task, scheme=scheme, predicted=predicted)


def evaluate(
    tagger: Tagger,
    gold: Readable,
    *,
    raw: bool = False,
    report: StrPath | None = None,
    quiet: bool = True,
    **options: Any,
) -> Evaluation:
    """Score a tagger on a labelled file. With `raw`, it splits the text itself.

    `report` names an HTML page to write, with the errors in context.
    """
    reading = Reading.checked(**{"task": tagger.task} | options)
    corpus = read_corpus(gold, reading, labelled=True)
    Reporter(quiet=quiet).note(corpus.summary())
    if report is None:
        return evaluation.evaluate(tagger, corpus, raw=raw)
    check_output_file(Path(report), corpus.files)
    with text_output(Path(report)) as out:
        result = evaluation.evaluate(tagger, corpus, raw=raw)
        out.writelines(reporting.report(result, Path(corpus.source).name))
    return result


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
    return Tagger(Path(output), memory=None, threads=None)


def train(
    *files: Readable,
    output: StrPath,
    dev: Readable | None = None,
    corrections_from: StrPath | None = None,
    resume: bool = False,
    quiet: bool = False,
    **options: Any,
) -> Tagger:
    """Train on labelled files and save the model. Options are fields of `Settings` or `Reading`."""
    folder = Path(output)
    with teamwork(quiet=quiet) as (team, reporter):
        reading, settings = split_options(options)
        earlier = corrections_from and folder_of(corrections_from)
        inputs = gather_inputs(
            files, dev, folder, earlier, reading=reading, settings=settings, reporter=reporter
        )
        with needs_extra("train"):
            from kintag.training.run import train_model

            train_model(*inputs, settings, resume=resume, reporter=reporter, team=team)
    return Tagger(folder, memory=None, threads=settings.threads)


def distill(
    model: StrPath | Tagger,
    *,
    output: StrPath,
    text: StrPath | Iterable[Readable] = (),
    resume: bool = False,
    quiet: bool = False,
    **options: Any,
) -> Tagger:
    """Train a quicker model from this one. `text` names files of raw text for it to learn from.

    Options are those of the command.
    """
    folder = Path(output)
    with teamwork(quiet=quiet) as (team, reporter):
        reading, settings, own = split_student_options(options)
        teacher = model if isinstance(model, Tagger) else load(model, threads=settings.threads)
        files = [text] if isinstance(text, str | PathLike) else list(text)
        syllabus = gather_syllabus(
            teacher,
            files,
            folder,
            reading=reading,
            settings=settings,
            options=own,
            reporter=reporter,
        )
        with needs_extra("train"):
            from kintag.training.distilling import distill_model

            distill_model(syllabus, resume=resume, reporter=reporter, team=team)
    return Tagger(folder, memory=None, threads=settings.threads)


def race(*taggers: Tagger) -> list[Showing]:
    """Each model's score and speed on the dev split of the last, such as a teacher's student."""
    if not taggers or not all(isinstance(tagger, Tagger) for tagger in taggers):
        raise KintagError("race takes models that kintag.load has opened.")
    return racing.race(taggers)


def import_model(
    source: StrPath,
    *,
    output: StrPath,
    examples: Readable | None = None,
    dev: Readable | None = None,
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
    return Tagger(folder, memory=None, threads=settings.threads)
