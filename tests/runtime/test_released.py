"""A tiny folder of each released format, as that release wrote it. Never regenerate one."""

import shutil
from pathlib import Path

import pytest
from tiny import found

import kintag
from kintag.runtime.manifest import FORMAT_VERSION


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_released_folder_still_gives_its_answers(version, tmp_path):
    saved = Path(__file__).with_name("released") / f"format-{version}"
    if (archive := saved.with_suffix(".tar.xz")).exists():  # a lattice's tables are mostly zeros
        shutil.unpack_archive(archive, saved := tmp_path, filter="data")
    else:
        saved = shutil.copytree(saved, tmp_path / "copy")
    tagger = kintag.load(saved / "model")
    assert len(tagger.examples()) + len(tagger.examples("dev")) == 50
    for expected in kintag.read(saved / "answers.jsonl"):
        document = tagger.tag(expected.text, evidence=1)
        assert found(document) == found(expected) != []
        for span, recorded in zip(document.spans, expected.spans, strict=True):
            assert span.score == pytest.approx(recorded.score, abs=0.02)
            (evidence,) = span.evidence
            assert evidence.text[evidence.start : evidence.end] == span.text
            assert span.source == recorded.source

    held = tagger.memory.list()
    added = tagger.memory.add([{"text": expected.text, "spans": []}])
    tagger.terms.add([("zzz", tagger.labels[0])], force=True)
    assert tagger.tag(expected.text).spans == []
    assert tagger.memory.list() == held + added
