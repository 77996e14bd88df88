"""Copying a model for someone else, by default without the user's text and terms."""

import secrets
import shutil
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory

from kintag.errors import KintagError
from kintag.formats.output import check_new_folder
from kintag.render.progress import Reporter
from kintag.runtime.edition import Edition
from kintag.runtime.folder import SPLITTER, TRANSITIONS, WEIGHTS, ModelFolder, files_in, graph_files
from kintag.runtime.inputs import Reader
from kintag.runtime.latticer import Latticer
from kintag.runtime.manifest import FORMAT_VERSION, TEACHER, Manifest, Voting
from kintag.runtime.tagger import Tagger
from kintag.scoring.counts import f1_of, tally
from kintag.scoring.scores import metric_of
from kintag.text.flat import as_input
from kintag.workflows.card import CARD, card
from kintag.workflows.evaluation import without_dropped

_PRIVATE = "It contains the labelled sentences, corrections and terms."
_REVEALED = (
    "Its weights were fitted to the training text. Whoever has them can test whether a guessed "
    "name or sentence was in it, and may recover frequent words. The label names are there too."
)


def export(
    tagger: Tagger, output: Path, *, with_memory: bool, drop: Collection[str], reporter: Reporter
) -> None:
    edition = tagger.edition()
    _check(edition, output, with_memory=with_memory, drop=drop)
    edition.build.folder.manifest()  # or the copy would get sound checksums of damaged files
    target = output.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=f".{target.name}.") as scratch:
        draft, folder = Path(scratch, "build"), ModelFolder(Path(scratch, "model"))
        draft.mkdir()
        folder.create()
        if with_memory:
            manifest = _copy(edition, draft, edition.build.manifest.files)
            edition.build.folder.database.copy_to(folder.database)
            if tagger.edition().build is not edition.build:
                raise KintagError("The model was retrained meanwhile. Export it again.")
        else:
            manifest = _bare(edition, draft)
        folder.publish(draft, manifest, {})
        written = Tagger(folder.path, memory=None, threads=None)
        if dropped := [label for label in (*drop, *edition.dropped) if label in written.labels]:
            written.memory.drop_labels(dropped)
        notes = _findings(edition, written)
        privacy = _PRIVATE if with_memory else _REVEALED
        content = card(folder.manifest(verify=False), written.labels, notes, privacy)
        (folder.path / CARD).write_text(content, encoding="utf-8")
        folder.path.replace(target)
    for note in (*notes, f"Saved {output}. {privacy}"):
        reporter.note(note)


def _check(edition: Edition, output: Path, *, with_memory: bool, drop: Collection[str]) -> None:
    check_new_folder(output)
    ModelFolder(output).check_is_apart()
    if isinstance(drop, str):
        raise KintagError("drop_labels takes several labels. Put a single one in a list.")
    if unknown := [label for label in drop if label not in edition.tagset.labels]:
        raise KintagError(f'The model has no label "{unknown[0]}".')
    lost = [label for label in edition.unlearned if label in edition.labels and label not in drop]
    if lost and not with_memory:
        raise KintagError(
            f"Only the memory knows {', '.join(lost)}. Train again to learn that, export "
            f"--with-memory, or do without: --drop-label {lost[0]}."
        )


def _copy(edition: Edition, draft: Path, names: Collection[str]) -> Manifest:
    manifest = edition.build.manifest
    for name in names:
        (draft / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(edition.build.folder.build_path(manifest.build) / name, draft / name)
    return manifest


def _bare(edition: Edition, draft: Path) -> Manifest:
    """Only what is named here goes in, so that a file or field added later stays private."""
    old, pipeline = edition.build.manifest, edition.build.pipeline
    graph = old.graphs["encoder"]
    _copy(edition, draft, [WEIGHTS, TRANSITIONS, *graph_files(graph)])
    pipeline.splitter.without_words().save(draft / SPLITTER)
    reader = pipeline.reader
    _save_bare(reader, draft)
    if cascade := edition.build.cascade:
        _copy(edition, draft, [f"{TEACHER}/{name}" for name in graph_files(cascade.use.graph)])
        _save_bare(cascade.teacher.reader, draft / TEACHER)
    return Manifest(
        format=FORMAT_VERSION,
        task=old.task,
        unit=old.unit,
        labels=edition.learned,
        settings={k: v for k, v in old.settings.items() if isinstance(v, int | float)},
        dev_scores={},
        counts={"examples": 0, "dev_examples": 0, "indexed_tokens": 0},
        precision=old.precision,
        framing=old.framing,
        hashing=reader.hashing,
        voting=Voting(),
        teacher=old.teacher,
        confidence={"none": old.confidence_in("none")},
        following=old.following,
        build=secrets.token_hex(8),
        graphs={"encoder": graph},
        files=files_in(draft),
    )


def _save_bare(reader: Reader, folder: Path) -> None:
    (reader.without_private_words() if isinstance(reader, Latticer) else reader).save(folder)


def _findings(edition: Edition, written: Tagger) -> list[str]:
    task, notes = written.task, []
    if dev := edition.examples("dev"):
        shown = [as_input(document, task) for document in dev]
        answers = list(written.tag_many(shown)), edition.tag(shown, evidence=0)
        golds = without_dropped(dev, written.edition()), without_dropped(dev, edition)
        new, old = (100 * f1_of(tally(*pair)) for pair in zip(golds, answers, strict=True))
        notes.append(
            f"Dev {metric_of(task)} of the export: {new:.2f}, against {old:.2f} for the model."
        )
    if corrections := [own.correction.document for own in edition.overlay.corrections]:
        before = tally(corrections, edition.tag(corrections, evidence=0))
        after = tally(corrections, list(written.tag_many(corrections)))
        held, holds = ((rows == rows[:, :1]).all(axis=1) for rows in (before, after))
        n_lost = int((held & ~holds).sum())
        notes.append(f"{n_lost:,} of {len(corrections):,} corrections no longer hold in it.")
    return notes
