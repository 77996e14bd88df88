"""Reading another model's labels: its task, and how its outputs stand for BIOES tags."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kintag.arrays import FloatArray
from kintag.document import OUTSIDE
from kintag.formats.styles import Style, Tagging, has_role, style_of, task_of
from kintag.settings import Scheme, Task
from kintag.text.schemes import ROLES, Tag
from kintag.text.tagset import TagSet

_MOST_BARE_TYPES = 16
_NEVER = -1e4
_ADJACENT = -4.0  # in IOB1, the log-odds against reading I I as two entities


@dataclass(frozen=True)
class LabelMap:
    task: Task
    tags: list[Tag | None]  # for each output of the model; None for the likes of [PAD]

    @classmethod
    def of(cls, names: Sequence[str], task: Task | None) -> "LabelMap":
        style: Style = style_of(names)
        if 2 * sum(map(has_role, names)) >= len(names) - 1:
            style = "prefixed"
        elif style != "roles":
            # A few bare labels beside O are entity types. In a larger set O is a part of speech.
            is_ner = task == "ner" or (task is None and len(names) <= _MOST_BARE_TYPES)
            style = "inside" if is_ner and OUTSIDE in names else "words"
        task = task or task_of(style, set(names))
        return cls(task, list(map(Tagging(style, task).parse, names)))

    @property
    def labels(self) -> list[str]:
        return sorted({tag[1] for tag in self.tags if tag and tag[1]})

    @property
    def roles(self) -> set[str]:
        return {tag[0] for tag in self.tags if tag} - {OUTSIDE}

    def offsets(self, tagset: TagSet, scheme: Scheme) -> FloatArray:
        """(tags, outputs): 0 where the output stands for the tag.

        BIO's B stands for both B and S, and its I for I and E. Well-formed sequences of the two
        schemes pair up one to one, so decoding in BIOES finds the best BIO sequence.
        """
        spelled = dict(zip("BIES", ROLES[scheme], strict=True))
        present = set(self.tags)
        offsets = np.full((len(tagset), len(self.tags)), _NEVER, dtype=np.float32)
        for i, (role, label) in enumerate(tagset.tags):
            wanted = [spelled.get(role, role)]
            if role in "BS" and (scheme == "iob1" or (wanted[0], label) not in present):
                wanted += ["B", "S"]
            if role in "BS" and not present & {(r, label) for r in wanted}:
                wanted += ["I"]
            offsets[i, [tag in {(r, label) for r in wanted} for tag in self.tags]] = 0
        return offsets


def transitions(tagset: TagSet, scheme: Scheme) -> FloatArray | None:
    if scheme != "iob1":
        return None
    labels = np.array([label for _, label in tagset.tags])
    adjacent = (
        (tagset.closes & tagset.in_span)[:, None] & tagset.opens & (labels[:, None] == labels)
    )
    return np.where(adjacent, np.float32(_ADJACENT), np.float32(0))
