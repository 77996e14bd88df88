"""Hugging Face rows and spaCy's DocBin, checked against those libraries."""

import json

import pytest
from tiny import found, marked

import kintag

NAMES = ["O", "B-SITE", "I-SITE"]
ROW = {"id": "a", "tokens": ["Oak", "Hill", "fell"], "ner_tags": [1, 2, 0]}


@pytest.fixture(scope="module")
def dataset():
    from datasets import ClassLabel, Dataset, List

    data = Dataset.from_list([ROW | {"pos_tags": [0, 0, 1]}])
    data = data.cast_column("ner_tags", List(ClassLabel(names=NAMES)))
    return data.cast_column("pos_tags", List(ClassLabel(names=["PROPN", "VERB"])))


def test_ids_need_their_names(corpus, write):
    with pytest.raises(kintag.InputError, match=r":1: .*--label-names"):
        corpus([ROW])
    files = ["\r\n".join(NAMES), json.dumps(NAMES, indent=1), "1\tB-SITE\n0\tO\n2\tI-SITE"]
    files.append(json.dumps({"id2label": dict(enumerate(NAMES))}))
    for names in (NAMES, "O, B-SITE,I-SITE", *map(write, files, "abcd")):
        assert found(corpus([ROW], label_names=names).documents[0]) == [("Oak Hill", "SITE")]
    with pytest.raises(kintag.InputError, match="tag 2 is not the id of one of the 2 names"):
        corpus([ROW], label_names=NAMES[:2])


def test_other_lists_are_not_taken_for_tokens_or_spans(corpus):
    row = {"tokens": ["Oak", "fell"], "ner_tags": ["B-SITE", "O"], "spans": ["SITE: Oak"]}
    assert found(corpus([row]).documents[0]) == [("Oak", "SITE")]
    record = {"text": "Oak fell", "words": ["tree"], "tags": ["x"], "entities": [{"id": "Q1"}]}
    assert corpus([record]).documents[0].to_dict() == record


def test_a_missing_tag_is_unknown_and_not_outside(corpus):
    rows = [ROW | {"ner_tags": [1, -1, 0]}, ROW | {"ner_tags": [-1] * 3}]
    partial, unlabelled = corpus(rows, label_names=NAMES).documents
    assert (found(partial), partial.partial, partial.outside) == (
        [("Oak", "SITE")],
        True,
        ((9, 13),),
    )
    assert unlabelled.spans is None


def test_a_dataset_and_its_files_name_their_own_ids(dataset, tmp_path):
    dataset.to_parquet(tmp_path / "data.parquet")
    dataset.save_to_disk(tmp_path / "saved")
    for given in (
        dataset,
        dataset.with_format("numpy"),
        tmp_path / "data.parquet",
        tmp_path / "saved",
    ):
        (document,) = kintag.read(given)
        assert (found(document), document.extra["id"]) == ([("Oak Hill", "SITE")], "a")
    assert found(kintag.read(dataset, task="pos")[0])[-1] == ("fell", "VERB")
    with pytest.raises(kintag.KintagError, match="choose a split"):
        kintag.read({"train": dataset})


def test_datasets_reads_what_is_written(tmp_path):
    from datasets import Dataset

    documents = [marked("[Oak Hill|SITE] fell.")]
    kintag.write(documents, tmp_path / "out.parquet", format="parquet")
    loaded = Dataset.from_parquet(str(tmp_path / "out.parquet"), cache_dir=tmp_path / "cache")
    for data in (loaded, kintag.to_dataset(documents)):
        assert data[0]["tokens"] == ["Oak", "Hill", "fell", "."]
        tags = data.features["ner_tags"].feature.int2str(data[0]["ner_tags"])
        assert tags == ["B-SITE", "I-SITE", "O", "O"]


def test_a_docbin_from_spacy_keeps_spacing_and_what_is_unknown(tmp_path):
    from spacy.tokens import Doc, DocBin, Span
    from spacy.vocab import Vocab

    words, spaces = ["Oak", "Hill", "\n", "fell", "."], [True, False, False, False, False]
    whole, partly, bare = (Doc(Vocab(), words, spaces) for _ in range(3))
    whole.set_ents([Span(whole, 0, 2, "SITE")])
    partly.set_ents([Span(partly, 0, 2, "SITE")], outside=[partly[3:4]], default="missing")
    DocBin(docs=[whole, partly, bare]).to_disk(tmp_path / "data")
    documents = kintag.read(tmp_path / "data")
    assert [token.text for token in documents[0].tokens] == ["Oak", "Hill", "fell", "."]
    assert [(d.text, d.spans and found(d), d.partial, d.outside) for d in documents] == [
        ("Oak Hill\nfell.", [("Oak Hill", "SITE")], False, ()),
        ("Oak Hill\nfell.", [("Oak Hill", "SITE")], True, ((9, 13),)),
        ("Oak Hill\nfell.", None, False, ()),
    ]


def test_spacy_reads_what_is_written(tmp_path):
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    kintag.write([marked(" Rated  [220|NUM]kV")], tmp_path / "out.spacy", format="docbin")
    (doc,) = DocBin().from_disk(tmp_path / "out.spacy").get_docs(Vocab())
    assert (doc.text, [(e.text, e.label_) for e in doc.ents]) == (" Rated  220kV", [("220", "NUM")])
    assert doc.has_annotation("ENT_IOB", require_complete=True)


@pytest.mark.parametrize("format", ["parquet", "docbin"])
def test_a_binary_file_that_is_cut_short_is_refused(tmp_path, format):
    kintag.write([marked("[Oak|SITE] fell")], path := tmp_path / "out", format=format)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(kintag.InputError, match=r"can't be read|damaged"):
        kintag.read(path)
