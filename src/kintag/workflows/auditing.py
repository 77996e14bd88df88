"""Finding likely labelling errors: where the model and the other examples disagree with one."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from kintag.arrays import FloatArray, IntArray, log_softmax
from kintag.document import Document, Evidence, Span
from kintag.errors import KintagError
from kintag.memory.evidence import explain
from kintag.memory.vote import Neighbours, vote, weights
from kintag.render.progress import Reporter
from kintag.runtime.edition import Edition
from kintag.text.duplicates import exact_key
from kintag.text.flat import aligned, as_input
from kintag.text.tagset import UNKNOWN, TagSet

_CHUNK = 500  # examples
_N_EVIDENCE = 3
_LEAST_VOTE = 0.01  # so that the neighbours can't rule a tag out
_SUREST = 6.0  # the most that the model's log-odds count for at a token


@dataclass(frozen=True)
class Finding:
    """A stretch of a training example that is probably mislabelled."""

    id: int  # of the example
    text: str
    start: int
    end: int
    labelled: list[Span]  # the stretch's spans in the example
    suggested: list[Span]
    score: float  # the log-odds for the suggestion, a token
    evidence: list[Evidence]  # neighbours that disagree with the example

    def to_dict(self) -> dict[str, Any]:
        spans = {
            k: [span.to_dict() for span in getattr(self, k)] for k in ("labelled", "suggested")
        }
        return asdict(self) | spans


@dataclass(frozen=True)
class _Suspect:
    score: float
    position: int  # of the example
    offsets: IntArray  # of the stretch's tokens, like the next three
    gold: IntArray
    suggested: IntArray
    neighbours: Neighbours


def audit(edition: Edition, *, n: int, reporter: Reporter) -> list[Finding]:
    if n < 1:
        raise KintagError("The number of findings must be at least 1.")
    if not edition.build.has_memory:
        raise edition.build.no_examples("audit")
    examples = edition.examples("train")
    corrected = {exact_key(own.text.text) for own in edition.overlay.corrections}
    best: list[_Suspect] = []
    with reporter.progress("Auditing", len(examples)) as advance:
        for start in range(0, len(examples), _CHUNK):
            best += [
                suspect
                for suspect in _suspects(edition, examples, start)
                if exact_key(examples[suspect.position].text) not in corrected
            ]
            best = sorted(best, key=lambda suspect: -suspect.score)[:n]
            advance(len(examples[start : start + _CHUNK]))
    return [_finding(suspect, edition) for suspect in best]


def _suspects(edition: Edition, examples: Sequence[Document], start: int) -> Iterator[_Suspect]:
    build, documents = edition.build, examples[start : start + _CHUNK]
    pipeline = replace(build.pipeline, tagset=edition.tagset_with(edition.learned))
    tagset = pipeline.tagset
    shown = [as_input(document, tagset.task) for document in documents]
    offsets = [aligned(d, pipeline.tokens(own)) for d, own in zip(documents, shown, strict=True)]
    prepared = pipeline.prepare(shown, offsets)
    if not len(prepared.offsets):
        return
    gold = prepared.tags(documents, tagset)
    _, scores, keys = pipeline.encode(prepared.windows, ("scores", "keys"))
    owners = start + np.arange(len(documents)).repeat(np.diff(prepared.bounds))
    found = build.neighbours_elsewhere(keys, owners)
    votes = vote(found, n_tags=len(tagset), temperature=build.manifest.voting.temperature)
    opinion: FloatArray = np.maximum(log_softmax(scores), -_SUREST) + np.log(votes + _LEAST_VOTE)
    suggested = pipeline.decode(prepared, opinion).path
    tokens = np.arange(len(gold))
    gains = np.where(gold == UNKNOWN, 0, opinion[tokens, suggested] - opinion[tokens, gold])
    # A label that an example was never annotated for is no error of its.
    silent = np.array([~tagset.with_labels({"", *d.annotated}) for d in documents])
    is_open = silent[owners - start, suggested] | edition.overlay.hidden[suggested]
    for first, stop in tagset.differences(gold, suggested):
        own = slice(first, stop)
        if UNKNOWN not in gold[own] and not is_open[own].any():
            score = float(gains[own].sum() / (gold[own] != suggested[own]).sum())
            yield _Suspect(
                score,
                int(owners[first]),
                prepared.offsets[own],
                gold[own],
                suggested[own],
                found[tokens[own]],
            )


def _finding(suspect: _Suspect, edition: Edition) -> Finding:
    build, tagset, found = edition.build, edition.tagset, suspect.neighbours
    texts = partial(build.folder.store.texts, build.manifest.build)
    id_, text = texts([suspect.position])[suspect.position]
    differs = suspect.gold != suspect.suggested
    shares = weights(found, temperature=build.manifest.voting.temperature)
    shares *= found.tags != suspect.gold[:, None]
    (evidence,) = explain(
        build.voter.index.entries[found.rows[differs]],
        shares[differs],
        np.ones(differs.sum(), dtype=bool),
        differs.sum(keepdims=True),
        tagset=tagset,
        texts=texts,
        n=_N_EVIDENCE,
    )
    start, end = int(suspect.offsets[0, 0]), int(suspect.offsets[-1, 1])
    spans = (
        _spans(text, suspect.offsets, tags, tagset) for tags in (suspect.gold, suspect.suggested)
    )
    return Finding(
        id_, text, start, end, next(spans), next(spans), round(suspect.score, 2), evidence
    )


def _spans(text: str, offsets: IntArray, tags: IntArray, tagset: TagSet) -> list[Span]:
    firsts, lasts = tagset.ranges(tags)
    rows = zip(offsets[firsts, 0].tolist(), offsets[lasts, 1].tolist(), tags[firsts], strict=True)
    return [Span(start, end, tagset.label(tag), text[start:end]) for start, end, tag in rows]
