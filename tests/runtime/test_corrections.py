import json
import shutil
import unicodedata
from dataclasses import replace
from itertools import pairwise

import pytest
import tiny
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import contents, found, marked, partly

import kintag

OTHERS = ["Trip at Oak Hill.", "The cable at Redwater failed.", "The line is clear."]


@pytest.fixture
def model(ner_model, tmp_path):
    return shutil.copytree(ner_model, tmp_path / "model")


@pytest.fixture
def tagger(model):
    return kintag.load(model)


@pytest.mark.parametrize("mode", ["none", "knn", "graph"])
def test_a_corrected_sentence_comes_back_and_cites_the_correction(model, mode):
    running = kintag.load(model, memory=mode)
    correction = marked("[Trip|PART] at Elm [Yard|SITE].")
    ((id_, _),) = kintag.load(model).memory.add([correction])
    for text in ("Trip at Elm Yard.", "We waited.  Ｔｒｉｐ at\nElm Yard . Then it rained."):
        spans = [s for s in running.tag(text, evidence=2).spans if s.source == "correction"]
        assert [(unicodedata.normalize("NFKC", s.text), s.label) for s in spans] == found(
            correction
        )
        assert [(s.source_id, s.score) for s in spans] == [(id_, 1)] * 2
        cited = spans[1].evidence[0]
        assert (cited.id, cited.kind, cited.text[cited.start : cited.end]) == (
            id_,
            "correction",
            "Yard",
        )
    assert found(running.tag(correction.text)) == found(correction)


@settings(max_examples=25)
@given(st.text("ab Z.-甲\n", min_size=1, max_size=30), st.data())
def test_any_labelling_of_any_text_comes_back(ner_model, tmp_path_factory, text, data):
    edges = sorted(data.draw(st.sets(st.integers(0, len(text)), max_size=6)))
    spans = [
        {"start": start, "end": end, "label": data.draw(st.sampled_from(["SITE", "NEW"]))}
        for start, end in pairwise(edges)
        if text[start:end].strip() and data.draw(st.booleans())
    ]
    tagger = kintag.load(shutil.copytree(ner_model, tmp_path_factory.mktemp("any") / "model"))
    for _, correction in tagger.memory.add([{"text": text, "spans": spans}]):
        assert [(s.start, s.end, s.label) for s in tagger.tag(text).spans] == [
            (s.start, s.end, s.label) for s in correction.spans
        ]


def test_each_sentence_of_a_corrected_document_holds_alone(tagger):
    tagger.memory.add([marked("The [line|PART] is clear. We replaced the relay.")])
    assert tagger.tag("We replaced the relay.").spans == []
    assert tagger.tag("The line is clear.").spans[0].source == "correction"


def test_a_short_correction_does_not_cut_into_a_longer_name(tagger):
    tagger.memory.add([marked("[Elm|PART]"), marked("A new relay reached [Oak|PART]")])
    assert found(tagger.tag("Trip at Elm Yard.")) == [("Elm Yard", "SITE")]
    assert found(tagger.tag("A new relay reached Oak Hill.")) == [("Oak Hill", "SITE")]


@pytest.mark.parametrize("frame", ['He said: "{}".', "- {}", "1) {}", "Ok.\n{}\nOk", "({})"])
def test_a_short_sentence_holds_in_quotes_and_lists(tagger, frame):
    tagger.memory.add([marked("[Trip|PART] at Fenwick")])
    spans = tagger.tag(frame.format("Trip at Fenwick")).spans
    assert [(s.text, s.source) for s in spans if s.text in ("Trip", "Fenwick")] == [
        ("Trip", "correction")
    ]


def test_a_common_word_that_was_once_a_name_needs_the_same_company_or_a_second_correction(tagger):
    tagger.memory.add([marked("The line [checked|SITE] today.")])
    text = "Crews from Fenwick checked the relay today."
    assert ("checked", "SITE") not in found(tagger.tag(text))
    assert ("checked", "SITE") in found(tagger.tag("A new line checked the relay today."))
    tagger.memory.add([marked("We replaced [checked|SITE] overnight.")])
    assert ("checked", "SITE") in found(tagger.tag(text))


def test_given_tokens_are_not_cut(tagger):
    tagger.memory.add([marked("Trip at [Fen|PART]wick today.")])
    assert found(tagger.tag("Trip at Fenwick today.")) == [("Fen", "PART")]
    tokens = ["Trip", "at", "Fenwick", "today", "."]
    assert all(span.text in tokens for span in tagger.tag_tokens(tokens).spans)


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("Trip at [Elm Yard|PART].", [("Elm Yard", "PART")]),
        ("Trip at Elm Yard.", []),
        ("Trip at [Elm|SITE] Yard.", [("Elm", "SITE")]),
    ],
)
def test_similar_mentions_follow_and_other_text_does_not_move(tagger, markup, expected):
    before = list(tagger.tag_many(OTHERS))
    ((id_, _),) = tagger.memory.add([marked(markup)])
    similar = tagger.tag("The relay at Elm Yard failed.")
    assert found(similar) == [("relay", "PART"), *expected]
    assert all((span.source, span.source_id) == ("similar", id_) for span in similar.spans[1:])
    assert list(tagger.tag_many(OTHERS)) == before


def test_a_chinese_name_follows_whatever_the_model_made_of_it(lattice_model, tmp_path):
    tagger = kintag.load(shutil.copytree(lattice_model, tmp_path / "model"))
    others = [document.text for document in tiny.chinese_entities(40)]
    before = list(tagger.tag_many(others))
    tagger.memory.add([partly("检查了[青石岭变电站|SITE]再次跳闸。")])
    for text in ("青石岭变电站已复电。", "甲乙丙和青石岭变电站突然漏油。"):
        assert ("青石岭变电站", "SITE") in found(tagger.tag(text))
    assert list(tagger.tag_many(others)) == before


def test_a_partial_correction_fixes_only_what_it_marks(tagger):
    text = "The relay at Elm Yard failed."
    tagger.memory.add([partly("The relay at [Elm Yard|PART] failed.")])
    assert found(tagger.tag(text)) == [("relay", "PART"), ("Elm Yard", "PART")]
    tagger.memory.add([{"text": text, "partial": True, "outside": [[4, 9]]}])
    assert found(tagger.tag(text)) == [("Elm Yard", "PART")]


def test_the_newer_correction_wins_and_both_beat_a_forced_term(tagger):
    text, similar = "Trip at Elm Yard.", "Elm Yard lost its cable overnight."
    (older,) = tagger.memory.add([marked("Trip at [Elm Yard|PART].")])
    (newer,) = tagger.memory.add([marked("Trip at [Elm Yard|CREW].")])
    assert found(tagger.tag(similar))[0] == ("Elm Yard", "CREW")
    tagger.terms.add([("Elm Yard", "TERM")], force=True)
    for correction, label in ((newer, "CREW"), (older, "PART")):
        assert found(tagger.tag(text)) == [("Elm Yard", label)]
        tagger.memory.remove([correction.id])
    assert found(tagger.tag(text)) == [("Elm Yard", "TERM")]


def test_removing_one_restores_the_answers_and_purges_its_text(model, tagger):
    texts = ["Trip at Zzyzx Quay.", "The relay at Zzyzx Quay failed.", *OTHERS]
    tagger.memory.add([marked(f"Crews {n} checked the [relay|PART].") for n in range(60)])
    before = list(tagger.tag_many(texts, evidence=2))
    (added,) = tagger.memory.add([marked("Trip at [Zzyzx Quay|CREW].")])
    tagger.memory.add([marked(f"Crews {n} replaced the [cable|PART].") for n in range(60)])
    assert list(tagger.tag_many(texts, evidence=2)) != before
    tagger.memory.remove([added.id])
    assert list(tagger.tag_many(texts, evidence=2)) == before
    assert not any(b"Zzyzx" in content for content in contents(model).values())
    assert "CREW" not in tagger.labels


def test_answers_do_not_depend_on_the_batch_or_on_when_the_folder_was_opened(model, tagger):
    for markup in ("Trip at [Elm Yard|CREW].", "The relay at [Oak Hill|PART] failed.", "Ok."):
        tagger.memory.add([marked(markup)])
        tagger.tag("Trip at Elm Yard and Oak Hill.")
    texts = ["", *OTHERS, "Elm Yard lost its relay overnight.", "Trip at Elm Yard.", "Yard"]
    alone = [tagger.tag(text, evidence=2) for text in texts]
    assert list(kintag.load(model).tag_many(texts[::-1], evidence=2)) == alone[::-1]


def test_the_listed_corrections_can_be_added_again(cli, model, ner_model, write, tmp_path):
    file = write("Trip B-FAULT\nat O\nElm O\nYard O\n\n'); O\nDROP B-PART\n")
    added = cli("memory", "add", model, file)
    assert "New label: FAULT." in added.stderr
    assert cli("memory", "list", model).stdout == added.stdout
    again = cli("memory", "add", model, "-", stdin=added.stdout)
    assert (again.stdout, again.stderr) == (added.stdout, "")
    first, second = map(json.loads, added.stdout.splitlines())
    assert cli("memory", "remove", model, first["id"]).returncode == 0
    assert [correction.id for correction in kintag.load(model).memory.list()] == [second["id"]]
    other = kintag.load(shutil.copytree(ner_model, tmp_path / "other"))
    other.memory.add([first])
    assert found(other.tag("Trip at Elm Yard")) == [("Trip", "FAULT")]


def test_adding_an_overruled_correction_again_puts_it_back(tagger):
    one, other = marked("Trip at [Elm Yard|PART]."), marked("Trip at Elm Yard.")
    for batch in ([one], [other], [one], [other, one]):
        tagger.memory.add(batch)
        assert found(tagger.tag(one.text)) == found(batch[-1])
    listed = tagger.memory.list()
    assert tagger.memory.add(listed) == tagger.memory.list() == listed


def span(start, end, label="SITE"):
    return {"start": start, "end": end, "label": label}


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"text": "Trip"}, "has no labels"),
        ({"text": "Trip", "spans": [span(0, 9)]}, "outside the text"),
        ({"text": "Trip", "spans": [span(0, 3), span(2, 4)]}, "overlap"),
        ({"text": "Trip", "spans": [span(0, 4, "a\tb")]}, "can't be a label"),
        ({"text": "Trip", "spans": [span(0, 4, "O")]}, "O is not an entity"),
        ({"text": "Trip", "partial": True}, "marks nothing"),
        (
            {"text": "Trip", "partial": True, "spans": [span(0, 4)], "outside": [[1, 2]]},
            "also marked",
        ),
        ({"text": "a" * 100_001, "spans": []}, "at most 100,000"),
    ],
)
def test_a_bad_file_adds_nothing_and_names_the_line(tagger, write, record, message):
    records = [marked("Trip at [Elm|SITE].").to_dict(), record]
    with pytest.raises(kintag.InputError, match=rf"data\.txt:2: .*{message}"):
        tagger.memory.add_file(write("\n".join(map(json.dumps, records))))
    with pytest.raises(kintag.InputError, match=rf"corrections:2: .*{message}"):
        tagger.memory.add(records)
    assert tagger.memory.list() == []


def test_only_corrections_can_be_removed_and_all_or_none(tagger):
    (added,) = tagger.memory.add([marked("Trip at Elm Yard.")])
    example = tagger.tag("Trip at Oak Hill.", evidence=1).spans[0].evidence[0].id
    with pytest.raises(kintag.KintagError, match=f"No correction has the id {example}"):
        tagger.memory.remove([added.id, example])
    assert tagger.memory.list() == [added]


def test_a_tagged_document_can_be_edited_and_added(tagger):
    document = tagger.tag("Trip at Elm Yard.", evidence=1)
    tagger.memory.add([replace(document, spans=[replace(document.spans[0], label="PART")])])
    assert found(tagger.tag(document.text)) == [("Elm Yard", "PART")]


def test_a_correction_that_lands_in_mid_call_is_not_half_applied(tagger, monkeypatch):
    tagger.memory.add([tiny.partly("The [line|PART] is clear.")])
    fix, build = tiny.partly("[Trip|PART] at Elm Yard."), tagger.edition().build

    def interrupted(*arguments, **options):
        monkeypatch.undo()
        tagger.memory.add([fix])
        tagger.tag("Another thread notices it.")
        return build.score(*arguments, **options)

    monkeypatch.setattr(build, "score", interrupted)
    assert tagger.tag(fix.text).spans[0].source == "correction"


def test_a_tagger_follows_a_database_that_is_restored_from_a_copy(tagger, model):
    saved = (model / "memory.sqlite").read_bytes()
    first, second = partly("Reset [Falcon|PART]."), partly("Open [Heron|PART] now.")
    tagger.memory.add([first])
    assert tagger.tag(first.text).spans[0].source == "correction"
    (model / "memory.sqlite").write_bytes(saved)
    kintag.load(model).memory.add([second])
    assert "correction" not in [span.source for span in tagger.tag(first.text).spans]
    assert found(tagger.tag(second.text)) == found(second)


def test_evidence_from_a_long_correction_is_only_its_surroundings(tagger):
    report = partly("The line is clear. " * 60 + "Reset [Falcon|PART] at dawn.")
    tagger.memory.add([report])
    (cited,) = tagger.tag(report.text, evidence=1).spans[-1].evidence
    assert (cited.text, cited.text[cited.start : cited.end]) == (report.text[-115:], "Falcon")
