"""Everything that differs between encoders, as the one training run needs it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch

from kintag.errors import KintagError
from kintag.nn.crf import CRF
from kintag.nn.network import Tagger
from kintag.render.progress import Reporter
from kintag.runtime.inputs import Reader, Texts, Windows
from kintag.settings import Head, Settings
from kintag.text.splitter import Splitter
from kintag.text.tagset import TagSet
from kintag.training.batches import Batch, Schedule
from kintag.training.data import Data
from kintag.training.examples import AnyWindows, Examples, examples_of
from kintag.training.loop import Group
from kintag.training.teacher import Teacher
from kintag.training.team import Team
from kintag.training.workspace import Workspace

CRF_RATE = 2e-2


@dataclass(frozen=True, kw_only=True)
class Job:
    data: Data
    tagset: TagSet
    splitter: Splitter
    device: torch.device
    space: Workspace
    is_resumed: bool  # a checkpoint is about to replace the starting weights
    encoding: str  # of a file of vectors
    reporter: Reporter
    keeps_apart: bool = False  # no example's spans may change what another one teaches
    team: Team = field(default_factory=Team)
    teacher: Teacher | None = None

    def examples(self, reader: Callable[[Texts], AnyWindows]) -> Examples[AnyWindows]:
        examples = examples_of(
            self.data, self.tagset, self.splitter, reader, apart=self.keeps_apart
        )
        if not len(examples.entries):
            raise KintagError("The training texts hold no visible characters.")
        return examples

    def crf(self, head: Head | None) -> CRF | None:
        return CRF(torch.from_numpy(self.tagset.legal_transitions())) if head == "crf" else None


@dataclass(frozen=True, kw_only=True)
class Recipe:
    title: str
    settings: Settings  # with every choice made
    tagger: Tagger
    reader: Reader
    examples: Examples[Windows]
    batches: Schedule
    groups: dict[str, Group]
    loss: Callable[[Batch], torch.Tensor]
    # Given the windows that will be read again and again, does what makes that quicker.
    prepare: Callable[[list[Windows]], None] = lambda _: None


def trained(*modules: torch.nn.Module | None) -> list[torch.nn.Parameter]:
    return [p for m in modules if m is not None for p in m.parameters() if p.requires_grad]
