"""Training the graph head over a frozen encoder."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from kintag.arrays import Array, FloatArray, IntArray
from kintag.memory.index import TokenIndex
from kintag.memory.vote import Neighbours, margins
from kintag.nn.crf import CRF
from kintag.nn.graph import GraphHead, GraphShape
from kintag.nn.network import as_tensors
from kintag.render.progress import Reporter
from kintag.runtime.graph import sentence_inputs, window_tags
from kintag.runtime.inputs import Windows
from kintag.runtime.pipeline import Batch, Pipeline
from kintag.training.batches import right_tags
from kintag.training.examples import Examples
from kintag.training.loop import Group, Trainer
from kintag.training.noise import blurred

_RATE, _DECAY = 5e-3, 0.1
_STEP_ASKERS, _MOST_ASKERS, _PASSES = 96, 12_000, 2
_SCORE_NOISE = 1.5  # without it the head learns that the encoder is never wrong
_MOST_DRAWS = 3
_BLOCK = 4096  # tokens whose stored nodes are computed at once


@dataclass(frozen=True)
class Memorised:
    index: TokenIndex
    keys: FloatArray  # of its tokens
    groups: IntArray  # (examples,) equal for near-duplicates


@dataclass(frozen=True)
class Questions:
    """Training windows as the encoder reads them through noise, and the tokens it is unsure of."""

    batch: Batch
    tags: IntArray  # (tokens,)
    askers: IntArray  # tokens, in order
    neighbours: Neighbours  # of the askers

    def only(self, rows: IntArray) -> "Questions":
        batch = replace(self.batch, tokens=np.arange(len(self.tags))).only(rows)
        places = np.searchsorted(self.askers, batch.tokens).clip(max=len(self.askers) - 1)
        asks = self.askers[places] == batch.tokens
        batch = replace(batch, width=int(batch.n_kept.max()))
        return Questions(
            batch, self.tags[batch.tokens], np.flatnonzero(asks), self.neighbours[places[asks]]
        )


def questions_of(
    pipeline: Pipeline,
    examples: Examples[Windows],
    memory: Memorised,
    *,
    n_tokens: int,
    margin: float | None,
    k: int,
    seed: int,
    reporter: Reporter,
) -> Questions | None:
    """An encoder knows its training text by heart, so the head would have nothing to learn there.

    Of `n_tokens` read in all, the windows with a token under `margin` are kept.
    """
    random, parts = np.random.default_rng(seed), []
    n_draws = min(-(-n_tokens // len(examples.entries)), _MOST_DRAWS)
    sample = examples.sample(n_tokens // n_draws, seed=seed)
    with reporter.progress("Reading for the graph", n_draws * int(sample.n_kept.sum())) as advance:
        for _ in range(n_draws):
            for batch in pipeline.stream(blurred(sample, random), ("scores", "vectors", "keys")):
                advance(len(batch.tokens))
                parts.append(batch.only(np.flatnonzero(_n_unsure(batch, examples, margin))))
    whole = Batch(
        np.concatenate([part.tokens for part in parts]),
        np.concatenate([part.n_kept for part in parts]),
        0,
        {name: np.concatenate([part.outputs[name] for part in parts]) for name in parts[0].outputs},
    )
    if not len(whole.tokens):
        return None
    order = random.permutation(len(whole.n_kept))
    n_askers = _n_unsure(whole, examples, margin)[order].cumsum()
    whole = whole.only(order[: np.searchsorted(n_askers, _MOST_ASKERS) + 1])
    askers = np.flatnonzero(_is_unsure(whole, examples, margin))
    own = examples.entries["example"][whole.tokens[askers]]
    found = memory.index.search_apart(whole.outputs["keys"][askers], own, memory.groups, k=k)
    return Questions(whole, examples.kept_tags[whole.tokens], askers, found)


def _is_unsure(batch: Batch, examples: Examples[Windows], margin: float | None) -> Array:
    is_stored = examples.entries["example"][batch.tokens] < examples.n_stored
    return is_stored if margin is None else is_stored & (margins(batch.outputs["scores"]) < margin)


def _n_unsure(batch: Batch, examples: Examples[Windows], margin: float | None) -> IntArray:
    starts = batch.n_kept.cumsum() - batch.n_kept
    return np.add.reduceat(_is_unsure(batch, examples, margin), starts, dtype=int)


def train_head(
    shape: GraphShape,
    questions: Questions | None,
    memory: Memorised,
    pipeline: Pipeline,
    *,
    seed: int,
    reporter: Reporter,
) -> GraphHead:
    """The loss is the decoder's own, a CRF's with its transitions. A new head shifts nothing."""
    torch.manual_seed(seed)
    head = GraphHead(shape)
    if questions is None:
        return head.eval()
    crf = CRF(torch.from_numpy(pipeline.tagset.legal_transitions())).requires_grad_(False)
    crf.transitions.copy_(torch.from_numpy(pipeline.decoder.transitions))
    steps = _steps(questions, seed)
    groups = {"graph": Group(list(head.parameters()), _RATE, _DECAY)}
    trainer = Trainer(
        head, groups, lambda i: questions.only(steps[i]), n_steps=len(steps), seed=seed
    )
    with reporter.progress("Training the graph", len(steps)) as advance:
        while trainer.step < len(steps):
            trainer.gradients(partial(_loss, head, crf, memory, trainer.batch(trainer.step)))
            trainer.apply()
            advance(1)
    return head.eval()


def _steps(questions: Questions, seed: int) -> list[IntArray]:
    """The windows of each step, which are of like length."""
    random, lengths = np.random.default_rng(seed), questions.batch.n_kept
    counts = np.diff(np.searchsorted(questions.askers, lengths.cumsum()), prepend=0)
    steps: list[IntArray] = []
    for _ in range(_PASSES):
        order = np.argsort(lengths * random.uniform(1, 1.5, len(lengths)))
        own = np.split(order, np.flatnonzero(np.diff(counts[order].cumsum() // _STEP_ASKERS)) + 1)
        steps += [own[i] for i in random.permutation(len(own))]
    return steps


def _loss(head: GraphHead, crf: CRF, memory: Memorised, questions: Questions) -> Tensor:
    shape, batch = head.shape, questions.batch
    found = questions.neighbours[np.s_[:, : shape.k]]
    inputs = as_tensors(sentence_inputs(batch, questions.askers, found.distances), head)
    shaken = _SCORE_NOISE * torch.randn(len(questions.askers), shape.n_tags)
    inputs["scores"] = inputs["scores"].index_add(0, inputs["askers"], shaken)
    states, tags = _windows(head, memory, found.rows)
    if shape.form == "two-way":
        shifts, _ = head(**inputs, nodes=states, tags=tags)
    else:
        nodes = head.stored(states.flatten(0, 1), tags.flatten(0, 1))
        centres = tags[:, :, shape.window // 2, None]
        shifts, _ = head(**inputs, nodes=nodes.view(*found.rows.shape, 1, -1), tags=centres)
    scores = inputs["scores"].log_softmax(-1).clamp(min=-50).index_add(0, inputs["askers"], shifts)
    allowed = torch.from_numpy(right_tags(questions.tags, shape.n_tags))
    loss: Tensor = crf(scores, allowed, torch.from_numpy(batch.n_kept))
    return loss * len(batch.n_kept) / _STEP_ASKERS


def _windows(head: GraphHead, memory: Memorised, rows: IntArray) -> Sequence[Tensor]:
    """The first states and the tags of the tokens around these."""
    windows = memory.index.windows(rows, head.shape.window)
    needed, places = np.unique(windows, return_inverse=True)
    states = head.key_input(torch.from_numpy(memory.keys[needed]))
    states = states.index_select(0, torch.from_numpy(places.ravel())).view(*windows.shape, -1)
    return states, torch.from_numpy(window_tags(memory.index, windows))


@torch.no_grad()
def stored_nodes(head: GraphHead, memory: Memorised) -> FloatArray:
    """All that the head needs to keep of each indexed token, in half precision."""
    parts = []
    for start in range(0, len(memory.keys), _BLOCK):
        rows = np.arange(start, min(start + _BLOCK, len(memory.keys)))
        if head.shape.form == "two-way":
            parts.append(head.key_input(torch.from_numpy(memory.keys[rows])))
        else:
            parts.append(head.stored(*_windows(head, memory, rows)))
    return torch.cat(parts).half().numpy()
