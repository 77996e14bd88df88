"""A model's network in OpenVINO beside ONNX Runtime: the same batches, one thread, CPU time.

python benchmarks/openvino_trial.py DATA NAME MODEL [--sentences N]     after pip install openvino
"""

import argparse
import random
import statistics
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import corpora
import numpy as np

import kintag
from kintag.nn.saved import load_tagger
from kintag.runtime.folder import WEIGHTS
from kintag.runtime.network import OnnxNetwork
from kintag.training.export import save_graph, to_onnx
from kintag.training.packing import _rewrite as rewrite_as_packed

# Importing openvino reports to Google Analytics, unless this package can't be imported.
sys.modules["openvino_telemetry"] = None
import openvino  # noqa: E402

N_ROUNDS, N_ALONE = 3, 20
BASELINE = "ONNX Runtime, kintag's graph"


class OpenVinoNetwork:
    def __init__(self, path: Path, precision: str, *, has_int8_weights: bool = False) -> None:
        options = {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
        options["INFERENCE_PRECISION_HINT"] = precision
        core = openvino.Core()
        model = core.read_model(path)
        if has_int8_weights:  # it then rounds each token's activations as it goes
            compress(model)
            options["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = 32
        self._request = core.compile_model(model, "CPU", options).create_infer_request()

    def run(self, batches: Sequence[Mapping], outputs: Sequence[str]) -> Iterator[list[np.ndarray]]:
        for inputs in batches:
            results = self._request.infer(dict(inputs))
            yield [results[name] for name in outputs]


def compress(model: openvino.Model) -> None:
    """Store each matrix as bytes with a scale a column, in the pattern that NNCF writes."""
    ops = openvino.opset13
    for node in model.get_ordered_ops():
        if node.get_type_name() != "MatMul":
            continue
        weight = node.input_value(1).get_node()
        if weight.get_type_name() != "Constant" or len(weight.shape) != 2:
            continue
        rows = weight.data if node.get_attributes()["transpose_b"] else weight.data.T
        scale = np.abs(rows).max(axis=1, keepdims=True).clip(1e-12) / 127
        stored = ops.constant(np.ascontiguousarray(np.round(rows / scale) + 128, dtype=np.uint8))
        zero = ops.constant(np.full(scale.shape, 128, dtype=np.uint8))
        restored = ops.multiply(
            ops.subtract(ops.convert(stored, "f32"), ops.convert(zero, "f32")), scale
        )
        product = ops.matmul(node.input_value(0), restored, False, True)
        node.output(0).replace(product.output(0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("name", choices=corpora.NAMES)
    parser.add_argument("model", type=Path)
    parser.add_argument("--sentences", type=int, default=200)
    args = parser.parse_args()
    build = kintag.load(args.model, threads=1).edition().build
    folder, framing = build.folder.build_path(build.manifest.build), build.manifest.framing
    own = folder / build.manifest.graphs["encoder"]
    with TemporaryDirectory() as scratch:
        gold = kintag.read(corpora.splits(args.name, args.data, Path(scratch))[2])
        graph = to_onnx(load_tagger(folder / WEIGHTS), framing)
        if framing is not None and framing.is_packed:
            rewrite_as_packed(graph.graph)
        save_graph(graph, full := Path(scratch, "float.onnx"))
        makers = {
            BASELINE: partial(OnnxNetwork, own, threads=1),
            "ONNX Runtime, float": partial(OnnxNetwork, full, threads=1),
            "OpenVINO, kintag's graph": partial(OpenVinoNetwork, own, "f32"),
            "OpenVINO, kintag's graph, bf16": partial(OpenVinoNetwork, own, "bf16"),
            "OpenVINO, float": partial(OpenVinoNetwork, full, "f32"),
            "OpenVINO, bf16": partial(OpenVinoNetwork, full, "bf16"),
            "OpenVINO, its dynamic int8": partial(
                OpenVinoNetwork, full, "f32", has_int8_weights=True
            ),
        }
        sample = random.Random(0).sample(gold, min(args.sentences, len(gold)))
        pipelines = {name: replace(build.pipeline, network=make()) for name, make in makers.items()}
        compare(pipelines, build.pipeline.prepare(sample).windows)


def compare(pipelines: dict, windows) -> None:
    batches = [windows.batch(rows)[0] for rows in windows.equal_batches()]
    for name, pipeline in list(pipelines.items()):
        # OpenVINO 2026.5 turns a QuantizeLinear whose scales are computed into an empty tensor.
        if not len(next(pipeline.network.run(batches[:1], ["scores"]))[0]):
            print(f"{name}: gives no scores")
            del pipelines[name]
    scores = {name: own.encode(windows, ["scores"])[1] for name, own in pipelines.items()}
    seconds = {name: [] for name in pipelines}
    for _ in range(N_ROUNDS):
        for name, pipeline in pipelines.items():
            started = time.process_time()
            list(pipeline.network.run(batches, ["scores"]))
            seconds[name].append(time.process_time() - started)
    for name, pipeline in pipelines.items():
        times = list(zip(seconds[BASELINE], seconds[name], strict=True))
        agreement = np.mean(scores[name].argmax(1) == scores[BASELINE].argmax(1))
        alone = (pipeline.encode(windows.only(np.array([i])), ["scores"]) for i in range(N_ALONE))
        gaps = [np.abs(own - scores[name][tokens]).max() for tokens, own in alone]
        print(
            f"{name:32}{len(scores[name]) / statistics.median(seconds[name]):10,.0f} tokens/s"
            f"{statistics.median(a / b for a, b in times):6.2f}x; {agreement:.2%} of tags agree; "
            f"{np.count_nonzero(gaps)} of {N_ALONE} windows differ alone, by up to {max(gaps):.1g}"
        )


if __name__ == "__main__":
    main()
