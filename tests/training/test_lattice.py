"""The lattice from files to answers: each task, each unit, and over a transformer."""

import json
import random
import shutil
import subprocess
import sys
from functools import reduce

import numpy as np
import pytest
import tiny
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny import found

import kintag
from kintag.nn.lattice import Architecture, LatticeTagger
from kintag.render.progress import Reporter
from kintag.runtime.latticer import Latticer
from kintag.settings import Settings
from kintag.text.hashing import FORM, Hasher, chain
from kintag.text.lexicon import NO_WORDS
from kintag.text.splitter import Splitter
from kintag.text.tables import long_gram_places, two_rows
from kintag.text.tagset import TagSet
from kintag.training import building, pretraining
from kintag.training.data import Data
from kintag.training.lattice import lattice_groups
from kintag.training.loop import Group, Trainer
from kintag.training.noise import Noise, Strength
from kintag.training.pretrained import load_embeddings
from kintag.training.recipe import Job
from kintag.training.vectors import start_tables

GOLD = list(tiny.chinese_entities(560))[500:]


@pytest.fixture(scope="module")
def tagger(lattice_model):
    return kintag.load(lattice_model)


def test_chinese_is_learned_with_no_download(lattice_model, tagger):
    assert (
        json.loads((lattice_model / "kintag.json").read_text())["settings"]["encoder"] == "lattice"
    )
    assert [found(tagger.tag(d.text)) for d in GOLD] == [found(d) for d in GOLD]


def test_the_tables_are_the_same_size_whatever_the_text(lattice_model):
    saved = building.load_tagger(next(lattice_model.glob("builds/*/weights.safetensors")))
    blank = LatticeTagger(Architecture(unit="word", n_tags=1))
    assert [t.shape for t in saved.tables.parameters()] == [
        t.shape for t in blank.tables.parameters()
    ]


@pytest.mark.parametrize("mode", ["none", "knn", "graph"])
def test_answers_and_evidence_do_not_depend_on_the_batch(lattice_model, mode):
    texts = [d.text * (1 + i % 3) for i, d in enumerate(GOLD)] + ["", "甲"]
    one, two = (kintag.load(lattice_model, memory=mode, threads=n) for n in (1, 2))
    alone = [one.tag(text, evidence=2) for text in texts]
    assert list(two.tag_many(texts[::-1], evidence=2)) == alone[::-1]
    assert all(span.evidence[0].label == span.label for span in alone[0].spans)


def test_a_sentence_of_any_length_is_tagged_whole(tagger):
    document = tagger.tag("和".join(d.text[: d.spans[1].end] for d in GOLD * 10))
    expected = [pair for d in GOLD * 10 for pair in found(d)]
    assert len(set(enumerate(found(document))) & set(enumerate(expected))) > 0.9 * len(expected)


@given(st.text(max_size=60))
def test_any_string_gives_spans_that_are_slices_of_it(tagger, text):
    assert all(s.text == text[s.start : s.end] != "" for s in tagger.tag(text).spans)


def test_the_demo_runs_offline(cli, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", "/nonexistent")
    result = cli("demo")
    assert result.returncode == 0, result.stderr
    assert "[渗油 FAULT]" in result.stdout
    assert "model-written and model-labelled" in result.stdout


def test_chinese_words_and_their_tags_are_learned_in_either_script(trained):
    sentences = list(tiny.chinese_sentences(150))
    content = "\n".join("".join(f"{word}\t{tag}\n" for word, tag in s) for s in sentences)
    tagger = kintag.load(
        trained(content, encoder=None, task="pos", positions="flat", memory="none")
    )
    expected = [
        ("柳河", "PROPN"),
        ("23", "NUM"),
        ("斷路器", "NOUN"),
        ("已", "ADV"),
        ("跳閘", "VERB"),
    ]
    assert found(tagger.tag("柳河23斷路器已跳閘。"))[:5] == expected


@pytest.mark.slow
def test_segmentation_is_learned_over_a_transformer(trained, write):
    rng = random.Random(0)
    lines = [[word for word, _ in rng.sample(s, 6)] for s in tiny.chinese_sentences(200)]
    content = "".join(" ".join(words) + "\n" for words in lines)
    options = {"lexicon": write("断路器\n"), "general_lexicon": False, "trained_layers": 1}
    model = trained(content, window=16, precision="int8", **options)
    assert list(model.glob("builds/*/tokenizer.json"))
    words = ["白沙镇", "23", "断路器", "突然", "坏"] * 9
    assert [span.text for span in kintag.load(model).tag("".join(words)).spans] == words


@pytest.mark.slow
def test_an_english_run_resumes_exactly_and_keeps_the_folders_terms(
    lattice_model, entity_file, tmp_path, write, monkeypatch
):
    model = shutil.copytree(lattice_model, tmp_path / "model")
    kintag.load(model).terms.add([("Zed Quay", "SITE")])
    vectors = write("relay 1 0 0\nElm 0 1 0\ncable 1 1 0\n", "words.vec")
    options = {"encoder": "lattice", "epochs": 12, "threads": 1, "vectors": vectors}
    options["memory"] = "none"
    flags = [f"--{name}={value}" for name, value in options.items()]
    command = [sys.executable, "-m", "kintag", "train", entity_file, "-o", model, *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Epoch 3/"))
        process.kill()
    tagger = kintag.train(entity_file, output=model, resume=True, **options)
    assert tagger.terms.list() == [("Zed Quay", "SITE")]
    assert found(tagger.tag("The relay at Oak Hill failed.")) == [
        ("relay", "PART"),
        ("Oak Hill", "SITE"),
    ]

    class FinishedError(Exception):
        pass

    def keep(_, straight, *__):
        raise FinishedError(straight.state_dict())

    monkeypatch.setattr(building.Builder, "publish", keep)
    with pytest.raises(FinishedError) as straight:
        kintag.train(entity_file, output=tmp_path / "straight", **options)
    resumed = building.load_tagger(next(model.glob("builds/*/weights.safetensors")))
    torch.testing.assert_close(resumed.state_dict(), straight.value.args[0], rtol=0, atol=0)


@pytest.mark.parametrize("option", ["lexicon", "text", "vectors"])
@pytest.mark.parametrize("content", [None, "\n"])
def test_a_missing_or_empty_file_is_named(entity_file, tmp_path, option, content):
    file = tmp_path / "mine.txt"
    if content:
        file.write_text(content)
    with pytest.raises(kintag.InputError, match=r"mine\.txt"):
        kintag.train(entity_file, output=tmp_path / "m", encoder="lattice", **{option: file})
    assert not (tmp_path / "m").exists()


def test_a_lexicon_of_nothing_but_long_lines_is_refused(entity_file, tmp_path, write):
    with pytest.raises(kintag.InputError, match=r"data\.txt: Every line is longer than 32 words"):
        kintag.train(entity_file, output=tmp_path / "m", lexicon=write("very " * 40))


def start(unit):
    torch.manual_seed(0)
    job = Job(
        data=Data(task="ner", unit=unit, labels=["X"], train=[], dev=[]),
        tagset=TagSet(["X"], "ner", unit),
        splitter=Splitter(unit),
        device=torch.device("cpu"),
        space=None,
        is_resumed=False,
        encoding="utf-8",
        reporter=Reporter(quiet=True),
    )
    reader = Latticer(hasher=Hasher(b"key", unit, {}), window=32)
    return job, reader, LatticeTagger(Architecture(unit=unit, n_tags=5))


def similarities(network, reader, words):
    rows = two_rows(reader.hasher.tokens(words)[:, FORM], len(network.tables.tokens))
    vectors = torch.nn.functional.normalize(network.tables.tokens.data[rows].sum(1), dim=1)
    return (vectors @ vectors.T).numpy()


def test_starting_vectors_keep_their_neighbours_through_the_hash(write):
    job, reader, network = start("character")
    rng, words = np.random.default_rng(0), [chr(0x4E00 + i) for i in range(4000)]
    values = rng.normal(size=(2000, 100)).repeat(2, axis=0).round(2)
    file = write(
        "".join(f"{w} {' '.join(map(str, v))}\n" for w, v in zip(words, values, strict=True))
    )
    lattices = reader([("一丁", job.splitter.split("一丁"))])
    start_tables(network.tables, Settings(vectors=file), reader.hasher, lattices, job)
    nearest = (similarities(network, reader, words) - 2 * np.eye(4000)).argmax(axis=1)
    assert (nearest == np.arange(4000) ^ 1).mean() > 0.99


def test_a_models_embedding_table_gives_whole_words_only(encoder):
    job, reader, network = start("word")
    lattices = reader([("relay", job.splitter.split("relay"))])
    start_tables(network.tables, Settings(vectors=encoder), reader.hasher, lattices, job)
    words = dict(load_embeddings(encoder, "word"))
    assert {"relay", "a"} <= words.keys()
    assert not {"##a", "[CLS]", ""} & words.keys()
    assert similarities(network, reader, ["relay", "cable"]).diagonal() == pytest.approx(1)


def test_raw_text_teaches_which_characters_are_alike(monkeypatch):
    monkeypatch.setattr(pretraining, "_MOST_EPOCHS", 15)
    job, reader, network = start("character")
    rng = random.Random(0)
    groups = [rng.choice(["甲乙丙", "东南西"]) for _ in range(400)]
    texts = ["".join(rng.choices(group, k=8)) for group in groups]
    pretraining.pretrain(network, lambda n: lattice_groups(network, n), reader, texts, job, seed=0)
    alike = similarities(network, reader, list("甲乙丙东南西"))
    assert min(alike[:3, :3].min(), alike[3:, 3:].min()) > alike[:3, 3:].max()


def test_tables_decay_towards_their_starting_values():
    module = torch.nn.Embedding.from_pretrained(torch.ones(2, 3), freeze=False)
    groups = {"tables": Group([module.weight], 0.1, decay=2, are_tables=True)}
    trainer = Trainer(module, groups, lambda _: None, n_steps=30, seed=0)
    module.weight.data[1] = 5
    for _ in range(30):
        trainer.gradients(lambda: 0 * module.weight.sum())
        trainer.apply()
    assert module.weight[:, 0].tolist() == [pytest.approx(1), pytest.approx(1, abs=0.2)]


def test_a_least_count_swaps_every_rarer_feature():
    reader = Latticer(hasher=Hasher(b"k", "character", {}), window=128, longest_gram=5)
    texts = ["甲乙丙丁戊", "甲乙丙丁戊", "己庚辛壬癸"]
    plain = reader([(text, Splitter("character").split(text)) for text in texts])
    strength = Strength(rarity=0, hidden=0, hides_words=False, without_mentions=0, least_count=2)
    noisy = Noise(plain, NO_WORDS, reader.hasher, strength)(np.random.default_rng(0))
    for name in ("forms", "grams", "long_grams"):
        same = getattr(noisy, name) == getattr(plain, name)
        assert same[:10].all()
        assert not same[10:].any()


def test_long_grams_are_those_of_the_sentence_alone():
    reader = Latticer(hasher=Hasher(b"k", "character", {}), window=128, longest_gram=5)
    texts = ["甲乙丙丁戊己。", "子。", "", "丙丁戊。乙丙丁戊己庚"]
    found = reader([(text, Splitter("character").split(text)) for text in texts]).long_grams
    expected = []
    for sentence in ("甲乙丙丁戊己。", "子。", "丙丁戊。", "乙丙丁戊己庚"):
        forms = np.pad(reader.hasher.tokens(list(sentence))[:, FORM], 4)[:, None]
        for i in range(4, len(forms) - 4):
            runs = [forms[i - place : i - place + n] for n, place in long_gram_places(5)]
            expected.append(np.concatenate([reduce(chain, run) for run in runs]))
    assert np.array_equal(found, expected)
    assert reader([]).long_grams.shape == (0, 7)
