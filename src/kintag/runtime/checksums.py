"""Noticing that a model's files have been damaged or edited. This is no defence against forgery."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

SEAL = "checksum"  # the key under which kintag.json holds its own
_BLOCK = 1 << 18


def of_file(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            checksum = zlib.crc32(block, checksum)
    return checksum


def of_record(record: Mapping[str, Any]) -> int:
    """Of its contents, so that spacing and the order of keys don't matter."""
    contents = {key: value for key, value in record.items() if key != SEAL}
    return zlib.crc32(json.dumps(contents, sort_keys=True).encode())
