"""Scoring on dev, through the pipeline that users run."""

from collections.abc import Sequence

import numpy as np

from kintag.arrays import FloatArray, IntArray
from kintag.document import Document
from kintag.runtime.pipeline import Pipeline
from kintag.scoring.scores import score
from kintag.text.flat import as_input, ranges_of
from kintag.training.examples import tags_of


class DevSet:
    def __init__(self, documents: Sequence[Document], pipeline: Pipeline) -> None:
        self._documents = documents
        self.pipeline = pipeline
        self.prepared = pipeline.prepare([as_input(d, pipeline.tagset.task) for d in documents])

    def score(self, scores: FloatArray) -> float:
        """The F1, or the accuracy for parts of speech, of decoding these (tokens, tags) scores."""
        pipeline = self.pipeline
        predicted = pipeline.documents(self.prepared, pipeline.decode(self.prepared, scores))
        return score(self._documents, predicted, pipeline.tagset.task).overall.f1

    def gold_tags(self) -> IntArray:
        offsets = np.split(self.prepared.offsets, self.prepared.bounds[1:-1])
        pairs = zip(self._documents, offsets, strict=True)
        tagset = self.pipeline.tagset
        return np.concatenate(
            [tags_of(doc, own, ranges_of(doc, own), tagset) for doc, own in pairs]
        )
