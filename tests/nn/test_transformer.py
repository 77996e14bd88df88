import numpy as np
import pytest
import tiny
import torch
from transformers import AutoModel, AutoModelForTokenClassification

from kintag.nn import precision
from kintag.nn.layers import layer_stack
from kintag.nn.network import TorchNetwork, as_tensors
from kintag.nn.saved import load_tagger, save_tagger
from kintag.nn.transformer import FineTuned, Imported, TransformerTagger
from kintag.runtime.network import OnnxNetwork
from kintag.text.splitter import Splitter
from kintag.training.export import save_graph, to_onnx
from kintag.training.pretrained import load_piecer
from kintag.training.quantize import quantize

KINDS = [
    "bert",
    "distilbert",
    "electra",
    "roberta",
    "xlm-roberta",
    "albert",
    "deberta-v2",
    "mpnet",
    "modernbert",
]
TEXTS = ["Trip at Elm Yard", "We lost Oak Hill", "The relay at Thrandlewick failed", "Ok"]


@pytest.fixture(scope="module")
def pieced(encoder):
    piecer = load_piecer(encoder, tiny.config(), "word", window=64)
    return piecer([(text, Splitter("word").split(text)) for text in TEXTS])


def new_tagger(kind):
    torch.manual_seed(0)
    encoder = AutoModel.from_config(tiny.config(kind))
    body = FineTuned(encoder, n_tags=5, n_frozen=min(len(layer_stack(encoder)), 1))
    torch.nn.init.normal_(body.shapes.weight)
    return TransformerTagger(body).eval()


def run(network, pieced, rows):
    (outputs,) = network.run([pieced.batch(np.array(rows))[0]], ("scores", "vectors", "keys"))
    return np.concatenate(outputs, axis=1)


@pytest.mark.parametrize("kind", KINDS)
def test_saved_weights_and_onnx_match_torch(tmp_path, pieced, kind):
    tagger = new_tagger(kind)
    save_tagger(tagger, tmp_path / "weights")
    graph = to_onnx(load_tagger(tmp_path / "weights"), pieced.framing)
    save_graph(graph, tmp_path / "float.onnx")
    save_graph(quantize(graph), tmp_path / "int8.onnx")
    exact, rounded = (OnnxNetwork(tmp_path / f"{p}.onnx", threads=1) for p in ("float", "int8"))
    for rows in ([0, 1], [2], [3]):
        expected = run(TorchNetwork(tagger), pieced, rows)
        assert run(exact, pieced, rows) == pytest.approx(expected, abs=1e-4)
        assert 0 < np.abs(run(rounded, pieced, rows) - expected).max() < 0.1
    alone = np.concatenate([run(rounded, pieced, [row]) for row in (0, 1)])
    assert (alone == run(rounded, pieced, [0, 1])).all()
    assert b"site-packages" not in (tmp_path / "int8.onnx").read_bytes()


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "albert"])
@pytest.mark.parametrize("has_bfloat16", [False, True])
def test_padding_and_cached_lower_layers_change_nothing(pieced, kind, has_bfloat16, monkeypatch):
    monkeypatch.setattr(precision, "has_bfloat16", lambda _: has_bfloat16)
    tagger = new_tagger(kind)
    network = TorchNetwork(tagger)
    alone = np.concatenate([run(network, pieced, [row]) for row in range(4)])
    assert run(network, pieced, range(4)) == pytest.approx(alone, abs=1e-4)

    cache = tagger.body.start_cache()
    for rows in pieced.equal_batches(100):
        cache.fill(as_tensors(pieced.batch(rows)[0], tagger)["ids"])
    for parameter in layer_stack(tagger.body.encoder)[0].parameters():
        parameter.fill_(torch.nan)  # so only the cache can give the right answer
    assert run(network, pieced, range(4)) == pytest.approx(
        alone, abs=0.05 if has_bfloat16 else 0.01
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("is_imported", [False, True])
def test_rounded_for_a_gpu_it_gives_nearly_the_same(pieced, kind, is_imported, monkeypatch):
    monkeypatch.setattr(precision, "has_bfloat16", lambda _: True)
    tagger = new_tagger(kind)
    if is_imported:
        classifier = AutoModelForTokenClassification.from_config(tiny.config(kind))
        tagger = TransformerTagger(Imported(classifier, offsets=(torch.eye(2) - 1) * 1e4))
    exact = run(TorchNetwork(tagger), pieced, range(4))
    precision.round_for_tagging(tagger.body.encoder, torch.device("cpu"))
    rounded = run(TorchNetwork(tagger), pieced, range(4))
    assert 0 < np.abs(rounded - exact).max() < 0.1
    scores = torch.from_numpy(rounded[:, :2])
    assert (scores.bfloat16().float() != scores).any()


def test_saved_weights_cannot_name_code_to_run(tmp_path):
    tagger = new_tagger("bert")
    config = tagger.body.encoder.config
    saved = config.to_dict() | {"attn_implementation": "some/kernel", "auto_map": {"A": "b.C"}}
    config.to_dict = lambda: dict(saved)
    save_tagger(tagger, tmp_path / "weights")
    loaded = load_tagger(tmp_path / "weights").body.encoder.config
    assert loaded._attn_implementation == "sdpa"
    assert not hasattr(loaded, "auto_map")
