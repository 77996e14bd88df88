import shutil

import numpy as np
import pytest
import tiny
from tiny import contents, found, marked

import kintag
from kintag.text.lexicon import spell

SECRETS = ["赑屃镇", "饕餮线", "貔貅站", "睚眦阀", "狻猊组", "hush-hush"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp(SECRETS[5])
    documents = [*tiny.chinese_entities(150), *[marked("[赑屃镇|SITE]已复电。")] * 3]
    (lexicon := folder / "hush-hush.txt").write_text("饕餮线\n", encoding="utf-8")
    file = tiny.write_jsonl(folder / "train.jsonl", documents)
    options = {"lexicon": lexicon, "general_lexicon": False, "memory": "knn", "quiet": True}
    tagger = kintag.train(file, output=folder / "model", epochs=15, **options)
    tagger.terms.add(["貔貅站"])
    tagger.terms.add([("睚眦阀", "PART")], force=True)
    tagger.memory.add([marked("已复电的是[狻猊组|PART]。"), marked("[复电|STATE]了。")])
    return folder / "model"


def leaks(folder, model):
    """The secrets that some file holds as text, or as the hash that a lexicon would give up."""
    pipeline = kintag.load(model).edition().pipeline
    held = set()
    for secret in SECRETS:
        tokens, _ = spell([secret], pipeline.reader.hasher, pipeline.splitter)
        forms = [
            secret.encode(code) for code in ("utf-8", "utf-16-le", "utf-32-le", "unicode_escape")
        ]
        if any(form in content for form in forms for content in contents(folder).values()):
            held.add(secret)
        lexicons = kintag.load(folder).edition().pipeline.reader.lexicons
        if any(len(own.match(tokens, np.arange(len(tokens), 0, -1))) for own in lexicons):
            held.add(secret)
    return held


def test_no_file_of_an_export_holds_a_planted_secret(cli, model, tmp_path):
    assert leaks(model, model) == set(SECRETS)
    result = cli("export", model, "-o", tmp_path / "out", "--drop-label", "STATE")
    for part in ("Dev F1 of the export", "2 of 2 corrections no longer hold", "weights"):
        assert part in result.stderr
    assert leaks(tmp_path / "out", model) == set()
    exported = kintag.load(tmp_path / "out")
    assert len(exported.tag(next(tiny.chinese_entities(1)).text).spans) == 2
    exported.memory.add([marked("[复电|PART]了。")])
    assert found(exported.tag("复电了。", evidence=1)) == [("复电", "PART")]


def test_a_label_is_never_dropped_unasked_nor_a_folder_overwritten(model, tmp_path):
    with pytest.raises(kintag.KintagError, match="--drop-label STATE"):
        kintag.export(model, output=tmp_path / "out")
    with pytest.raises(kintag.KintagError, match="exists already"):
        kintag.export(model, output=model, with_memory=True)
    assert not list(tmp_path.iterdir())


def test_with_its_memory_an_export_gives_the_same_answers(model, tmp_path):
    exported = kintag.export(model, output=tmp_path / "out", with_memory=True)
    texts = ["睚眦阀和狻猊组已复电。", "复电了。", "赑屃镇已复电。"]
    assert list(exported.tag_many(texts, evidence=2)) == list(
        kintag.load(model).tag_many(texts, evidence=2)
    )


def test_a_transformer_keeps_its_answers_and_its_renamed_and_dropped_labels(ner_model, tmp_path):
    model = shutil.copytree(ner_model, tmp_path / "model")
    kintag.load(model).memory.rename_label("SITE", "PLACE")
    exported = kintag.export(model, output=tmp_path / "out", drop_labels=["PART"])
    assert found(exported.tag("The relay at Elm Yard failed.")) == [("Elm Yard", "PLACE")]
    assert not any(b"Elm Yard" in content for content in contents(tmp_path / "out").values())


def test_a_dropped_label_is_not_counted_against_the_export(ner, tmp_path, capsys):
    exported = kintag.export(ner, output=tmp_path / "shared", drop_labels=["PART"])
    f1 = kintag.evaluate(exported, ner.examples("dev")).scores.overall.f1
    assert f"of the export: {100 * f1:.2f}," in capsys.readouterr().err
