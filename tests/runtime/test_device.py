"""Tagging through PyTorch. `cpu:0` runs the code that a GPU runs, wherever there is none."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tiny
from tiny import DEVICES, found, marked

import kintag
from kintag.runtime.device import padded_batches
from kintag.runtime.manifest import FORMAT_VERSION

TEXTS = [
    "Trip at Elm Yard.",
    "",
    "Crews from Gull Bay checked the surge arrester today.",
    "We replaced the relay. " * 30,
    "Redwater lost its cable overnight.",
]


@pytest.fixture(params=DEVICES)
def device(request):
    return request.param


def assert_alike(documents, expected):
    assert list(map(found, documents)) == list(map(found, expected))
    assert any(map(found, expected))
    scores = [[span.score for d in own for span in d.spans] for own in (documents, expected)]
    assert scores[0] == pytest.approx(scores[1], abs=0.03)


@pytest.mark.parametrize("mode", ["none", "knn", "graph"])
def test_a_device_gives_the_cpus_spans_with_evidence(ner_model, device, mode):
    ours, theirs = (kintag.load(ner_model, memory=mode, device=own) for own in (device, "cpu"))
    documents = list(ours.tag_many(TEXTS, evidence=2))
    assert_alike(documents, list(theirs.tag_many(TEXTS)))
    for span in (span for document in documents for span in document.spans):
        assert span.evidence[0].label == span.label
    assert ours.tag("").spans == []


def test_a_lattice_gives_the_cpus_spans(lattice_model, device):
    texts = [d.text * (1 + i % 4) for i, d in enumerate(tiny.chinese_entities(20))]
    ours, theirs = (kintag.load(lattice_model, device=own) for own in (device, None))
    assert_alike(list(ours.tag_many(texts, evidence=1)), list(theirs.tag_many(texts)))


def test_threads_can_share_a_device(ner_model, device):
    tagger, texts = kintag.load(ner_model, device=device), TEXTS * 8
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(tagger.tag, texts)) == list(map(tagger.tag, texts))


def test_corrections_and_terms_hold_and_the_folder_keeps_the_cpus_encodings(
    ner_model, device, tmp_path
):
    models = [shutil.copytree(ner_model, tmp_path / name) for name in ("shared", "cpu-only")]
    first, second = marked("[Trip|PART] at Elm [Yard|SITE]."), marked("The [line|PART] is clear.")
    tagger = kintag.load(models[0], device=device)
    kintag.load(models[0]).memory.add([first])
    tagger.memory.add([second])
    tagger.terms.add([("overnight", "PART")], force=True)
    assert [found(tagger.tag(d.text)) for d in (first, second)] == [found(first), found(second)]
    assert ("overnight", "PART") in found(tagger.tag(TEXTS[-1]))

    kintag.load(models[1]).memory.add([first, second])
    builds = [kintag.load(model).edition().build for model in models]
    shared, cpu_only = (own.folder.corrections.encodings(own.manifest.build) for own in builds)
    assert shared == cpu_only != {}


def test_an_export_runs_on_a_device(ner, device, tmp_path):
    exported = kintag.export(ner, output=tmp_path / "bare", quiet=True)
    ours = kintag.load(tmp_path / "bare", device=device)
    assert_alike(list(ours.tag_many(TEXTS)), list(exported.tag_many(TEXTS)))


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_released_folder_runs_on_a_device(version, device, tmp_path):
    saved = Path(__file__).with_name("released") / f"format-{version}"
    if (archive := saved.with_suffix(".tar.xz")).exists():
        shutil.unpack_archive(archive, saved := tmp_path, filter="data")
    expected = kintag.read(saved / "answers.jsonl")
    tagger = kintag.load(saved / "model", device=device)
    assert_alike(list(tagger.tag_many([d.text for d in expected], evidence=1)), expected)


def test_damaged_weights_are_refused(ner_model, tmp_path):
    (weights,) = shutil.copytree(ner_model, tmp_path / "model").rglob("weights.safetensors")
    weights.write_bytes(weights.read_bytes()[:-4] + b"oops")
    with pytest.raises(kintag.ModelError, match=r"weights\.safetensors is missing or has changed"):
        kintag.load(tmp_path / "model", device="cpu:0")


@pytest.mark.parametrize("name", ["cuda:99", "gpu", ""])
def test_an_absent_device_is_refused(ner_model, name):
    with pytest.raises(kintag.KintagError, match=f'The device "{name}" is not available'):
        kintag.load(ner_model, device=name)


def test_a_device_names_the_extra_that_it_needs(ner_model):
    script = "import sys; sys.modules['torch'] = None; from kintag.cli.app import main; main()"
    command = [sys.executable, "-c", script, "tag", ner_model, "--text=a", "--device=cuda"]
    assert 'install ".[train]"' in subprocess.run(command, capture_output=True, text=True).stderr


def test_padded_batches_hold_every_window_and_keep_to_their_size():
    lengths = np.append(np.random.default_rng(0).integers(1, 60, 300), 999)
    batches = list(padded_batches(SimpleNamespace(lengths=lengths), 500))
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    padded = [len(rows) * lengths[rows].max() for rows in batches]
    assert padded[0] == 999
    assert max(padded[1:]) <= 500
    assert all(
        size - lengths[rows].sum() <= 125 for size, rows in zip(padded, batches, strict=True)
    )
    assert len(batches) < 1.25 * lengths.sum() / 500
