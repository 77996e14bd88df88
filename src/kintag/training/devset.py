"""Scoring on dev, through the pipeline that users run."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kintag.arrays import FloatArray, IntArray
from kintag.document import Document
from kintag.runtime.decoder import Decoded
from kintag.runtime.pipeline import Batch, Pipeline
from kintag.scoring.counts import f1_of, tally
from kintag.text.flat import as_input
from kintag.training.data import Data


class DevSet:
    def __init__(self, data: Data, pipeline: Pipeline) -> None:
        self.data = data
        self.documents = data.dev
        self.pipeline = pipeline
        self.prepared = pipeline.prepare([as_input(d, data.task) for d in data.dev])
        self._unannotated = [data.unannotated(document) for document in data.dev]

    def scores_of(self, batches: Sequence[Batch]) -> FloatArray:
        scores = np.zeros((len(self.prepared.offsets), len(self.pipeline.tagset)), dtype=np.float32)
        for batch in batches:
            scores[batch.tokens] = batch.outputs["scores"]
        return scores

    def answers(self, decoded: Decoded) -> list[Document]:
        """Without the spans of labels that a document was not annotated for."""
        pairs = zip(self.pipeline.documents(self.prepared, decoded), self._unannotated, strict=True)
        return [
            replace(d, spans=[s for s in d.spans or () if s.label not in lacking]) if lacking else d
            for d, lacking in pairs
        ]

    def decode(self, scores: FloatArray) -> Decoded:
        return self.pipeline.decode(self.prepared, scores)

    def tally(self, decoded: Decoded) -> IntArray:
        return tally(self.documents, self.answers(decoded))

    def score(self, scores: FloatArray) -> float:
        """The F1, or the accuracy for parts of speech, of decoding these (tokens, tags) scores."""
        return f1_of(self.tally(self.decode(scores)))

    def gold_tags(self) -> IntArray:
        return self.prepared.tags(self.documents, self.pipeline.tagset)
