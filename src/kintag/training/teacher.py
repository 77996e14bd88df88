"""A finished model, as its student draws on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kintag.nn.saved import load_tagger
from kintag.runtime.edition import Edition
from kintag.runtime.folder import WEIGHTS
from kintag.runtime.latticer import Latticer
from kintag.runtime.pieces import Piecer
from kintag.training.vocabulary import Vocabulary, whole_tokens


@dataclass(frozen=True)
class Teacher:
    edition: Edition

    @property
    def latticer(self) -> Latticer | None:
        reader = self.edition.build.pipeline.reader
        return reader if isinstance(reader, Latticer) else None

    @property
    def piecer(self) -> Piecer | None:
        reader = (
            self.edition.build.pipeline.reader if self.latticer is None else self.latticer.piecer
        )
        return reader if isinstance(reader, Piecer) else None

    @cached_property
    def encoder(self) -> Any | None:
        """Its transformer, as it was trained."""
        build = self.edition.build
        if self.piecer is None:
            return None
        body = load_tagger(build.folder.build_path(build.manifest.build) / WEIGHTS).body
        assert body is not None
        return body.encoder.base_model

    @cached_property
    def vocabulary(self) -> Vocabulary | None:
        if self.piecer is None or self.encoder is None:
            return None
        entries = whole_tokens(self.encoder, self.piecer)
        return Vocabulary(entries) if entries else None
