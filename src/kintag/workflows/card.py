"""The model card of an export. Label names are all that it takes from the user's data."""

import re
from collections.abc import Sequence

from kintag.runtime.manifest import Manifest
from kintag.settings import Task

CARD = "README.md"
_JOBS: dict[Task, str] = {
    "ner": "tags named entities",
    "pos": "tags parts of speech",
    "cws": "finds word boundaries",
}


def card(manifest: Manifest, labels: Sequence[str], findings: Sequence[str], privacy: str) -> str:
    parts = ["a pretrained transformer"] * bool(manifest.framing)
    if manifest.hashing:
        parts += [
            "convolutions over hashed tokens"
            if manifest.hashing.dilations
            else "a FLAT-ERP lattice"
        ]
    has_transformer = bool(manifest.framing or (manifest.teacher and manifest.teacher.framing))
    licences = ["The transformer keeps its own licence."] * has_transformer
    teacher = " and a teacher for the sentences that it is unsure of" * bool(manifest.teacher)
    if manifest.hashing and manifest.unit == "character":
        licences.append("It may hold data derived from jieba (MIT) and OpenCC (Apache-2.0).")
    return f"""\
---
library_name: kintag
pipeline_tag: token-classification
tags: [kintag, onnx, {manifest.task}]
---

# A kintag model that {_JOBS[manifest.task]}

```python
import kintag

tagger = kintag.load("FOLDER")  # or "hf:OWNER/NAME"
print(tagger.tag("Your text").spans)
```

| | |
|---|---|
| Encoder | {" under ".join(parts)}{teacher}, in {manifest.precision}, for CPUs |
| Reads | {manifest.unit}s |
| Labels | {", ".join(map(_literal, labels))} |
| Folder format | {manifest.format} |

## Accuracy

{" ".join(findings) or "It had no dev set, so it has no score."} Text of another kind than \
its training data will score lower.

## Privacy

{privacy}

## Licence

{" ".join(["None is stated. Ask whoever made the model, and the owner of its data.", *licences])}
"""


def _literal(label: str) -> str:
    """So that a name is never Markdown or HTML."""
    return re.sub(r"[^\w -]|(?<!\w)_|_(?!\w)", lambda mark: f"&#{ord(mark[0])};", label)
