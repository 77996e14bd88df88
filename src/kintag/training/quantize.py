"""Rewriting a graph's matrix products in int8.

A scale for the whole batch would make a sentence's tags depend on its neighbours in the batch. So
each token has its own; or, in a narrow model where finding those costs more than int8 saves, each
activation has a fixed one.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from kintag.arrays import Array
from kintag.runtime.network import OnnxNetwork
from kintag.training.pruning import needed

# AVX2 adds pairs of byte products in 16 bits, which full 8-bit weights can overflow.
_WEIGHT_LIMIT = 63
_NARROWEST = 65  # columns; tag scores and keys stay in float
_SMALLEST = 10_000  # weights; with fixed scales, a narrower matrix of this size is rounded too
_MICROSOFT = "com.microsoft"
_MOVES = ("Gather", "Reshape", "Unsqueeze")


Ranges = Mapping[str, tuple[float, float]]  # the lowest and highest value of each activation


def measure_ranges(
    model: onnx.ModelProto, batches: Sequence[Mapping[str, Array]], scratch: Path
) -> Ranges:
    """What the activations that will be rounded reach on these batches."""
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    read = {node.input[0] for node in model.graph.node if _weight(node, tensors, is_fixed=True)}
    # Embeddings set side by side differ too much in size to share a scale.
    names = sorted(read - {node.output[0] for node in model.graph.node if node.op_type == "Concat"})
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    onnx.save(probe, path := scratch / "probe.onnx")
    results = OnnxNetwork(path, threads=1).run(batches, names)
    extremes = np.array([[(value.min(), value.max()) for value in values] for values in results])
    path.unlink()
    lowest, highest = extremes.min((0, 2), initial=0), extremes.max((0, 2), initial=1e-6)
    return dict(zip(names, zip(lowest.tolist(), highest.tolist(), strict=True), strict=True))


def _weight(
    node: onnx.NodeProto, tensors: Mapping[str, TensorProto], *, is_fixed: bool
) -> TensorProto | None:
    """The node's matrix, if it is a product that is worth rounding."""
    weight = tensors.get(node.input[1]) if node.op_type == "MatMul" else None
    if weight is None or len(weight.dims) != 2:
        return None
    n_rows, n_columns = weight.dims
    is_large = n_columns >= _NARROWEST or (is_fixed and n_rows * n_columns >= _SMALLEST)
    return weight if is_large else None


def quantize(model: onnx.ModelProto, ranges: Ranges | None = None) -> onnx.ModelProto:
    """With `ranges` the activations' scales are fixed; without, each token has its own."""
    result = onnx.ModelProto()
    result.CopyFrom(model)
    rewriter = _Rewriter(result.graph, ranges)
    for node in model.graph.node:
        rewriter.visit(node)
    rewriter.finish()
    if all(opset.domain != _MICROSOFT for opset in result.opset_import):
        result.opset_import.append(helper.make_opsetid(_MICROSOFT, 1))
    return result


class _Rewriter:
    def __init__(self, graph: onnx.GraphProto, ranges: Ranges | None) -> None:
        self._ranges = ranges
        self._n_readers = Counter(name for node in graph.node for name in node.input)
        self._unbiased: dict[str, onnx.NodeProto] = {}  # products with fixed scales, by output
        self._makers = {name: node for node in graph.node for name in node.output}
        self._graph = graph
        self._tensors = {tensor.name: tensor for tensor in graph.initializer}
        self._nodes: list[onnx.NodeProto] = []
        self._done: set[str] = set()
        self._constant("int8/last_axis", np.array([-1]))
        self._constant("int8/step", np.array(1 / 127, dtype=np.float32))
        self._constant("int8/tiny", np.array(1e-12, dtype=np.float32))
        self._constant("int8/one", np.array(1, dtype=np.float32))
        self._constant("int8/zero", np.array(128, dtype=np.uint8))

    def visit(self, node: onnx.NodeProto) -> None:
        if node.op_type == "Gelu":  # the tanh form's error is far below that of the rounding
            self._add("FastGelu", [node.input[0]], node.output[0], domain=_MICROSOFT)
            return
        if node.op_type == "Add" and self._took_bias(node):
            return
        weight = _weight(node, self._tensors, is_fixed=self._ranges is not None)
        if weight is None or (self._ranges is not None and node.input[0] not in self._ranges):
            self._nodes.append(node)
            return
        if self._ranges is not None:
            self._fixed_product(node, self._columns(weight), *self._ranges[node.input[0]])
            return
        rows, out = self._rows(node.input[0]), node.output[0]
        columns = self._columns(weight)
        inputs = [f"{rows}/q", f"{columns}/q", "int8/one", f"{columns}/scale", "int8/zero"]
        self._add("MatMulIntegerToFloat", inputs, f"{out}/unscaled", domain=_MICROSOFT)
        self._add("Mul", [f"{out}/unscaled", f"{rows}/scale"], out)

    def finish(self) -> None:
        nodes = needed(self._nodes, (output.name for output in self._graph.output))
        used = {name for node in nodes for name in node.input}
        del self._graph.node[:]
        self._graph.node.extend(nodes)
        for i in reversed(range(len(self._graph.initializer))):
            if self._graph.initializer[i].name not in used:
                del self._graph.initializer[i]

    def _fixed_product(self, node: onnx.NodeProto, columns: str, low: float, high: float) -> None:
        x, step = node.input[0], (high - low) / 255
        if x not in self._done:
            self._done.add(x)
            self._constant(f"{x}/scale", np.array(step, dtype=np.float32))
            self._constant(f"{x}/zero", np.array(round(-low / step), dtype=np.uint8))
            self._round(x, [f"{x}/scale", f"{x}/zero"], f"{x}/q")
        inputs = [f"{x}/q", f"{columns}/q", f"{x}/scale", f"{columns}/scale", f"{x}/zero"]
        self._add("MatMulIntegerToFloat", inputs, node.output[0], domain=_MICROSOFT)
        self._unbiased[node.output[0]] = self._nodes[-1]

    def _round(self, x: str, step_and_zero: list[str], output: str) -> None:
        """Round values before they are gathered or reshaped: bytes are quicker to move."""
        maker = self._makers.get(x)
        if maker is None or maker.op_type not in _MOVES or maker.input[0] in self._tensors:
            self._add("QuantizeLinear", [x, *step_and_zero], output)
            return
        self._round(maker.input[0], step_and_zero, source := f"{output}/source")
        self._add(maker.op_type, [source, *maker.input[1:]], output)
        self._nodes[-1].attribute.extend(maker.attribute)

    def _took_bias(self, addition: onnx.NodeProto) -> bool:
        """Let a product with fixed scales add its own bias, which saves a pass."""
        x, bias = addition.input
        is_bias = bias in self._tensors and len(self._tensors[bias].dims) == 1
        if not (is_bias and x in self._unbiased and self._n_readers[x] == 1):
            return False
        self._unbiased[x].input.extend(["", bias])
        self._unbiased[x].output[0] = addition.output[0]
        return True

    def _rows(self, x: str) -> str:
        """Quantize each token's row by its own largest magnitude, once for all that read it."""
        if x not in self._done:
            self._done.add(x)
            self._add("ReduceMax", [x, "int8/last_axis"], f"{x}/max")
            self._add("ReduceMin", [x, "int8/last_axis"], f"{x}/min")
            self._add("Neg", [f"{x}/min"], f"{x}/depth")
            self._add("Max", [f"{x}/max", f"{x}/depth", "int8/tiny"], f"{x}/peak")
            self._add("Mul", [f"{x}/peak", "int8/step"], f"{x}/scale")
            # QuantizeLinear divides and rounds in one pass, given a matrix and a scale a row.
            self._add("Flatten", [x], f"{x}/matrix", axis=-1)
            self._add("Reshape", [f"{x}/scale", "int8/last_axis"], f"{x}/scales")
            self._add("Shape", [f"{x}/scales"], f"{x}/n_rows")
            self._add("Expand", ["int8/zero", f"{x}/n_rows"], f"{x}/zeros")
            operands = [f"{x}/matrix", f"{x}/scales", f"{x}/zeros"]
            self._add("QuantizeLinear", operands, f"{x}/bytes", axis=0)
            self._add("Shape", [x], f"{x}/shape")
            self._add("Reshape", [f"{x}/bytes", f"{x}/shape"], f"{x}/q")
        return x

    def _columns(self, weight: TensorProto) -> str:
        name: str = weight.name
        if name not in self._done:
            self._done.add(name)
            values = numpy_helper.to_array(weight)
            scale = np.maximum(np.abs(values).max(axis=0), 1e-12) / _WEIGHT_LIMIT
            self._constant(f"{name}/q", np.round(values / scale).astype(np.int8))
            self._constant(f"{name}/scale", scale.astype(np.float32))
        return name

    def _add(self, op: str, inputs: list[str], output: str, **attributes: Any) -> None:
        self._nodes.append(helper.make_node(op, inputs, [output], **attributes))

    def _constant(self, name: str, value: Array) -> None:
        self._graph.initializer.append(numpy_helper.from_array(value, name))
