"""Recognising a model folder, so that it is never read as texts or written over."""

from pathlib import Path

MANIFEST, STORE, BUILDS = "kintag.json", "memory.sqlite", "builds"


def is_model(path: Path) -> bool:
    return any((path / name).exists() for name in (MANIFEST, STORE))


def is_part_of_model(file: Path) -> bool:
    above = file.resolve().parents
    if file.name.startswith((MANIFEST, STORE)) and is_model(above[0]):
        return True
    return any(folder.name == BUILDS and is_model(folder.parent) for folder in above[1:3])
