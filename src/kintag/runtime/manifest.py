"""The contents of kintag.json."""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from kintag.arrays import FloatArray
from kintag.memory.vote import Neighbours, mix, vote
from kintag.runtime.confidence import Confidence
from kintag.settings import LONGEST_GRAM, GraphForm, MemoryMode, Precision, Task, Unit

FORMAT_VERSION = 6
FIRST_CHECKED = 5  # the format from which a folder has checksums
BUILD_NAME = r"^[0-9a-f]{16}$"
TEACHER = "teacher"  # the one folder inside a build
_FileName = Annotated[str, Field(pattern=rf"^({TEACHER}/)?[\w-][\w.-]*$")]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Framing(_Part):
    """How subwords are put into windows. The first four fields hold subword ids."""

    prefix: list[int]
    suffix: list[int]
    unknown: int
    padding: int
    window: int
    is_packed: bool = False  # the graph takes windows of any lengths together

    @property
    def n_special(self) -> int:
        return len(self.prefix) + len(self.suffix)


class Hashing(_Part):
    """How tokens become a lattice's rows and windows."""

    version: Literal[1]
    key: str = Field(pattern=r"^([0-9a-f]{2}){1,64}$")
    window: int = Field(ge=2)
    longest_gram: int = Field(default=2, ge=2, le=LONGEST_GRAM)
    dilations: tuple[Annotated[int, Field(ge=1)], ...] = ()  # of the convolutional encoder
    labels: list[int] | None = None  # the hashes of the labels' names at training


class Voting(_Part):
    mode: MemoryMode = "none"
    temperature: float = Field(default=0.1, gt=0)
    model_weight: float = Field(default=0.5, gt=0, le=1)  # λ
    margin: float | None = None  # a token whose best tag is this far ahead isn't looked up
    strength: float = 0  # of the graph head's shifts

    def apply(
        self, scores: FloatArray, neighbours: Neighbours, shifts: FloatArray | None = None
    ) -> FloatArray:
        if shifts is not None:
            scores = scores + np.float32(self.strength) * shifts
        if self.model_weight == 1:
            return scores
        votes = vote(neighbours, n_tags=scores.shape[1], temperature=self.temperature)
        return mix(scores, votes, model_weight=self.model_weight)


class GraphUse(_Part):
    form: GraphForm
    k: int = Field(ge=1)
    stored_window: int = Field(ge=1)
    voting: Voting


class TeacherUse(_Part):
    """The teacher of a cascade, and when it is asked."""

    framing: Framing | None
    hashing: Hashing | None
    graph: _FileName  # in its folder
    untaught_tags: list[int]  # among its own, those that its network lacks
    most_doubt: float  # it sees each sentence with a token that the student doubts more
    student_weight: float = Field(ge=0)  # of log-scores, beside the teacher's 1
    dev_share: float | None = None  # of the text, that it saw


class Manifest(_Part):
    format: int = Field(ge=1)
    task: Task
    unit: Unit
    labels: list[str] = Field(min_length=1)
    settings: dict[str, Any]  # as resolved for the run that made the build; a record only
    dev_scores: dict[str, float]
    counts: dict[str, int]
    precision: Precision
    framing: Framing | None  # of a transformer
    hashing: Hashing | None = None  # of a lattice
    voting: Voting  # the default mode, and kNN's vote
    graph: GraphUse | None = None
    teacher: TeacherUse | None = None
    confidence: dict[MemoryMode, Confidence] = Field(default_factory=dict)
    following: dict[str, float] = Field(default_factory=dict)  # see memory.similar
    sparse_labels: list[str] = Field(default_factory=list)  # that most examples are silent on
    untrained_labels: list[str] = Field(default_factory=list)  # that an imported network lacks
    n_renames: int = 0  # of the folder's, that `labels` reflect already
    build: str = Field(pattern=BUILD_NAME)
    graphs: dict[str, _FileName]
    files: dict[_FileName, int]  # sizes in bytes
    # Of the files. The folder adds them as it writes kintag.json.
    checksums: dict[_FileName, int] = Field(default_factory=dict, exclude=True)

    def of_teacher(self) -> "Manifest":
        """As much of the teacher's as says how it reads text."""
        assert self.teacher is not None
        own = {Path(name).name: size for name, size in self.files.items() if "/" in name}
        parts = {"framing": self.teacher.framing, "hashing": self.teacher.hashing, "files": own}
        return self.model_copy(update=parts)

    def confidence_in(self, mode: MemoryMode) -> Confidence:
        return self.confidence.get(mode) or Confidence()
