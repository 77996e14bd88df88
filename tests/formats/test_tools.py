"""The exports of annotation tools."""

import json

import pytest
from tiny import found, marked

import kintag
from kintag.formats import remarks
from kintag.formats.reading import read_corpus
from kintag.scoring.scores import score
from kintag.settings import Reading


def edges(document):
    return [(span.start, span.end) for span in document.spans]


def region(start, end, label="SITE", **value):
    value |= {"start": start, "end": end, "labels": [label]}
    return {"from_name": "label", "to_name": "text", "type": "labels", "value": value}


def task(text, *results, **annotation):
    return {"data": {"text": text}, "annotations": [{"result": list(results)} | annotation]}


FELL = {"text": "Oak Hill fell", "label": [[0, 8, "SITE"]]}
ENTITY = {"id": 3, "start_offset": 0, "end_offset": 8, "label": "SITE"}


@pytest.mark.parametrize(
    "content",
    [
        [FELL],
        [{"data": "Oak Hill fell", "label": FELL["label"]}],
        [{"text": "Oak Hill fell", "labels": FELL["label"]}],
        [{"text": "Oak Hill fell", "entities": [ENTITY], "label": ["outage"], "relations": []}],
        [FELL | {"label": FELL["label"] * 2}],
        json.dumps(FELL, indent=2),
        json.dumps([FELL]),
        "\ufeff\r\n" + json.dumps(FELL) + ",\r\n\r\n",
    ],
)
def test_doccano_reads_the_same_in_all_its_shapes(corpus, content):
    read = corpus(content)
    assert (read.format, found(read.documents[0])) == ("doccano", [("Oak Hill", "SITE")])


def test_doccano_counts_utf16_units_both_ways(corpus, tmp_path):
    read = corpus([{"text": "🔥🔥 Fire at Oak Hill today", "label": [[13, 21, "SITE"]]}])
    assert (edges(read.documents[0]), found(read.documents[0])[0][0]) == ([(11, 19)], "Oak Hill")
    kintag.write(read.documents, tmp_path / "out", format="doccano")
    assert json.loads((tmp_path / "out").read_text())["label"] == [[13, 21, "SITE"]]


def test_utf16_units_stand_where_no_word_edges_can_tell(corpus):
    read = corpus([{"text": "𠮷田今晨青石站跳闸了", "label": [[5, 8, "SITE"]]}])
    assert found(read.documents[0]) == [("青石站", "SITE")]


@pytest.mark.parametrize(
    ("text", "span", "option", "mention"),
    [
        ("Log\r\nDay\r\nFire at Oak Hill today", [16, 24], {"crlf": "one"}, "Oak Hill"),
        ("日志\r\n今晨青石站跳闸", [5, 8], {"crlf": "one"}, "青石站"),
        ("日志\r\n今晨青石站跳闸", [6, 9], {"crlf": "two"}, "青石站"),
        ("🔥🔥 Fire at Oak Hill today", [11, 19], {"offsets": "code-points"}, "Oak Hill"),
    ],
)
def test_a_shifted_span_stops_the_reading_and_names_the_option(corpus, text, span, option, mention):
    records = [FELL, {"text": text, "label": [[*span, "SITE"]]}]
    ((name, value),) = option.items()
    with pytest.raises(kintag.InputError, match=f":2: .*--{name} {value} it is '{mention}' at"):
        corpus(records)
    assert found(corpus(records, **option).documents[1]) == [(mention, "SITE")]


def test_offsets_after_a_crlf_need_no_option_if_the_file_bears_them_out(corpus):
    english = corpus([{"text": "Log\r\nFire at Oak Hill today", "label": [[13, 21, "SITE"]]}])
    assert found(english.documents[0]) == [("Oak Hill", "SITE")]
    known = {"text": "青石站复电", "label": [[0, 3, "SITE"]]}
    chinese = corpus([known, {"text": "日志\r\n今晨青石站跳闸", "label": [[6, 9, "SITE"]]}])
    assert found(chinese.documents[1]) == [("青石站", "SITE")]


def test_an_empty_label_is_unreviewed_unless_it_is_called_a_true_negative(corpus):
    records = [{"text": "All clear", "label": []}, FELL]
    read = corpus(records)
    assert (read.documents[0].spans, read.remarks.counts) == (None, {remarks.UNREVIEWED: 1})
    assert corpus(records, true_negatives=True).documents[0].spans == []


def test_a_record_without_text_is_refused_with_its_line(corpus):
    with pytest.raises(kintag.InputError, match=r':2: .*"text"'):
        corpus([FELL, {"label": [[0, 1, "SITE"]]}])


def test_odd_spans_are_kept_by_their_rules_and_counted(corpus):
    read = corpus(
        [
            {"text": "白沙供电局已复电", "label": [[0, 5, "ORG"], [0, 2, "LOC"]]},
            {"text": "Fire at Oak Hill today", "label": [[7, 17, "SITE"]]},
            {"text": "Rated 220kV", "label": [[6, 9, "NUM"]]},
        ]
    )
    assert list(map(edges, read.documents)) == [[(0, 2), (0, 5)], [(8, 16)], [(6, 9)]]
    lines = {remarks.OVERLAPPING: 1, remarks.TRIMMED: 2, remarks.MISALIGNED: 3}
    for kind, line in lines.items():
        assert f"{kind}: 1 (from line {line})" in read.summary()
    longest = marked("[白沙供电局|ORG]已复电")
    assert score(read.documents[:1], [longest], "ner").overall.recall == 0.5


@pytest.mark.parametrize(
    ("text", "result", "mention"),
    [
        ("Crew at Oak  Hill.", region(8, 17, text="Oak Hill"), "Oak  Hill"),
        ("Crew at Oak\nHill.", region(8, 16, text="Oak\\nHill"), "Oak\nHill"),
        ("🔥🔥 at Oak Hill today", region(6, 14, text="Oak Hill"), "Oak Hill"),
        ("🔥🔥 at Oak Hill today", region(8, 16, text="Oak Hill"), "Oak Hill"),
        ("A\r\nB\r\nOak Hill today", region(4, 12, text="Oak Hill"), "Oak Hill"),
        ("https://a.example/b", region(0, 19, text="https://a.example/b"), "https://a.example/b"),
    ],
)
def test_label_studio_offsets_follow_the_spans_own_text(corpus, text, result, mention):
    (document,) = corpus(json.dumps([task(text, result)])).documents
    assert (document.text, found(document)) == (text, [(mention, "SITE")])


@pytest.mark.parametrize(
    ("bad", "hint"),
    [
        (task("/data/upload/2/day log.txt", region(0, 8)), "reference to a file"),
        (task("https://a.example/get?id=1", region(0, 8)), "reference to a file"),
        ({"data": {"text": "s3://logs/day.txt"}}, "reference to a file"),
        (task("Oak Hill fell", region(0, 3, text="Elm")), "covers 'Oak'"),
        (task("Oak", region(0, 9)), "outside the text"),
    ],
)
def test_a_bad_task_in_a_one_line_export_is_named_by_its_number(corpus, bad, hint):
    with pytest.raises(kintag.InputError, match=f":record 2: .*{hint}"):
        corpus(json.dumps([task("Fine"), bad]))


def test_only_what_a_person_submitted_is_a_label(corpus):
    oak, text = region(0, 3), "Oak fell"
    rivals = [{"result": [oak], "ground_truth": True}, {"result": [region(4, 8)]}]
    tasks = [
        task(text),
        task(text, oak, was_cancelled=True),
        {"data": {"text": text}, "annotations": [], "predictions": [{"result": [oak]}]},
        {"data": {"body": text}, "annotations": rivals},
    ]
    read = corpus(json.dumps(tasks, indent=1))
    assert [d.spans and edges(d) for d in read.documents] == [[], None, None, [(0, 3)]]
    assert "annotations differ" in read.summary()
    assert edges(corpus(tasks, predictions=True).documents[2]) == [(0, 3)]


def test_label_studios_flat_export_is_read(corpus):
    rows = [
        {"id": 1, "annotation_id": 7, "text": "All clear"},
        {"id": 2, "annotation_id": 8, "text": "Oak fell", "ner": [region(0, 3)["value"]]},
    ]
    assert list(map(found, corpus(json.dumps(rows)).documents)) == [[], [("Oak", "SITE")]]


def test_cluener_ends_are_inclusive_and_its_label_may_be_absent(corpus):
    record = {"text": "青石站跳闸", "label": {"site": {"青石站": [[0, 2]]}}}
    read = corpus([{"text": "复电"}, record])
    assert [d.spans and edges(d) for d in read.documents] == [None, [(0, 3)]]
    with pytest.raises(kintag.InputError, match="covers '青石站跳'"):
        corpus([record | {"label": {"site": {"青石站": [[0, 3]]}}}])


DAY = "Day log\r\nValve and fan checks\r\n"


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        (DAY, "T1\tTASK 19 29\tfan checks\n"),
        (DAY, "T1\tTASK 18 28\tfan checks\r\n"),
        (DAY, "T1 TASK 19 22;23 29 fan checks\n\nA1\tDone T1\n"),
        (DAY.replace("\r", ""), "T1\tTASK 19 29\tfan checks"),
        ("\ufeff" + DAY, "\ufeffT1\tTASK 19 29\tfan checks\n"),
        ("\ufeff" + DAY, "T1\tTASK 20 30\tfan checks\n"),
    ],
)
def test_brat_offsets_are_checked_against_the_text_column(write, tmp_path, text, spans):
    for given in (write(text, "day.txt"), write(spans, "day.ann"), tmp_path)[::-1]:
        (document,) = kintag.read(given)
        assert (document.text, found(document)) == (text.lstrip("\ufeff"), [("fan checks", "TASK")])


def test_a_discontinuous_span_is_never_widened_and_counts_as_missed(write, tmp_path):
    write(DAY, "day.txt")
    spans = "T1\tTASK 9 14;23 29\tValve checks\nT2\tTASK 19 29\tfan checks\n"
    read = read_corpus(write(spans, "day.ann"), Reading())
    (document,) = read.documents
    assert found(document) == [("fan checks", "TASK")]
    assert read.remarks.counts == {remarks.DISCONTINUOUS: 1}
    widened = marked("Day log\r\n[Valve and fan checks|TASK]\r\n")
    assert vars(score([document], [widened], "ner").overall) == {
        "gold": 2,
        "found": 1,
        "correct": 0,
    }
    for format in ("jsonl", "brat"):
        kintag.write([document], tmp_path / format, format=format)
        assert kintag.read(tmp_path / format) == [document]


def test_brat_texts_without_spans_are_unreviewed_and_faults_name_their_file(write, tmp_path):
    for name, spans in (("a", ""), ("b", "T1\tSITE 0 3\tOak\n")):
        write("Oak fell", f"{name}.txt")
        write(spans, f"{name}.ann")
    write("Not begun", "c.txt")
    assert [d.spans and edges(d) for d in kintag.read(tmp_path)] == [None, [(0, 3)], None]
    assert kintag.read(tmp_path, true_negatives=True)[0].spans == []
    write("T1\tSITE 0 3\tOak\nT2\tSITE 4 8\tfall\n", "b.ann")
    with pytest.raises(kintag.InputError, match=r"b\.ann:2: .*covers 'fell'"):
        kintag.read(tmp_path)
