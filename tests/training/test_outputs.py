"""No command that writes a folder overwrites its input, or a folder that is not a model."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from tiny import contents

import kintag
from kintag import federate
from kintag.runtime.folder import ModelFolder
from kintag.training.workspace import check_output


def holding(name, content=b"{}"):
    def make(output, model):
        (output / name).parent.mkdir(parents=True)
        (output / name).write_bytes(content)

    return make


def other_database(output, model):
    output.mkdir()
    with closing(sqlite3.connect(output / "memory.sqlite")) as connection:
        connection.execute("CREATE TABLE notes (text)")


def copied_manifest(output, model):
    holding("kintag.json", (model / "kintag.json").read_bytes())(output, model)


def linked_manifest(output, model):
    holding("notes.txt")(output, model)
    (output / "kintag.json").symlink_to("nowhere")


def link_to_a_folder(output, model):
    holding("notes.txt")(output.with_name("mine"), model)
    output.symlink_to("mine")


def data_in_the_build(output, model):
    (next(shutil.copytree(model, output).glob("builds/*")) / "train.conll").write_text("Elm B-SITE")


def inside_a_model(output, model):
    shutil.copytree(model, output.parent, dirs_exist_ok=True)


@pytest.mark.parametrize(
    "make",
    [
        lambda output, model: output.write_text("Elm B-SITE"),
        lambda output, model: output.symlink_to("nowhere"),
        holding("train.conll"),
        holding("kintag.json", b'{"format": 1, "epochs": 3}'),
        other_database,
        copied_manifest,
        linked_manifest,
        link_to_a_folder,
        data_in_the_build,
        inside_a_model,
    ],
)
def test_it_is_refused_before_any_work_and_left_as_it_was(make, ner_model, entity_file, tmp_path):
    output = tmp_path / "site-1"
    make(output, ner_model)
    before = contents(tmp_path)
    commands = [
        lambda: kintag.train(entity_file, output=output),
        lambda: kintag.import_model("./absent", output=output),
        lambda: kintag.export(ner_model, output=output),
        lambda: federate.simulate(entity_file, entity_file, entity_file, output=tmp_path),
    ]
    if make is not inside_a_model:
        commands.append(lambda: federate.init(["a", "b", "c"], output=output))
    for command in commands:
        with pytest.raises(kintag.KintagError, match=r"(?i)choose a|would be erased"):
            command()
    assert contents(tmp_path) == before


def test_an_export_cannot_go_into_its_source_even_through_a_link(ner_model, tmp_path):
    (tmp_path / "link").symlink_to(shutil.copytree(ner_model, tmp_path / "model") / "builds")
    with pytest.raises(kintag.KintagError, match="inside the model"):
        kintag.export(tmp_path / "model", output=tmp_path / "link/out")


def test_a_model_with_a_damaged_build_or_files_beside_it_can_be_replaced(ner_model, tmp_path):
    folder = ModelFolder(shutil.copytree(ner_model, tmp_path / "model"))
    manifest = folder.manifest()
    draft = shutil.copytree(folder.build_path(manifest.build), tmp_path / "draft")
    (folder.build_path(manifest.build) / "int8.data").write_bytes(b"")
    (data := folder.path / "train.conll").write_text("Elm B-SITE")
    check_output(folder.path)
    examples = {kind: folder.store.documents(manifest.build, kind) for kind in ("train", "dev")}
    folder.publish(draft, manifest.model_copy(update={"build": "0" * 16}), examples)
    assert folder.manifest().build == "0" * 16
    assert data.read_text() == "Elm B-SITE"


def test_what_an_interrupted_first_run_left_can_be_trained_into(ner_model, tmp_path):
    (shutil.copytree(ner_model, tmp_path / "model") / "kintag.json").unlink()
    check_output(tmp_path / "model")
    (tmp_path / "model/builds/mine").mkdir()
    with pytest.raises(kintag.KintagError, match="not a kintag model"):
        check_output(tmp_path / "model")
