import shutil
from fnmatch import fnmatch

import huggingface_hub
import pytest
from tiny import found, marked

import kintag
from kintag import federate
from kintag.runtime.folder import ModelFolder
from kintag.workflows.card import card


@pytest.fixture(scope="module")
def exported(ner, tmp_path_factory):
    kintag.export(ner, output=(path := tmp_path_factory.mktemp("hub") / "model"), quiet=True)
    return path


@pytest.fixture
def requests(exported, tmp_path, monkeypatch):
    names = []

    def download(name, *, local_dir, allow_patterns):
        names.append(name)
        shutil.copytree(exported, local_dir)
        for path in list(local_dir.rglob("*.*")):
            if not any(fnmatch(str(path.relative_to(local_dir)), own) for own in allow_patterns):
                path.unlink()

    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    return names


def test_a_hub_model_is_fetched_once_and_keeps_its_corrections(requests, ner):
    correction = marked(f"Reset [Falcon|{ner.labels[0]}] at dawn")
    kintag.load("hf:grid/faults").memory.add([correction])
    assert found(kintag.load("hf:grid/faults").tag(correction.text)) == found(correction)
    assert requests == ["grid/faults"]


@pytest.mark.parametrize("name", ["grid/faults", "hf:../faults", "hf:/faults", "hf:a/b/c", "hf:"])
def test_a_path_or_a_bad_name_never_becomes_a_request(requests, name):
    with pytest.raises(kintag.ModelError, match=r"no such folder|not a Hugging Face model name"):
        kintag.load(name)
    assert requests == []


def test_a_site_takes_corrections_from_the_hub(requests, write, tmp_path):
    _, kit, *_ = federate.init(["a", "b", "c"], output=tmp_path / "kits")
    with pytest.raises(kintag.InputError, match="empty"):  # before it would connect
        federate.join(kit, write(""), output=tmp_path / "site", corrections_from="hf:grid/faults")
    assert requests == ["grid/faults"]


def test_an_export_has_a_card_that_the_hub_reads(exported, ner):
    read = huggingface_hub.ModelCard.load(exported / "README.md")
    assert (read.data.library_name, read.data.pipeline_tag) == ("kintag", "token-classification")
    assert all(fact in read.text for fact in (*ner.labels, "Dev F1 of the export"))


def test_a_label_is_text_in_a_card(exported):
    text = card(ModelFolder(exported).manifest(), ["<b>|[a](b)\n#"], [], "")
    assert "| &#60;b&#62;&#124;&#91;a&#93;&#40;b&#41;&#10;&#35; |" in text
