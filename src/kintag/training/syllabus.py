"""What a student learns from, and which student it is: checked before any long work."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kintag.document import Document, labels_in
from kintag.errors import InputError, KintagError
from kintag.formats.reading import Readable, stream
from kintag.render.progress import Reporter
from kintag.runtime.edition import Edition
from kintag.runtime.tagger import Tagger
from kintag.settings import CONV, HASHED, TEACHERS, Distilling, Reading, Settings
from kintag.text.passages import sentences
from kintag.training.data import Data
from kintag.training.encoders import with_encoder
from kintag.training.holdout import hold_out
from kintag.training.inheritance import Inheritance
from kintag.training.workspace import check_output

_MOST_EXAMPLES = 250_000  # tokens that a teacher without examples labels as the student's


@dataclass(frozen=True, kw_only=True)
class Syllabus:
    teacher: Edition
    data: Data
    texts: list[Document]  # unlabelled, and none of them in dev
    inheritance: Inheritance
    settings: Settings
    options: Distilling
    has_cascade: bool


def gather_syllabus(
    teacher: Tagger,
    files: Sequence[Readable],
    output: Path,
    *,
    reading: Reading,
    settings: Settings,
    options: Distilling,
    reporter: Reporter,
) -> Syllabus:
    edition = teacher.edition()
    build, manifest = edition.build, edition.build.manifest
    if output.resolve() == build.folder.path.resolve():
        raise KintagError("The student would replace its teacher. Choose another output.")
    check_output(output)
    # Or the student would get sound checksums of damaged files. Inheritance checks the database.
    build.folder.check_build(manifest, manifest.files)
    inheritance = Inheritance.of(output, build.folder.path)
    inheritance.check(manifest.task)
    texts = [text for file in files for text in _texts(file, reading, edition)]
    data = Data(
        task=manifest.task,
        unit=manifest.unit,
        labels=list(edition.tagset.labels),
        train=edition.examples("train"),
        dev=edition.examples("dev"),
        n_renames=len(inheritance.renames()),
        given_splitter=build.pipeline.splitter,
    )
    kept = _apart_from_dev(texts, data)
    if len(kept) < len(texts):
        reporter.note(f"Sentences left out because they are in dev: {len(texts) - len(kept):,}.")
    if not data.train and not kept:
        raise KintagError(
            f"{build.folder.name} holds no examples. Pass --text with sentences for it to label."
        )
    settings = _student(settings, replace(data, train=data.train or kept), edition)
    if not data.train:
        data, kept = _labelled_by(teacher, data, kept, reporter)
    shown = labels_in([*data.train, *(own.document for own in teacher.memory.list())])
    data = replace(data, untrained=[label for label in edition.unlearned if label not in shown])
    data = data.relabelled(inheritance.names(build.folder))
    if clashes := [label for label, count in Counter(data.labels).items() if count > 1]:
        raise KintagError(
            f"{output} has renamed a label to {clashes[0]}, which is another of the teacher's. "
            "Rename one of them, or choose another output."
        )
    if settings.mentions and data.crowding():
        settings = settings.model_copy(update={"mentions": False})
    is_slow = manifest.framing is not None or manifest.teacher is not None
    is_far_quicker = is_slow and settings.encoder in HASHED
    share = options.teacher_share
    return Syllabus(
        teacher=edition,
        data=data,
        texts=kept,
        inheritance=inheritance,
        settings=settings,
        options=options,
        has_cascade=is_far_quicker if share is None else share > 0,
    )


def _texts(file: Readable, reading: Reading, teacher: Edition) -> list[Document]:
    corpus = stream(file, reading, or_text=True)
    is_split = teacher.tagset.task != "cws"  # there, the words are the question
    texts = [
        part
        for d in corpus.documents
        if d.text.strip()
        for offsets in [d.given_offsets if is_split else None]
        for part in sentences(
            Document(d.text, offsets=offsets, presplit=offsets is not None),
            teacher.pipeline.splitter,
        )
    ]
    if not texts:
        raise InputError(corpus.source, None, "There is no text here to learn from.")
    return texts


def _apart_from_dev(texts: list[Document], data: Data) -> list[Document]:
    """Raw text comes in sentences, and a dev text may hold several."""
    splitter = data.splitter()
    dev = [part for whole in data.dev if texts for part in sentences(whole, splitter)]
    cut = replace(data, dev=[*data.dev, *dev])
    return [document for document in texts if not cut.is_in_dev(document)]


def _student(settings: Settings, data: Data, teacher: Edition) -> Settings:
    manifest = teacher.build.manifest
    encoder = settings.encoder or (TEACHERS if settings.layers else CONV)
    if encoder == TEACHERS and manifest.framing is None:
        raise KintagError(f"{teacher.build.folder.name} has no transformer of its own to cut down.")
    return with_encoder(settings.model_copy(update={"encoder": encoder}), data)


def _labelled_by(
    teacher: Tagger, data: Data, texts: list[Document], reporter: Reporter
) -> tuple[Data, list[Document]]:
    """The data with some of the texts as its examples, and the texts that are left."""
    reporter.note(
        "The teacher has no examples, so the student's are model-labelled"
        + ("." if data.dev else ", and dev scores only say how far the two agree.")
    )
    pipeline, annotated = teacher.edition().pipeline, frozenset(teacher.labels)
    n_tokens = sum(len(pipeline.tokens(document)) for document in texts)
    step = -(-n_tokens // _MOST_EXAMPLES) or 1
    chosen, examples = texts[::step], []
    with reporter.progress("The teacher is labelling examples", len(chosen)) as advance:
        for document in teacher.tag_many(chosen):
            examples.append(replace(document, annotated=annotated))
            advance(1)
    train, dev = (examples, data.dev) if data.dev else hold_out(examples, [None] * len(examples))
    data = replace(data, train=train, dev=dev)
    return data, _apart_from_dev([own for i, own in enumerate(texts) if i % step], data)
