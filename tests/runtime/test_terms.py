import random
import shutil

import pytest
import tiny
from tiny import found

import kintag
from kintag import Term

NAMES = [tiny.made_up_name(random.Random(seed)) + "甲乙" for seed in range(10)]


@pytest.fixture
def model(lattice_model, tmp_path):
    return shutil.copytree(lattice_model, tmp_path / "model")


def test_a_term_is_a_hint_at_once_and_removing_it_leaves_no_trace(model):
    running, other = kintag.load(model), kintag.load(model)
    texts = [f"{name}和{NAMES[0]}再次跳闸。" for name in NAMES[1:]]
    before = list(running.tag_many(texts))
    n_sites = {}
    for label in ("SITE", "PART"):
        other.terms.add([(name, label) for name in NAMES])
        n_sites[label] = sum(found(d)[0][1] == "SITE" for d in running.tag_many(texts))
    assert n_sites["SITE"] - n_sites["PART"] >= 4  # of 9; a hint can be overruled
    other.terms.remove(NAMES)
    assert list(running.tag_many(texts)) == before
    assert NAMES[0].encode() not in (model / "memory.sqlite").read_bytes()


def test_the_listed_terms_can_be_added_again(cli, model, write):
    added = cli(
        "terms", "add", model, write("主变\tPART\t3\n'); DROP TABLE terms; --\n柳河 站\tSITE\n")
    )
    assert "Terms added: 3, of which 2" in added.stderr
    listed = cli("terms", "list", model).stdout
    assert listed == "主变\tPART\n'); DROP TABLE terms; --\t\n柳河 站\tSITE\n"
    assert cli("terms", "remove", model, "主变", "柳河 站").returncode == 0
    assert len(kintag.load(model).terms.list()) == 1
    assert cli("terms", "add", model, "-", stdin=listed).returncode == 0
    assert cli("terms", "list", model).stdout == listed


def test_types_that_are_no_labels_are_left_out_and_erase_none(model, write):
    terms = kintag.load(model).terms
    terms.add([("主变", "PART")])
    terms.add_file(write("主变 3 n\n母线 2 n\n"))
    assert terms.list() == [Term("主变", "PART"), Term("母线")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("主变\tPART\n母线\tPRAT\n", 'data.txt:2: The model has no label "PRAT"'),
        ("主变\tpart\n", 'data.txt:1: The model has no label "part"'),
        ("主变\n" + "甲" * 33, "data.txt:2: A term has 1 to 32 characters"),
    ],
)
def test_a_bad_file_adds_nothing(model, write, content, message):
    terms = kintag.load(model).terms
    with pytest.raises(kintag.InputError, match=message):
        terms.add_file(write(content))
    assert terms.list() == []


def test_removing_an_unknown_term_removes_nothing(model):
    terms = kintag.load(model).terms
    terms.add(["主变"])
    with pytest.raises(kintag.KintagError, match='"母线" is not a term'):
        terms.remove(["主变", "母线"])
    assert terms.list() == [Term("主变")]


def test_a_forced_chinese_term_with_a_new_label_is_named_as_the_source(model):
    tagger = kintag.load(model)
    tagger.terms.add([("柳河三回线", "LINE")], force=True)
    span = tagger.tag("柳河三回线今晚复电", evidence=1).spans[0]
    assert (span.start, span.end, span.label, span.source) == (0, 5, "LINE", "term")
    assert span.evidence[0].text == "柳河三回线"


def test_a_model_without_a_lattice_refuses_terms(ner):
    with pytest.raises(kintag.ModelError, match="has no lattice"):
        ner.terms.add(["Elm Yard"])


def test_a_forced_term_is_a_span_but_never_inside_a_longer_one(cli, ner_model, tmp_path, write):
    model = shutil.copytree(ner_model, tmp_path / "ner")
    terms = write("transformer\tSITE\nline\tPART\nline is\tSTATE\nFenwick\tPART\nis clear\tSITE\n")
    assert "New label: STATE." in cli("terms", "add", model, terms, "--force").stderr
    tagger = kintag.load(model)
    assert found(tagger.tag("We replaced the main transformer.")) == [("main transformer", "PART")]
    (span,) = tagger.tag("Trip at Fenwick.", evidence=1).spans
    assert (span.label, span.source, span.evidence[0].kind) == ("PART", "term", "term")
    assert found(tagger.tag("The line is clear.")) == [("line is", "STATE")]
    assert all(s.source is None for s in tagger.tag("The lines at Fen wick failed.").spans)

    tagger.terms.add([("Yard lost", "PART")], force=True)
    assert found(tagger.tag("Elm Yard lost its relay overnight."))[0] == ("Elm Yard", "SITE")

    listed = cli("terms", "list", model).stdout
    tagger.terms.remove([term.text for term in tagger.terms.forced()])
    assert found(tagger.tag("Trip at Fenwick.")) == [("Fenwick", "SITE")]
    tagger.terms.add_file(write(listed))
    assert len(tagger.terms.forced()) == 6
    with pytest.raises(kintag.KintagError, match="needs a label"):
        tagger.terms.add(["cable"], force=True)
