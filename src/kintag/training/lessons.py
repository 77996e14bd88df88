"""Text with a teacher's scores."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kintag.arrays import Array, FloatArray, IntArray, log_softmax
from kintag.document import Document
from kintag.errors import KintagError
from kintag.nn.crf import imitation_loss
from kintag.nn.network import Tagger, as_tensors
from kintag.render.progress import Reporter
from kintag.runtime.decoder import Decoder
from kintag.runtime.edition import Edition
from kintag.runtime.inputs import Texts
from kintag.runtime.tagger import chunks
from kintag.text.tagset import TagSet
from kintag.training.batches import Batch

_LOWEST = -40.0  # log-probability
_TEMPERATURE = 1.5  # softens the teacher's scores, and not the student's


@dataclass(frozen=True)
class Lessons:
    texts: Texts
    scores: Array  # (tokens, tags) in half precision
    moves: FloatArray  # (tags, tags): the teacher's transitions; -inf where there is none

    def fingerprint(self) -> str:
        """Of the texts. The scores' last bits may depend on the machine."""
        return hashlib.sha256(repr([text for text, _ in self.texts]).encode()).hexdigest()

    def loss(self, student: Tagger, batch: Batch) -> Tensor:
        """The batch's targets are the numbers of its tokens."""
        scores, _, _ = student(**as_tensors(batch.inputs, student))
        taught, moves = (
            torch.from_numpy(own).to(scores.device).float() / _TEMPERATURE
            for own in (self.scores[batch.targets], self.moves)
        )
        return imitation_loss(student.crf, scores, taught, moves, torch.from_numpy(batch.lengths))


def lessons_of(
    teacher: Edition,
    documents: Iterable[Document],
    n_tokens: int,
    tagset: TagSet,
    reporter: Reporter,
) -> Lessons:
    """The teacher's view of about `n_tokens` of them, with its memory and corrections.

    `tagset` is the student's, which begins with the teacher's.
    """
    pipeline, n_tags, parts = teacher.pipeline, len(teacher.tagset), []
    texts: list[tuple[str, IntArray]] = []

    def wanted() -> Iterable[Document]:
        room = n_tokens
        for document in documents:
            if room <= 0:
                return
            room -= len(pipeline.tokens(document))
            yield document

    with reporter.progress("The teacher is labelling text", n_tokens) as advance:
        for chunk in chunks(wanted()):
            prepared, scored, decoded, _ = teacher.decode(chunk)
            scores = np.full((len(decoded.path), len(tagset)), _LOWEST, dtype=np.float32)
            scores[:, : scored.scores.shape[1]] = log_softmax(scored.scores).clip(_LOWEST)
            if teacher.overlay or teacher.dropped:
                overruled = pipeline.decode(prepared, scores[:, :n_tags]).path != decoded.path
                scores[overruled] = _LOWEST
                scores[overruled, decoded.path[overruled]] = 0
            if prepared.allowed is not None:
                scores[:, :n_tags][~prepared.allowed] = _LOWEST
            texts += prepared.tokenized
            parts.append(scores.astype(np.float16))
            advance(len(scores))
    if not parts:
        raise KintagError("Every variation of the examples is in dev. Pass --text to learn from.")
    transitions = Decoder(tagset, pipeline.decoder.transitions).transitions
    moves = np.where(tagset.legal_transitions(), transitions, -np.inf)
    return Lessons(texts, np.concatenate(parts), moves.astype(np.float32))
