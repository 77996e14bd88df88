"""Rewriting a transformer's graph so that windows of any lengths can share a batch.

Every call reads all of the weights, which costs as much as a short sentence does. Packed, the
subwords of a batch lie end to end, and are padded only for attention.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from kintag.runtime.network import OnnxNetwork
from kintag.runtime.pieces import Pieced
from kintag.runtime.pipeline import Pipeline

_OUTPUTS = ("scores", "vectors", "keys")
_INPUTS = (
    ("real", TensorProto.INT64, [1, "subwords"]),  # where each lies in the flattened batch
    ("sources", TensorProto.INT64, ["windows", "length"]),  # the subword at each place
    ("attends", TensorProto.BOOL, ["windows", 1, "length", "length"]),
)


def pack(path: Path, pipeline: Pipeline, probes: Pieced) -> bool:
    """Replace a graph with its packed form, if it has one that gives the same bits on `probes`."""
    model, trial = onnx.load(path, load_external_data=False), path.with_suffix(".trial")

    def outputs(graph: Path, windows: Pieced) -> list[np.ndarray]:
        return replace(pipeline, network=OnnxNetwork(graph, threads=1)).encode(windows, _OUTPUTS)

    try:
        _rewrite(model.graph)
        onnx.save(model, trial, format="protobuf")
        framing = probes.framing.model_copy(update={"is_packed": True})
        packed = outputs(trial, replace(probes, framing=framing))
        holds = all(map(np.array_equal, packed, outputs(path, probes)))
    except Exception:  # a graph of another build; ONNX Runtime's errors share no other base
        holds = False
    if holds:
        trial.replace(path)
    trial.unlink(missing_ok=True)
    return holds


def _rewrite(graph: onnx.GraphProto) -> None:
    nodes = [onnx.NodeProto.FromString(node.SerializeToString()) for node in graph.node]
    maker = {name: node for node in nodes for name in node.output}
    before: dict[str, list[onnx.NodeProto]] = {}  # by the output of the node that they precede

    def gathered(name: str, rows: str, result: str) -> list[onnx.NodeProto]:
        return [
            helper.make_node("Flatten", [name], [f"{result}/rows"], axis=2),
            helper.make_node("Gather", [f"{result}/rows", rows], [result], axis=0),
        ]

    def reroute(name: str, rows: str, readers: list[onnx.NodeProto]) -> None:
        """Make these readers of a value get its real subwords, or its padded windows."""
        result = f"{name}/{rows}"
        before.setdefault(readers[0].output[0], []).extend(gathered(name, rows, result))
        for node in readers:
            node.input[:] = [result if own == name else own for own in node.input]

    def readers(name: str, start: int = 0) -> list[onnx.NodeProto]:
        return [node for node in nodes[start:] if name in node.input]

    attentions = [i for i, node in enumerate(nodes) if node.op_type == "Attention"]
    lower = nodes[: attentions[-1]]
    norms = [node.output[0] for node in lower if node.op_type == "LayerNormalization"]
    reroute(norms[0], "real", readers(norms[0]))
    top_input = norms[-1]
    for lookup in readers("shapes"):  # a fine-tuned model adds these to one layer's input
        for addition in (node for node in readers(lookup.output[0]) if node.op_type == "Add"):
            reroute(lookup.output[0], "real", [addition])
            top_input = addition.output[0] if top_input in addition.input else top_input
    for i in attentions:
        for name in nodes[i].input[:3]:
            split = maker[maker[name].input[0]]  # the Reshape into heads
            reroute(split.input[0], "sources", [split])
        nodes[i].input[3:4] = ["attends"]
        (transposed,) = readers(nodes[i].output[0])
        (merged,) = readers(transposed.output[0])
        if i != attentions[-1]:
            reroute(merged.output[0], "real", readers(merged.output[0]))
    # The top layer ends padded, since the wanted rows are picked by their places in the batch.
    reroute(top_input, "sources", readers(top_input, attentions[-1]))

    graph.input.extend(helper.make_tensor_value_info(*own) for own in _INPUTS)
    del graph.node[:], graph.value_info[:]
    graph.node.extend(own for node in nodes for own in (*before.get(node.output[0], ()), node))
