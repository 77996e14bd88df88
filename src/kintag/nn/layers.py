"""Reaching into the layer stack of any Hugging Face encoder, without knowing its architecture."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import torch
from torch import Tensor, nn

from kintag.nn.precision import in_bfloat16

_LIKE_BERT = {"bert", "electra", "roberta", "xlm-roberta"}
_CACHE_BYTES = 4 << 30  # windows beyond this go through the frozen layers every time


def layer_stack(encoder: Any) -> list[nn.Module]:
    """The encoder's layers, lowest first. Empty if it has no plain stack, as with ALBERT."""
    depth = getattr(encoder.config, "num_hidden_layers", None)
    for module in encoder.modules():
        if isinstance(module, nn.ModuleList):
            return list(module) if len(module) == depth else []
    return []


@contextmanager
def added_to_input(layer: nn.Module, addend: Tensor) -> Iterator[None]:
    def add(_: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if args:
            return (args[0] + addend, *args[1:]), kwargs
        return args, kwargs | {"hidden_states": kwargs["hidden_states"] + addend}

    with layer.register_forward_pre_hook(add, with_kwargs=True):
        yield


def rows_at(states: Tensor, rows: Tensor) -> Tensor:
    """(windows, length, width) to (rows, width)."""
    return states.flatten(0, 1).index_select(0, rows)


@contextmanager
def narrowed(
    encoder: Any, layers: Sequence[Any], rows: Tensor
) -> Iterator[Callable[[Tensor], Tensor]]:
    """Yield a function that picks some rows out of the encoder's output.

    After the top layer's attention no row reads another, so in layers built like BERT's the
    unwanted ones are dropped there, before most of that layer's work.
    """
    if not layers or encoder.config.model_type not in _LIKE_BERT:
        yield lambda states: rows_at(states, rows)
        return
    with layers[-1].attention.output.register_forward_pre_hook(
        lambda _, args: tuple(rows_at(states, rows)[None] for states in args)
    ):
        yield lambda states: states[0]


class _ReachedError(Exception):
    """Ends a forward pass at the last frozen layer."""


class FrozenCache:
    """The output of an encoder's frozen layers for known windows, at half precision."""

    def __init__(self, encoder: nn.Module, frozen: Sequence[nn.Module]) -> None:
        self._encoder = encoder
        self._frozen = frozen
        self._states: dict[bytes, Tensor] = {}
        self._n_bytes = 0
        self._n_others: int | None = None  # of outputs, where a layer returns a tuple

    @torch.no_grad()
    def fill(self, ids: Tensor) -> None:
        """Remember the windows of an unpadded batch, (windows, length)."""

        def keep(_: nn.Module, __: Any, output: Any) -> None:
            if not isinstance(output, Tensor):
                output, self._n_others = output[0], len(output) - 1
            states = output.half().cpu()
            if states.isfinite().all():
                self._states.update(zip(_keys(ids, None), states, strict=True))
                self._n_bytes += states.nbytes
            raise _ReachedError

        if self._n_bytes < _CACHE_BYTES:
            with (
                self._frozen[-1].register_forward_hook(keep),
                suppress(_ReachedError),
                in_bfloat16(ids.device),
            ):
                self._encoder(input_ids=ids)

    @contextmanager
    def standing_in(self, ids: Tensor, mask: Tensor | None) -> Iterator[None]:
        """Skip the frozen layers for the duration, if every window of the batch is known."""
        keys = _keys(ids, mask)
        if not all(key in self._states for key in keys):
            yield
            return
        known = [self._states[key] for key in keys]
        states = nn.utils.rnn.pad_sequence(known, batch_first=True).to(ids.device).float()
        output = states if self._n_others is None else (states, *[None] * self._n_others)
        for layer in self._frozen:
            layer.forward = lambda *_, **__: output
        try:
            yield
        finally:
            for layer in self._frozen:
                del layer.forward


def _keys(ids: Tensor, mask: Tensor | None) -> list[bytes]:
    lengths = [ids.shape[1]] * len(ids) if mask is None else mask.sum(1).tolist()
    return [row[:length].tobytes() for row, length in zip(ids.cpu().numpy(), lengths, strict=True)]
