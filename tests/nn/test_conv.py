import numpy as np
import onnx
import pytest
import torch

from kintag.nn.conv import ConvShape, ConvTagger
from kintag.nn.network import TorchNetwork
from kintag.runtime.latticer import Latticer
from kintag.runtime.network import OnnxNetwork
from kintag.text.hashing import Hasher
from kintag.text.splitter import Splitter
from kintag.training import quantize as quantizing
from kintag.training.export import save_graph, to_onnx

TEXTS = ["主变压器油位低", "变压器油温很高", "门", "油位" * 30 + "主变压器"]


def test_the_graph_gives_the_same_scores_however_it_is_run(tmp_path, monkeypatch):
    torch.manual_seed(0)
    tagger = ConvTagger(ConvShape(unit="character", n_tags=5, n_layers=2, width=64))
    for table in tagger.tables.parameters():
        torch.nn.init.normal_(table)
    reader = Latticer(hasher=Hasher(b"key", "character", {}), window=24, dilations=(1, 2))
    windows = reader([(text, Splitter("character").split(text)) for text in TEXTS])
    rows = np.arange(len(windows.windows))
    together, apart = [windows.batch(rows)[0]], [windows.batch(row)[0] for row in rows[:, None]]

    def network(graph, name):
        save_graph(graph, tmp_path / f"{name}.onnx")
        return OnnxNetwork(tmp_path / f"{name}.onnx", threads=1)

    def run(network, batches, outputs=tagger.outputs):
        return np.concatenate([np.hstack(own) for own in network.run(batches, outputs)])

    graph = to_onnx(tagger, None)
    exact = run(TorchNetwork(tagger), together)
    assert run(network(graph, "float"), together) == pytest.approx(exact, abs=1e-4)

    ranges = quantizing.measure_ranges(graph, together, tmp_path)
    rounded = network(quantizing.quantize(graph, ranges), "int8")
    kinds = [node.op_type for node in onnx.load(tmp_path / "int8.onnx").graph.node]
    assert (kinds.count("MatMulIntegerToFloat"), kinds.count("If")) == (3, 1)
    expected = run(rounded, together)
    assert 0 < np.abs(expected - exact).max() < 0.2
    assert (run(rounded, apart) == expected).all()
    assert (run(rounded, apart, ["scores"]) == expected[:, :5]).all()

    monkeypatch.setattr(quantizing, "_MOVES", ())
    assert (run(network(quantizing.quantize(graph, ranges), "late"), together) == expected).all()
