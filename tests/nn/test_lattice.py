from dataclasses import replace

import numpy as np
import pytest
import torch

from kintag.formats.wordlist import Entry
from kintag.nn.dropout import Dropout
from kintag.nn.lattice import Architecture, LatticeTagger
from kintag.nn.network import TorchNetwork, as_tensors
from kintag.nn.saved import load_tagger, save_tagger
from kintag.runtime.latticer import Latticer
from kintag.runtime.network import OnnxNetwork
from kintag.text.hashing import Hasher
from kintag.text.lexicon import LISTED
from kintag.text.splitter import Splitter
from kintag.training.export import save_graph, to_onnx
from kintag.training.lexicons import WordList, hashed
from kintag.training.quantize import measure_ranges, quantize

TEXTS = ["主变压器油位低", "变压器油温很高", "门", "油位" * 30 + "主变压器"]
ENTRIES = [
    *(Entry(term, "n", 5) for term in ("主变", "变压", "变压器", "主变压器", "变压器油", "油位")),
    Entry("变压器", "x", 5),
    Entry("油位", "y", 90),
]


def lattices(entries=ENTRIES):
    hasher, splitter = Hasher(b"key", "character", {}), Splitter("character")
    lexicon = hashed(WordList.of(entries), LISTED, hasher, splitter, shortest=1)
    reader = Latticer(hasher=hasher, window=24, lexicons=[lexicon])
    return reader([(text, splitter.split(text)) for text in TEXTS])


def new_tagger(n_layers):
    torch.manual_seed(0)
    tagger = LatticeTagger(Architecture(unit="character", n_tags=5, n_layers=n_layers))
    for table in tagger.tables.parameters():
        torch.nn.init.normal_(table)
    return tagger.eval()


def run(network, windows, rows):
    (outputs,) = network.run([windows.batch(np.array(rows))[0]], ("scores", "vectors", "keys"))
    return np.concatenate(outputs, axis=1)


@pytest.mark.parametrize("n_layers", [1, 2])
def test_padding_and_the_order_of_words_change_nothing(n_layers):
    network, windows = TorchNetwork(new_tagger(n_layers)), lattices()
    rows = range(len(windows.windows))
    alone = np.concatenate([run(network, windows, [row]) for row in rows])
    assert run(network, windows, rows) == pytest.approx(alone, abs=1e-4)
    assert (run(network, lattices(ENTRIES[::-1]), rows) == run(network, windows, rows)).all()

    words = windows.words
    reordered = replace(windows, words=words[np.lexsort((-words.lengths, words.heads))])
    assert run(network, reordered, rows) == pytest.approx(alone, abs=1e-4)
    assert np.abs(run(network, lattices(ENTRIES[1:]), rows) - alone).max() > 0.01


def test_saved_weights_and_onnx_match_torch_at_depth(tmp_path):
    tagger, windows = new_tagger(2), lattices()
    save_tagger(tagger, tmp_path / "weights")
    graph = to_onnx(load_tagger(tmp_path / "weights"), None)
    ranges = measure_ranges(graph, [windows.batch(np.arange(6))[0]], tmp_path)
    save_graph(graph, tmp_path / "float.onnx")
    save_graph(quantize(graph, ranges), tmp_path / "int8.onnx")
    network, rounded = (OnnxNetwork(tmp_path / f"{p}.onnx", threads=1) for p in ("float", "int8"))
    for rows in ([0, 1], [2], [3, 4, 5]):
        expected = run(TorchNetwork(tagger), windows, rows)
        assert run(network, windows, rows) == pytest.approx(expected, abs=1e-4)
        assert 0 < np.abs(run(rounded, windows, rows) - expected).max() < 0.2


def test_training_and_tagging_sum_the_same_rows():
    tagger = new_tagger(1)
    inputs = as_tensors(lattices().batch(np.arange(4))[0], tagger)
    with torch.no_grad():
        expected = tagger(**inputs)
    torch.testing.assert_close(tagger(**inputs), expected, rtol=0, atol=1e-4)


def test_the_tables_stay_under_two_million_parameters():
    assert sum(table.numel() for table in new_tagger(1).tables.parameters()) < 2_000_000


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.3)(torch.ones(301, 333))
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.01)
