"""Checking the labels that corrections and forced terms bring."""

from collections.abc import Sequence

from kintag.document import OUTSIDE
from kintag.errors import KintagError
from kintag.memory.labels import renamer
from kintag.render.progress import Reporter
from kintag.runtime.edition import Edition
from kintag.settings import MOST_LABELS


def check_new_label(label: str, edition: Edition, beside: Sequence[str] = ()) -> None:
    """Refuse a label that the model lacks and can't take on."""
    known = [*edition.tagset.labels, *beside]
    if edition.tagset.task == "cws":
        raise KintagError(f'A segmentation model has one label, {known[0]}, and no "{label}".')
    if not label.isprintable() or label != label.strip() or label in ("", OUTSIDE):
        raise KintagError(f"{label!r} can't be a label.")
    if len(known) >= MOST_LABELS:
        raise KintagError(f'The label "{label}" would pass the limit of {MOST_LABELS} labels.')


def check_not_renamed(label: str, edition: Edition) -> None:
    """For a label that the model lacks."""
    if (name := renamer([label], edition.build.folder.labels.renames())(label)) != label:
        raise KintagError(f'The label "{label}" has been renamed. Write "{name}".')


def check_not_dropped(label: str, edition: Edition) -> None:
    if label in edition.dropped:
        raise KintagError(
            f'The label "{label}" was dropped. Restore it with kintag labels restore.'
        )


def announce(labels: Sequence[str], edition: Edition) -> None:
    for label in labels:
        alike = [own for own in edition.labels if own.casefold() == label.casefold()]
        Reporter().note(f"New label: {label}." + "".join(f" It is not {own}." for own in alike))
