"""Asking a student's teacher about the sentences that the student is unsure of."""

from dataclasses import dataclass

import numpy as np

from kintag.arrays import FloatArray, IntArray, log_softmax
from kintag.runtime.inputs import Windows
from kintag.runtime.manifest import TeacherUse
from kintag.runtime.pipeline import Pipeline, Prepared


@dataclass(frozen=True)
class Cascade:
    teacher: Pipeline
    use: TeacherUse

    def revise(self, prepared: Prepared, scores: FloatArray, student: Pipeline) -> None:
        """Mix the teacher's scores into the student's, in place."""
        doubts = doubts_of(student, prepared, scores)
        if not (doubts > self.use.most_doubt).any():
            return
        windows = self.teacher.reader(prepared.tokenized)
        unsure = np.flatnonzero(largest_in(windows, doubts) > self.use.most_doubt)
        tokens, opinions = self.teacher.encode(windows.only(unsure), ("scores",))
        scores[tokens] = self.mixed(scores[tokens], opinions)

    def mixed(self, scores: FloatArray, opinions: FloatArray) -> FloatArray:
        """A tag that the teacher never learned is as good to it as its favourite."""
        taught, n_taught = log_softmax(opinions), opinions.shape[1]
        theirs = taught.max(axis=1, keepdims=True).repeat(scores.shape[1], axis=1)
        known = np.setdiff1d(np.arange(n_taught), self.use.untaught_tags)
        theirs[:, known] = taught[:, known]
        mixed: FloatArray = theirs + np.float32(self.use.student_weight) * log_softmax(scores)
        return mixed


def doubts_of(student: Pipeline, prepared: Prepared, scores: FloatArray) -> FloatArray:
    """Without the mask of allowed tags, which has columns for labels added since."""
    return student.decoder(scores, prepared.bounds, None).doubts


def largest_in(windows: Windows, values: FloatArray | IntArray) -> FloatArray:
    """Of a value for each token, the largest among the tokens that each window answers for."""
    n_kept = windows.n_kept
    largest: FloatArray = np.maximum.reduceat(values, n_kept.cumsum() - n_kept)
    return largest
