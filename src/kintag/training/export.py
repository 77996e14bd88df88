"""A tagger as an ONNX graph."""

import logging
import warnings
from pathlib import Path

import onnx
import torch
from onnx.external_data_helper import convert_model_to_external_data

from kintag.errors import ModelError
from kintag.nn.network import OUTPUTS
from kintag.nn.transformer import TransformerTagger
from kintag.runtime.manifest import Framing

OPSET = 20
_KNOWN_TO_EXPORT = {"bert", "distilbert", "electra", "roberta", "xlm-roberta"}
_INPUTS = ("ids", "shapes", "owners", "firsts")


def to_onnx(tagger: TransformerTagger, framing: Framing) -> onnx.ModelProto:
    """The float graph for unpadded batches of any shape."""
    grid = torch.full((3, 7), framing.unknown)
    example = (grid, torch.ones_like(grid), torch.arange(21).view(3, 7), torch.arange(5))
    free = torch.export.Dim.DYNAMIC
    shapes = [{0: free, 1: free}] * 3 + [{0: free}]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                tagger.eval(),
                example,
                input_names=_INPUTS,
                output_names=OUTPUTS,
                dynamic_shapes=shapes,
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        kind = tagger.body.encoder.config.model_type
        raise ModelError(
            f"PyTorch can't export {kind} models to ONNX. Try another encoder."
        ) from error
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    graph = model.graph
    # The exporter records stack traces, with the paths of this machine.
    for part in (model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
    for value in graph.value_info:
        value.ClearField("metadata_props")
    return model


def check_exportable(tagger: TransformerTagger, framing: Framing) -> None:
    """Find out before training, not after, whether an unfamiliar architecture can be exported."""
    if tagger.body.encoder.config.model_type not in _KNOWN_TO_EXPORT:
        to_onnx(tagger, framing)


def save_graph(model: onnx.ModelProto, path: Path) -> None:
    """Weights go in a file of their own, which ONNX Runtime maps instead of copying."""
    weights = path.with_suffix(".data")
    weights.unlink(missing_ok=True)
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    convert_model_to_external_data(copy, location=weights.name)
    onnx.save(copy, path)
