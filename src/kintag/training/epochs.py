"""Running a trainer to its end: dev checks, early stopping and checkpoints."""

import time
from collections.abc import Callable
from functools import partial

from torch import Tensor

from kintag.render.progress import Reporter
from kintag.training.checkpoint import Best, Checkpoint
from kintag.training.loop import Batch, Trainer

_PATIENT_STEPS = 150  # a tiny corpus's epochs are too short to judge by
_SAVE_EVERY = 60.0  # seconds, within an epoch
_SAVE_SHARE = 0.05  # of the time, at most


def run_epochs(
    trainer: Trainer[Batch],
    loss: Callable[[Batch], Tensor],
    dev_score: Callable[[], float] | None,
    *,
    best: Best,
    per_epoch: int,
    patience: int | None,
    checkpoint: Checkpoint,
    reporter: Reporter,
) -> None:
    """Train from the trainer's step on, and leave the weights that did best on dev.

    With no `patience`, leave the last weights: while the learning rate is still high, a dev
    score above the final one is mostly luck.
    """
    saved_at, save_cost = time.monotonic(), 0.0
    losses: list[float] = []
    with reporter.progress("Training", trainer.n_steps, trainer.step) as advance:
        while trainer.step < trainer.n_steps and not best.stopped:
            losses.append(trainer.gradients(partial(loss, trainer.batch(trainer.step))))
            trainer.apply()
            advance(1)
            epoch, place = divmod(trainer.step, per_epoch)
            if place == 0:
                line = f"Epoch {epoch}/{trainer.n_steps // per_epoch}: "
                line += f"loss {sum(losses) / len(losses):.3f}"
                losses.clear()
                if dev_score is not None:
                    score = dev_score()
                    if patience is not None:
                        _record(best, score, trainer, max(patience * per_epoch, _PATIENT_STEPS))
                    line += f", dev {100 * score:.2f}"
            is_last = best.stopped or trainer.step == trainer.n_steps
            wait = max(save_cost / _SAVE_SHARE, _SAVE_EVERY if place else 0)
            if trainer.team.leads and (is_last or time.monotonic() - saved_at >= wait):
                started = time.monotonic()
                checkpoint.save(trainer, best)
                saved_at = time.monotonic()
                save_cost = saved_at - started
            if place == 0:
                reporter.note(line)
    if trainer.step < trainer.n_steps:
        reporter.note("Stopped early: the dev score is no longer rising.")
    if best.weights:
        trainer.load_weights(best.weights)


def _record(best: Best, score: float, trainer: Trainer[Batch], patient_steps: int) -> None:
    if score > best.score or score == 0 == best.score:
        best.gained_at = trainer.step
    if score >= best.score:
        best.score = score
        best.weights = {name: tensor.cpu().clone() for name, tensor in trainer.weights().items()}
    best.stopped = trainer.step - best.gained_at >= patient_steps
