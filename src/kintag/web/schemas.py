"""What requests must hold and what answers do. The OpenAPI description follows from these."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from kintag.document import Span
from kintag.settings import MemoryMode, Task, Unit
from kintag.web.limits import MOST_EVIDENCE
from kintag.workflows.auditing import Finding

# A list stops at its first fault, or a large body would cost an error for each of its items.
_Texts = Annotated[list[str], Field(fail_fast=True)]
_Tokens = Annotated[list[Annotated[str, Field(min_length=1)]], Field(fail_fast=True)]
_Top = Annotated[int, Field(ge=1, le=1000, description="How many to give.")]


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class TagRequest(_Strict):
    """Give either `texts` or `tokens`."""

    texts: _Texts | None = Field(None, examples=[["Trip at Elm Yard."]])
    tokens: Annotated[list[_Tokens], Field(fail_fast=True)] | None = Field(
        None, description="Texts that are already split."
    )
    evidence: int = Field(
        0, ge=0, le=MOST_EVIDENCE, description="Examples for each span. Needs the memory token."
    )


class AddRequest(_Strict):
    documents: list[dict[str, Any]] = Field(
        fail_fast=True,
        description="Native records, all added or none.",
        examples=[[{"text": "Elm Yard", "spans": [{"start": 0, "end": 8, "label": "SITE"}]}]],
    )


class SuggestRequest(_Strict):
    texts: _Texts
    n: _Top = 100


class AuditRequest(_Strict):
    n: _Top = 100


class Record(_Strict):
    """Offsets count code points, and ends are exclusive."""

    text: str
    spans: list[Span]
    tokens: list[tuple[int, int]] | None = None


class CorrectionRecord(Record):
    id: int
    partial: bool = False
    outside: list[tuple[int, int]] = []


class SuggestionRecord(_Strict):
    text: str
    score: float


class Tagged(_Strict):
    documents: list[Record]


class Corrections(_Strict):
    corrections: list[CorrectionRecord]


class Suggestions(_Strict):
    suggestions: list[SuggestionRecord]


class Findings(_Strict):
    findings: list[Finding]


class ModelInfo(_Strict):
    task: Task
    unit: Unit
    labels: list[str]
    colours: list[int] = Field(description="Each label's place among a terminal's six colours.")
    hues: list[int] = Field(description="Those colours' hues, in degrees.")
    memory: MemoryMode
    max_characters: int


class Health(_Strict):
    status: str


class Problem(_Strict):
    detail: str = Field(description="What is wrong, and the fix.")
