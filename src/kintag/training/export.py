"""A tagger, or a graph head, as an ONNX graph."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import torch
from onnx.external_data_helper import convert_model_to_external_data

from kintag.errors import ModelError
from kintag.memory.encoded import KEY_HALF
from kintag.nn.conv import ConvTagger
from kintag.nn.graph import GraphHead
from kintag.nn.lattice import LatticeTagger
from kintag.nn.network import Tagger, TorchNetwork
from kintag.nn.transformer import TransformerTagger
from kintag.runtime.manifest import Framing
from kintag.runtime.network import OnnxNetwork
from kintag.settings import LATTICE
from kintag.training.pruning import defer_all_but_scores

# Opset 23 has fused attention, but its other fusions miscompile some architectures.
_PROVEN = {"bert", "distilbert", "electra", "roberta", "xlm-roberta"}
_FUSED_OPSET, _PLAIN_OPSET = 23, 20
_Axes = Mapping[str, Sequence[int]]
_FREE_AXES: _Axes = {"kinds": (0, 1, 2), "spans": (1, 2)}  # otherwise the first two
_CONV_AXES: _Axes = {"forms": (0,), "grams": (0,), "around": (1,)}
_INPUTS = ("ids", "shapes", "owners", "firsts")


def to_onnx(tagger: Tagger, framing: Framing | None) -> onnx.ModelProto:
    """The float graph for batches of any shape. A transformer's windows must be unpadded."""
    example = _example(tagger, framing)
    free = _CONV_AXES if isinstance(tagger, ConvTagger) else _FREE_AXES
    axes = {name: free.get(name, (0, 1)[: own.dim()]) for name, own in example.items()}
    opset = _FUSED_OPSET if _kind(tagger) in _PROVEN else _PLAIN_OPSET
    try:
        return _export(tagger, example, axes, tagger.outputs, opset)
    except torch.onnx.OnnxExporterError as error:
        raise _unsupported(tagger) from error


def head_to_onnx(head: GraphHead) -> onnx.ModelProto:
    shape = head.shape
    widths = {"scores": shape.n_tags, "vectors": shape.vector_width, "keys": 2 * KEY_HALF}
    example = {name: torch.zeros(5, width) for name, width in widths.items()}
    example |= {"askers": torch.arange(3), "sentences": torch.zeros(3, 6, dtype=torch.int64)}
    example["distances"] = torch.zeros(3, shape.k)
    example["nodes"] = torch.zeros(3, shape.k, shape.stored_window, shape.width)
    example["tags"] = torch.zeros(3, shape.k, shape.stored_window, dtype=torch.int64)
    axes = {name: (0, 1) if name == "sentences" else (0,) for name in example}
    return _export(head, example, axes, head.outputs, _PLAIN_OPSET)


def _export(
    module: torch.nn.Module,
    example: dict[str, torch.Tensor],
    free_axes: _Axes,
    outputs: Sequence[str],
    opset: int,
) -> onnx.ModelProto:
    shapes = {
        name: dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for name, axes in free_axes.items()
    }
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.eval(),
            kwargs=example,
            input_names=list(example),
            output_names=outputs,
            dynamic_shapes=shapes,
            opset_version=opset,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    graph = model.graph
    # The exporter records stack traces, with the paths of this machine.
    values = (*graph.input, *graph.output, *graph.value_info)
    parts: tuple[Any, ...] = (model, graph, *graph.node, *graph.initializer, *values)
    for part in parts:
        part.ClearField("metadata_props")
    return model


def _example(tagger: Tagger, framing: Framing | None) -> dict[str, torch.Tensor]:
    inputs = {}
    if isinstance(tagger, ConvTagger):
        sizes = {"forms": (6, 2), "grams": (6, tagger.shape.n_grams, 2), "kinds": (6, 7)}
        sizes["around"] = (tagger.shape.n_layers, 6, 3)
        inputs = {name: torch.zeros(size, dtype=torch.int32) for name, size in sizes.items()}
        inputs["kept"] = torch.arange(4)
    if isinstance(tagger, LatticeTagger):
        rows = {"forms": (6, 2), "grams": (6, tagger.shape.n_grams, 2), "kinds": (6, 7)}
        rows |= {"word_forms": (8, 2), "word_kinds": (8, 3)}
        inputs = {name: torch.zeros(3, *shape, dtype=torch.int32) for name, shape in rows.items()}
        others = {"spans": (2, 3, 14), "around": (3, 6, 3), "kept": (4,)}
        inputs |= {name: torch.ones(shape, dtype=torch.int64) for name, shape in others.items()}
    if framing is None:
        return inputs
    ids = torch.full((3, 7), framing.unknown)
    inputs |= {"ids": ids, "shapes": torch.ones_like(ids)}
    if isinstance(tagger, LatticeTagger):
        return inputs | {"firsts": torch.arange(5), "places": torch.zeros_like(ids[:, :6])}
    return inputs | {"owners": torch.arange(21).view(3, 7), "firsts": torch.arange(5)}


def check_exportable(tagger: TransformerTagger, framing: Framing, scratch: Path) -> None:
    """Find out before any long work whether an unfamiliar architecture exports correctly."""
    if _kind(tagger) in _PROVEN:
        return
    ids = np.arange(5, 27).reshape(2, 11)
    inputs = dict(zip(_INPUTS, (ids, ids % 3, ids, np.arange(22)), strict=True))
    with TemporaryDirectory(dir=scratch) as folder:
        save_graph(to_onnx(tagger, framing), path := Path(folder, "trial.onnx"))
        networks = (OnnxNetwork(path, threads=1), TorchNetwork(tagger))
        try:
            ours, theirs = (next(network.run([inputs], ["vectors"]))[0] for network in networks)
        except Exception as error:  # ONNX Runtime's error classes share no other base
            raise _unsupported(tagger) from error
    if not np.allclose(ours, theirs, rtol=1e-2, atol=1e-2):
        raise _unsupported(tagger)


def _kind(tagger: Tagger) -> str:
    return LATTICE if tagger.body is None else str(tagger.body.encoder.config.model_type)


def _unsupported(tagger: Tagger) -> ModelError:
    return ModelError(f"{_kind(tagger)} models don't export to ONNX. Choose another encoder.")


def save_graph(model: onnx.ModelProto, path: Path) -> None:
    """Weights go in a file of their own, which ONNX Runtime maps instead of copying."""
    weights = path.with_suffix(".data")
    weights.unlink(missing_ok=True)
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    if any(own.name == "forms" for own in copy.graph.input):  # beside a transformer, keys are cheap
        defer_all_but_scores(copy.graph)
    convert_model_to_external_data(copy, location=weights.name)
    onnx.save(copy, path)
