"""A folder that is truncated, altered or newer is refused by whatever would use the damage."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from tiny import contents, found, marked

import kintag
from kintag.workflows.inspection import describe_model

TEXT = "Trip at Elm Yard."


@pytest.fixture(scope="module")
def corrected(ner_model, tmp_path_factory):
    model = shutil.copytree(ner_model, tmp_path_factory.mktemp("damage") / "model")
    kintag.load(model).memory.add([marked("We left [Zzyzx|SITE].")])
    kintag.load(model).terms.add([("Qqwqq", "PART")], force=True)
    return model


@pytest.fixture
def model(corrected, tmp_path):
    return shutil.copytree(corrected, tmp_path / "model")


def edit(path, change):
    path.write_bytes(change(path.read_bytes()))


def flip(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


def in_manifest(**fields):
    return lambda model: edit(
        model / "kintag.json", lambda data: json.dumps(json.loads(data) | fields).encode()
    )


def in_store(change):
    return lambda model: edit(model / "memory.sqlite", change)


def by_sql(statement):
    def run(model):
        with closing(sqlite3.connect(model / "memory.sqlite")) as connection, connection:
            connection.execute(statement)

    return run


def from_another_model(model):
    released = Path(__file__).with_name("released")
    shutil.copy(released / "format-1/model/memory.sqlite", model)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda model: edit(model / "kintag.json", lambda data: data[:50]), "can't be read"),
        (lambda model: (model / "kintag.json").write_text("[" * 100_000), "can't be read"),
        (in_manifest(format=99), "Upgrade"),
        (in_manifest(build="../" * 5), "damaged"),
        (in_manifest(labels=["SITE", "PART"]), "has changed"),
        (in_manifest(task="pos"), "has changed"),
        (in_manifest(format=4, unit="character"), "has changed"),
        (in_manifest(checksum=None), "has changed"),
        (lambda model: (model / "memory.sqlite").unlink(), "is missing"),
        (in_store(lambda data: b""), "can't be used"),
        (in_store(lambda data: data[:-4096]), "malformed"),
        (in_store(lambda data: data[:-1]), "cut short"),
        (in_store(lambda data: data.replace(b"Zzyzx", b"Zzyzy")), "examples has changed"),
        (in_store(lambda data: data.replace(b"QqwqqPART", b"QqwqqSITE")), "terms has changed"),
        (in_store(lambda data: data.replace(b"Elm Yard", b"Elm Ward")), "examples has changed"),
        (from_another_model, "another model's"),
        (by_sql("UPDATE builds SET name = 'other'"), "another model's"),
        (by_sql("DELETE FROM examples WHERE kind = 'dev'"), "lacks this model's examples"),
        (by_sql(f"PRAGMA application_id = {0x6B6E7403}"), "newer kintag"),
        (by_sql("PRAGMA application_id = 1"), "another program's"),
    ],
)
def test_every_use_refuses_it_and_leaves_it_as_it_is(model, entity_file, damage, message):
    damage(model)
    before = contents(model.parent)
    for use in (
        lambda: kintag.load(model).tag(TEXT, evidence=1),
        lambda: describe_model(model),
        lambda: kintag.export(model, output=model.with_name("out"), with_memory=True),
        lambda: kintag.train(entity_file, output=model),
        lambda: kintag.train(entity_file, output=model.with_name("new"), corrections_from=model),
    ):
        with pytest.raises(kintag.ModelError, match=message):
            use()
    assert contents(model.parent) == before


@pytest.mark.parametrize("change", [flip, lambda data: data[:-1]])
def test_each_file_of_a_build_is_checked_before_it_is_used(model, change):
    files = sorted(model.glob("builds/*/*"))
    assert len(files) > 10
    for file in files:
        whole = file.read_bytes()
        edit(file, change)
        uses = [describe_model, lambda m: kintag.export(m, output=m.with_name("out"))]
        if file.suffix != ".safetensors":
            uses.append(lambda m: kintag.load(m).tag(TEXT))
        for use in uses:
            with pytest.raises(kintag.ModelError, match=f"{file.name} is missing or has changed"):
                use(model)
        file.write_bytes(whole)


def test_what_a_correction_was_encoded_as_is_checked(model):
    by_sql("UPDATE encodings SET tokens = zeroblob(length(tokens))")(model)
    with pytest.raises(kintag.ModelError, match="encodings has changed"):
        kintag.load(model)


def test_kintag_json_may_be_laid_out_differently(model):
    path = model / "kintag.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()), indent="\t", sort_keys=True))
    assert found(kintag.load(model).tag(TEXT)) == [("Elm Yard", "SITE")]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (in_manifest(task="pos"), "doesn't fit the task and labels"),
        (by_sql("DELETE FROM examples WHERE kind = 'dev'"), "lacks this model's examples"),
        (by_sql("UPDATE examples SET spans = '[['"), "examples has changed"),
        (lambda m: edit(next(m.glob("*/*/int8.onnx")), lambda d: bytes(len(d))), "be loaded"),
        (lambda m: edit(next(m.glob("*/*/index.faiss")), lambda d: bytes(len(d))), "be read"),
    ],
)
def test_a_folder_from_before_checksums_is_checked_as_far_as_it_can_be(tmp_path, damage, message):
    model = shutil.copytree(Path(__file__).with_name("released") / "format-1/model", tmp_path / "m")
    damage(model)

    def use():
        kintag.load(model).tag(TEXT, evidence=1)
        describe_model(model)

    with pytest.raises(kintag.ModelError, match=message):
        use()
