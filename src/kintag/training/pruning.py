"""Leaving out the nodes of a graph that an output doesn't need. ONNX Runtime would run them all."""

from collections.abc import Iterable

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from kintag.runtime.network import ALL_OUTPUTS


def needed(nodes: Iterable[onnx.NodeProto], outputs: Iterable[str]) -> list[onnx.NodeProto]:
    """Of nodes in the order of their running, those that the outputs depend on."""
    wanted, kept = set(outputs), []
    for node in reversed(list(nodes)):
        if wanted.intersection(node.output):
            wanted.update(filter(None, node.input))
            kept.append(node)
    return kept[::-1]


def defer_all_but_scores(graph: onnx.GraphProto) -> None:
    """Add an optional input which, if false, leaves the other outputs empty and uncomputed."""
    always = needed(graph.node, ["scores"])
    made = {name for node in always for name in node.output}
    names = [output.name for output in graph.output if output.name not in made]
    rest = [node for node in graph.node if made.isdisjoint(node.output)]
    for node in rest:
        for values in (node.input, node.output):
            values[:] = [f"{name}/full" if name in names else name for name in values]
    nothing = numpy_helper.from_array(np.zeros((0, 0), dtype=np.float32))
    blanks = [helper.make_node("Constant", [], [f"{name}/empty"], value=nothing) for name in names]

    def branch(nodes: list[onnx.NodeProto], kind: str) -> onnx.GraphProto:
        results = [
            helper.make_tensor_value_info(f"{name}/{kind}", TensorProto.FLOAT, [None, None])
            for name in names
        ]
        return helper.make_graph(nodes, kind, [], results)

    branches = {"then_branch": branch(rest, "full"), "else_branch": branch(blanks, "empty")}
    choice = helper.make_node("If", [ALL_OUTPUTS], names, **branches)
    shapes = [value for value in graph.value_info if value.name in made]
    del graph.node[:], graph.value_info[:]
    graph.node.extend([*always, choice])
    graph.value_info.extend(shapes)
    graph.input.append(helper.make_tensor_value_info(ALL_OUTPUTS, TensorProto.BOOL, []))
    graph.initializer.append(numpy_helper.from_array(np.array(True), ALL_OUTPUTS))
