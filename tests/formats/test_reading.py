import json
import re

import pytest
from tiny import found

import kintag
from kintag.formats import remarks
from kintag.formats.reading import read_corpus
from kintag.limits import LONGEST_TEXT
from kintag.settings import Reading

CLEAN = "Elm B-SITE\nYard I-SITE\ntripped O\n\nAll O\nclear O\n\n"
CONLLU = """\
# text = Pumps don't run.
1 Pumps pump NOUN NNS _ 4 nsubj _ _
2-3 don't _ _ _ _ _ _ _ _
2 do do AUX VBP _ 4 aux _ _
3 n't not PART RB _ 4 advmod _ _
4 run run VERB VB _ 0 root _ SpaceAfter=No
4.1 run run VERB _ _ _ _ 4:conj _
5 . . PUNCT . _ 4 punct _ _
"""


def tabbed(text):
    return re.sub(r"(?m)^\d.*", lambda row: row[0].replace(" ", "\t"), text)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "   "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", " \n"),
        CLEAN.replace("\n\n", "\n\t\n\n"),
        CLEAN.replace("-", "_"),
        CLEAN.replace(" ", " NN "),
        CLEAN.replace("B-SITE", "SITE-B").replace("I-SITE", "SITE-I"),
        CLEAN.replace("B-", "").replace("I-", ""),
        CLEAN.rstrip(),
        CLEAN + "\x1a",
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace(" ", "\u3000"),
        CLEAN.replace(" ", "\t\t"),
        CLEAN.replace(" O", " 0"),
        CLEAN.replace(" O", " o").replace("B-", "b-").replace("I-", "i-"),
        re.sub(r"(\S+) (\S+)", r'"\1"\t"\2"', CLEAN),
        "Shift log, May\n\nTOKEN TAG\n" + CLEAN,
        "token tag\n" + CLEAN.replace("\n\n", "\n\ntoken tag\n"),
        "label\tword\n" + re.sub(r"(\S+) (\S+)", r"\2\t\1", CLEAN),
        "1 Elm B-SITE\n2 Yard I-SITE\n3 tripped O\n1 All O\n2 clear O\n",
        "\ufeff" + CLEAN,
        "token tag\n" + CLEAN,
        "# id = 17\n" + CLEAN,
        "-DOCSTART- -X- -X- O\n\n" + CLEAN,
        re.sub(r"(\S+) (\S+)", r"\2 \1", CLEAN),
        "1 Elm B-SITE\n2 Yard I-SITE\n3 tripped O\n\n1 All O\n2 clear O\n",
    ],
)
def test_column_files_read_the_same_however_they_were_saved(corpus, content):
    read = corpus(content)
    assert read.task == "ner"
    assert [(d.text, found(d)) for d in read.documents] == [
        ("Elm Yard tripped", [("Elm Yard", "SITE")]),
        ("All clear", []),
    ]


def test_a_hash_or_a_space_can_be_a_token(corpus):
    read = corpus("# B-EQP\n2 I-EQP\n主 I-EQP\n变 I-EQP\n  O\n跳 O\n\n#outage O\nover O\n\n")
    assert [len(d.tokens) for d in read.documents] == [6, 2]
    assert (found(read.documents[0]), read.documents[1].text) == (
        [("#2主变", "EQP")],
        "#outage over",
    )


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("I\tO\nran\tV\n#up\t#\n\nWe\tO\nsat\tV\n", ("conll", "pos", "word", None)),
        ("It PRP\nran VBD\n\n", ("conll", "pos", "word", None)),
        ("主变 n\n跳闸 v\n\n" * 3, ("conll", "pos", "character", None)),
        ("断 B\n路 M\n器 E\n坏 S\n\n", ("conll", "cws", "character", "bmes")),
        ("Elm I-SITE\nOak B-SITE\nfell O\n", ("conll", "ner", "word", "iob1")),
        ("主变  已  跳闸  。\n线路\u3000复电\u3000了\n", ("segmented", "cws", "character", None)),
        ("主变已跳闸。\n线路复电了 请确认\n", ("text", None, "character", None)),
        ("Elm Yard\nOak Hill\n", ("text", None, "word", None)),
        ("".join(f"Ticket {n} closed.\n" for n in range(50)), ("text", None, "word", None)),
    ],
)
def test_format_task_unit_and_scheme_are_told_from_content(corpus, content, expected):
    read = corpus(content)
    assert (read.format, read.task, read.unit, read.scheme) == expected


def test_two_plausible_readings_are_both_named(corpus):
    with pytest.raises(kintag.InputError, match="--from conll or --from text"):
        corpus("pump OK\nfan FAIL\n")
    assert corpus("pump OK\nfan FAIL\n", format="text").documents[1].text == "fan FAIL"


@pytest.mark.parametrize(("parting", "name"), [(" ", "a.txt"), ("\t", "a.tsv"), (",", "a.csv")])
def test_names_with_their_codes_are_not_silently_parts_of_speech(corpus, parting, name):
    with pytest.raises(kintag.InputError, match="--from text"):
        corpus("Austin TX\nDallas TX\n\nMiami FL\n".replace(" ", parting), name)
    german = "Es PPER\nregnet VVFIN\n. $.\n\nJa PTKANT\n"
    assert corpus(german.replace(" ", parting), name).task == "pos"


def test_a_span_that_cuts_a_flag_is_misaligned(corpus):
    flags = [{"text": "to 🇳🇴🇸🇪", "spans": [{"start": 3, "end": n, "label": "X"}]} for n in (4, 5)]
    assert [corpus([own]).remarks.counts[remarks.MISALIGNED] for own in flags] == [1, 0]


def test_the_task_chooses_among_tag_columns(corpus):
    content = "Elm NNP B-NP B-SITE\nfell VBD B-VP O\n\n"
    assert found(corpus(content).documents[0]) == [("Elm", "SITE")]
    assert found(corpus(content, task="pos").documents[0]) == [("Elm", "NNP"), ("fell", "VBD")]
    assert found(corpus(content, tag_column=3).documents[0]) == [("Elm", "NP"), ("fell", "VP")]


def test_ill_formed_spans_are_counted_and_strict_drops_them(corpus):
    content = "青 B-LOC\n石 M-LOC\n镇 E-LOC\n停 O\n电 B-EQP\n\n东 B-LOC\n站 E-ORG\n\n"
    lenient, strict = corpus(content), corpus(content, strict=True)
    assert found(lenient.documents[1]) == [("东", "LOC"), ("站", "ORG")]
    assert found(strict.documents[0]) == [("青石镇", "LOC"), ("电", "EQP")]
    assert "line 8" in lenient.summary()
    assert ("站", "ORG") not in found(strict.documents[1])


def test_a_declared_scheme_is_held_to(corpus):
    assert "ill-formed" in corpus("Elm I-SITE\nfell O\n", scheme="bio").summary()
    assert "ill-formed" not in corpus("Elm I-SITE\nfell O\n").summary()


@pytest.mark.parametrize("content", [CONLLU, CONLLU.partition("\n")[2]])
def test_conllu_ranges_and_empty_nodes_are_not_words(corpus, content):
    (document,) = corpus(tabbed(content)).documents
    assert document.text == "Pumps don't run."
    spans = [(span.start, span.end, span.label) for span in document.spans]
    assert spans == [
        (0, 5, "NOUN"),
        (6, 8, "AUX"),
        (8, 11, "PART"),
        (12, 15, "VERB"),
        (15, 16, "PUNCT"),
    ]


def test_conllu_without_spacing_joins_chinese_and_spells_out_contractions(corpus):
    def rows(*pairs):
        return tabbed("".join(f"{n} {form} _ X _ _ _ _ _ _\n" for n, form in pairs))

    assert corpus(rows((1, "主变"), (2, "跳闸"))).documents[0].text == "主变跳闸"
    assert (
        corpus(rows(("1-2", "du"), (1, "de"), (2, "le"), (3, "pain"))).documents[0].text
        == "de le pain"
    )


def test_native_lines_tell_unlabelled_partial_and_complete_apart(corpus):
    span = {"start": 3.0, "end": 7, "label": " SITE "}
    records = [
        {"text": "At Elm ", "id": 7},
        {"text": "At Elm ", "spans": []},
        {"text": "At Elm ", "spans": [span], "partial": True, "outside": [[0, 2]]},
    ]
    read = corpus("\n\n".join(map(json.dumps, records)))
    unlabelled, empty, partial = read.documents
    assert (unlabelled.spans, empty.spans) == (None, [])
    assert unlabelled.to_dict() == records[0]
    assert (found(partial), partial.partial, partial.outside) == (
        [("Elm", "SITE")],
        True,
        ((0, 2),),
    )
    assert "trimmed" in read.summary()


@pytest.mark.parametrize(
    ("content", "line", "hint"),
    [
        (CLEAN + "Oak\nHill I-SITE\n", 8, "1 column"),
        (CLEAN + "Oak Hill B-SITE\n", 8, "3 columns"),
        (CLEAN + "Oak SITE\n", 8, "not a tag"),
        (CLEAN + "B-SITE Oak\n", 8, "--tag-column"),
        (CLEAN.encode() * 900 + "主变 O\n".encode("gbk"), 6301, "--encoding"),
        (CLEAN.encode("utf-16"), 1, "--encoding"),
        (CLEAN.encode("utf-16-le"), 1, "--encoding"),
        (tabbed(CONLLU) + "6\tup\t_\n", 9, "3 fields"),
        (tabbed(CONLLU * 2), 10, "blank line"),
        ("主变/n 跳闸/v 。/w\n", 1, "carry tags"),
        ('{"text": "a"}\n{"text": "b",}\n', 2, "JSON"),
        ('{"text": "a"}\n{"txt": "b"}\n', 2, '"text"'),
        ('[\n  {"text": "a"},\n  "b"\n]\n', 3, "JSON object"),
        ('[\n  {"text": "a"},\n  {"text": "b"}', 3, "cut short"),
        ('{"text": "a", "x": ' + "[" * 100 + "]" * 100 + "}", 1, "limit of 100"),
        ("Elm\t1\nYard\t2\nfell\t0\n\nAll\t0\nclear\t0\n\n" * 3, 1, "--label-names"),
        ("id\tword\ttag\n1\tElm\tB-SITE\n1\tfell\t\n1\tdown\tO\n", 3, "no tag"),
        ("Shift log of May\n" + CLEAN, 1, "title"),
        ('{"text": "\\ud83d"}\n', 1, "surrogate"),
        ('{"text": "a", "x": ' + "[" * 100_000 + "\n", 1, "nested"),
        ('{"text": "a", "spans": [{"start": 0, "end": 2, "label": "X"}]}', 1, "outside the text"),
        (
            '{"text": "ab", "spans": [{"start": 0, "end": 1, "label": "X", "text": "b"}]}',
            1,
            "covers",
        ),
        ('{"text": "ab", "spans": [[0, 1, "X"]]}', 1, "object"),
        ('{"text": "ab", "tokens": [[0, 2], [1, 2]]}', 1, "overlap"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_bad_input_is_refused_with_its_line(write, content, line, hint):
    path = write(content)
    with pytest.raises(kintag.InputError, match=re.escape(hint)) as caught:
        read_corpus(path, Reading(), labelled=True)
    assert str(caught.value).startswith(f"{path}:{line}: ")


def test_another_encoding_is_read_when_named(corpus):
    assert found(corpus("站 B-LOC\n".encode("gbk"), encoding="gbk").documents[0]) == [("站", "LOC")]


def test_labels_under_another_key_are_not_taken_for_unlabelled_text(write):
    path = write('{"text": "Elm fell", "marks": [[0, 3, "X"]]}')
    with pytest.raises(kintag.InputError, match='have "marks"; --tag-column'):
        read_corpus(path, Reading(), labelled=True)
    assert found(kintag.read(path, tag_column="marks")[0]) == [("Elm", "X")]


@pytest.mark.parametrize(
    ("template", "hint"), [("{}\n", "line is over"), ('{{"text": "{}"}}\n', "text is over")]
)
def test_a_text_past_the_limit_is_refused(write, template, hint):
    path = write(template.format("ok") + template.format("a" * (LONGEST_TEXT + 1)))
    with pytest.raises(kintag.InputError, match=f":2: This {hint} the limit of 20,000,000"):
        kintag.read(path)


@pytest.mark.parametrize(
    ("start", "hint"), [(b"PK\3\4", "save the sheet as CSV"), (b"\x1f\x8b\x08", "gzip")]
)
def test_a_packed_file_is_named_for_what_it_is(corpus, start, hint):
    with pytest.raises(kintag.InputError, match=hint):
        corpus(start + bytes(20))


def test_a_type_may_have_hyphens_and_labels_in_two_cases_are_pointed_out(corpus):
    read = corpus("Elm B-sub-station\nYard I-sub-station\nand O\nOak B-Sub-Station\n")
    assert found(read.documents[0]) == [("Elm Yard", "sub-station"), ("Oak", "Sub-Station")]
    assert "differ only in case" in read.summary()


def test_a_chinese_log_is_text_not_segmented_words(corpus):
    lines = ["2024-03-01 08:15:02 INFO 2号主变跳闸", "", "2024-03-01 09:20:11 WARN 母线已复电"]
    assert [document.text for document in corpus("\n".join(lines)).documents] == lines


def test_codes_that_look_like_tags_do_not_silently_make_columns(corpus):
    with pytest.raises(kintag.InputError, match="conll or text"):
        corpus("E-1042 Elm Yard tripped\nE-1043 Oak Hill flooded\n")
    with pytest.raises(kintag.InputError, match="conll or text"):
        corpus("Gate B-12\nGate B-14\n")


@pytest.mark.parametrize("ids", ["12345", "aaabb"])
def test_a_column_of_ids_is_not_the_tokens(corpus, ids):
    content = "{} Elm B-SITE\n{} Yard I-SITE\n{} fell O\n\n{} Oak B-SITE\n{} fell O\n".format(*ids)
    assert [document.text for document in corpus(content).documents] == [
        "Elm Yard fell",
        "Oak fell",
    ]


def test_a_comment_as_wide_as_the_rows_is_still_a_comment(corpus):
    assert corpus("# newdoc\nIt\tPRP\nran\tVBD\n\n").documents[0].text == "It ran"


def test_latin_words_in_chinese_stay_apart(corpus):
    assert (
        corpus("他\tr\n去\tv\nNew\tnx\nYork\tnx\n了\tu\n\n" * 4).documents[0].text
        == "他去New York了"
    )


def test_one_stray_tag_does_not_change_the_scheme(corpus):
    assert corpus(CLEAN * 20 + "Oak S-SITE\n").scheme == "bio"


@pytest.mark.parametrize(
    ("record", "task", "hint"),
    [
        ({"spans": [{"start": 0, "end": 2, "label": "WORD"}]}, None, "'已跳闸' has none"),
        ({"spans": [{"start": 0, "end": 2, "label": "EQP"}]}, "pos", "every word needs a span"),
        ({"spans": [{"start": 0, "end": 2, "label": "O"}]}, None, "not an entity label"),
        ({"spans": [{"start": 0, "end": 2, "label": "X"}], "tokens": [[2, 5]]}, None, "its token"),
    ],
)
def test_native_records_that_make_no_sense_for_their_task_are_refused(corpus, record, task, hint):
    with pytest.raises(kintag.InputError, match=hint):
        corpus(json.dumps({"text": "主变已跳闸"} | record), task=task)
