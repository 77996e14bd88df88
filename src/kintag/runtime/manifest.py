"""The contents of kintag.json."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from kintag.arrays import FloatArray
from kintag.memory.vote import Neighbours, mix, vote
from kintag.settings import MemoryMode, Precision, Task, Unit

FORMAT_VERSION = 2
BUILD_NAME = r"^[0-9a-f]{16}$"
_FileName = Annotated[str, Field(pattern=r"^[\w-][\w.-]*$")]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Framing(_Part):
    """How subwords are put into windows. The first four fields hold subword ids."""

    prefix: list[int]
    suffix: list[int]
    unknown: int
    padding: int
    window: int

    @property
    def n_special(self) -> int:
        return len(self.prefix) + len(self.suffix)


class Hashing(_Part):
    """How tokens become a lattice's rows and windows."""

    version: Literal[1]
    key: str = Field(pattern=r"^([0-9a-f]{2}){1,64}$")
    window: int = Field(ge=2)


class Voting(_Part):
    mode: MemoryMode = "none"
    temperature: float = Field(default=0.1, gt=0)
    model_weight: float = Field(default=0.5, gt=0, le=1)  # λ

    def apply(self, scores: FloatArray, neighbours: Neighbours) -> FloatArray:
        votes = vote(neighbours, n_tags=scores.shape[1], temperature=self.temperature)
        return mix(scores, votes, model_weight=self.model_weight)


class Manifest(_Part):
    format: int
    task: Task
    unit: Unit
    labels: list[str] = Field(min_length=1)
    settings: dict[str, Any]  # as resolved for the run that made the build; a record only
    dev_scores: dict[str, float]
    counts: dict[str, int]
    precision: Precision
    framing: Framing | None  # of a transformer
    hashing: Hashing | None = None  # of a lattice
    voting: Voting
    build: str = Field(pattern=BUILD_NAME)
    graphs: dict[str, _FileName]
    files: dict[_FileName, int]  # sizes in bytes
