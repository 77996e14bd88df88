import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kintag.errors import InputError
from kintag.formats.word2vec import read_vectors
from kintag.formats.wordlist import read_word_list, word_list_writer

PLAIN, WEIGHTED = (
    [("主变", None, None), ("母线", None, None)],
    [("主变", None, 5), ("母线", None, 2)],
)
TYPED = [("主变", "PART", None), ("母线", "PART", None)]


def untyped(*terms):
    return [(term, None, None) for term in terms]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("主变\n母线", PLAIN),
        ("\ufeff# parts\r\n 主变 \r\n\r\n母线\t\r\n", PLAIN),
        ("主变\t5\n母线\t2.0\n", WEIGHTED),
        ("主变 5\n母线\u30002\n", WEIGHTED),
        ("词语,词频\n主变,5\n母线，2\n", WEIGHTED),
        ("主变\tPART\n母线\tPART\n", TYPED),
        ("term\tlabel\n主变\tPART\n母线\tPART\n", TYPED),
        ("主变 设备\n母线 设备\n", [("主变", "设备", None), ("母线", "设备", None)]),
        ("主变 5 n\n母线 nz\n门\n", [("主变", "n", 5), ("母线", "nz", None), ("门", None, None)]),
        ("主变\tn\t5\n", [("主变", "n", 5)]),
        ("SF6 断路器\n母线\n", [("SF6 断路器", None, None), ("母线", None, None)]),
        ("主变\t7\n母线\t7\n", [("主变", "7", None), ("母线", "7", None)]),
        ("主变\t7\n母线\t2\n", [("主变", None, 7), ("母线", None, 2)]),
        ("Route 66\nElm Yard\n", [("Route 66", None, None), ("Elm Yard", None, None)]),
        ("Elm Yard 12\nrelay 3\n", [("Elm Yard", None, 12), ("relay", None, 3)]),
        ("surge arrester PART\nrelay\n", [("surge arrester", "PART", None), ("relay", None, None)]),
        ('"Elm, Inc.",PART\nC#,PART\n', [("Elm, Inc.", "PART", None), ("C#", "PART", None)]),
        ("主变;PART\n母线;PART\n;\n", TYPED),
        ("PART,主变\nPART,母线\n,\n", TYPED),
        ("主变 PART\n母线\tPART\n", TYPED),
        ("sep=,\n序号,设备名称,类型\n1,主变,PART\n2,母线,PART\n", TYPED),
        ("序号,名称\n1,主变\n2,母线\n", PLAIN),
        (
            "主变,PART\n门\n母线\n",
            [("主变", "PART", None), ("门", None, None), ("母线", None, None)],
        ),
        ("220kV 东山站\n110kV 西山站\n", untyped("220kV 东山站", "110kV 西山站")),
        ("1,2-二氯乙烷\n1,3-丁二烯\n", untyped("1,2-二氯乙烷", "1,3-丁二烯")),
        ("Smith, John\nDoe, Jane\n", untyped("Smith, John", "Doe, Jane")),
        ("Route 66\n", untyped("Route 66")),
        ("Elm Yard 5 NOUN\n", [("Elm Yard", "NOUN", 5)]),
        ("#1主变\n", [("#1主变", None, None)]),
    ],
)
def test_word_lists_are_read_as_people_keep_them(write, content, expected):
    entries = read_word_list(write(content), "utf-8", labels=["PART", "7"])
    assert [entry[:3] for entry in entries] == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "data.txt: This word list is empty"),
        ("\ufeff\n  \n# nothing\n", "data.txt: This word list is empty"),
        ("主变".encode("gbk"), "data.txt:1: This is not utf-8"),
        ('{"pattern": "主变"}\n', "data.txt:1: This looks like JSON"),
        ("主变\t1\n\t2\n", "data.txt:2: The column that holds the terms is empty"),
        ("主变、母线、套管\n", "data.txt:1: This may be several terms"),
        ("Windows 10\nBoeing 747\n", "data.txt:1: The numbers could be weights"),
    ],
)
def test_a_bad_word_list_is_refused_by_name(write, content, message):
    with pytest.raises(InputError, match=message):
        read_word_list(write(content), "utf-8")


@pytest.mark.parametrize("header", ["", "2 3\r\n"])
def test_vectors_are_read_with_or_without_a_header(write, header):
    entries = read_vectors(write(header + "变 1 2 3 \r\nElm Yard 0 -1e-1 0.5\r\n"), "utf-8")
    assert [(word, vector[2]) for word, vector in entries] == [("变", 3), ("Elm Yard", 0.5)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no vectors"),
        ("变 1 2 3\n压 1 2\n", "data.txt:2: .* 3 numbers"),
        ("变 1 2\n压 1 2 3\n", "data.txt:2"),
        ("变 1 nan\n", "data.txt:1"),
        ("主变\n母线\n", "data.txt:1"),
    ],
)
def test_bad_vectors_are_refused_by_line(write, content, message):
    with pytest.raises(InputError, match=message):
        list(read_vectors(write(content), "utf-8"))


PIECES = ["名称", "name", "66", "#", "//", " ", ",", ";", '"', "{", "[", "PART", "东山"]
TERMS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join).map(str.strip)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(TERMS.filter(bool), st.sampled_from(["", "PART"])), min_size=1))
def test_a_written_list_reads_back_as_it_was(write, rows):
    text = io.StringIO()
    for row in rows:
        word_list_writer(text)(row)
    entries = read_word_list(write(text.getvalue()), "utf-8", labels=["PART"])
    assert [(entry.term, entry.type or "") for entry in entries] == rows
