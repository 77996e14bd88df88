"""Which column is which, and what is no table at all."""

import pytest
from tiny import found

import kintag
from kintag.formats.reading import stream
from kintag.settings import Reading
from kintag.workflows.comparison import compare


@pytest.fixture
def texts(write):
    def texts(content, name="in.txt", **options):
        return [d.text for d in stream(write(content, name), Reading(**options)).documents]

    return texts


@pytest.mark.parametrize(
    "content",
    [
        "Check the voltage, data, and relays.",
        "Date, data, type\nwere all, in the end, lost\n" + "The line is clear\n" * 5,
        "请核对标题，内容，并及时回复。\n主变跳闸，线路停电，已派人处理。\n母线失压。",
        "Shift log\nAll clear\nCheck the header, body, type, and footer.\nOak, Elm, Ash, Fir",
        "2024-01-01 10:01 | DATA | Trip at Oak\n2024-01-01 10:02 | INFO | Reset",
        "Leak in room, B-101\nSmoke near the lift, B-204\nDoor stuck, E-12",
        "I\tStarted pump at Oak Hill\nE\tTrip at Elm Yard\nI\tReset",
    ],
)
def test_prose_and_logs_are_lines_of_text(texts, content):
    assert texts(content) == content.splitlines()


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("id,text,words", "1,{},4"),
        ("sentence,content", "7,{}"),
        ("data,message", "2024-01-01,{}"),
        ("id,text", "B-101,{}"),
        ("文本,等级", "{},B"),
    ],
)
def test_the_column_of_texts_is_told_from_counts_and_codes(texts, header, row):
    for own in (["Oak Hill fell", "All clear"], ["主变跳闸已处理", "线路复电了"]):
        assert texts("\n".join([header, *map(row.format, own)]), "in.csv") == own


@pytest.mark.parametrize(
    "content",
    [
        "word\tpos\tmarks\nOak\tNNP\tB-X\nfell\tVBD\tO\n\nAll\tDT\tO\n",
        "词,词性,实体\nOak,NNP,B-X\nfell,VBD,O\n,,\nAll,DT,O\n",
        "token,gold,pred\nOak,B-X,O\nfell,O,B-Y\n\nAll,O,O\n",
        "word,ent_type,ent_iob\nOak,X,B\nfell,,O\n\nAll,,O\n",
        "token,tag,review\nOak,B-X,r1\nfell,O,r1\nAll,O,r2\n",
        "token,start,end,tag\nOak,0,3,B-X\nfell,4,8,O\nAll,0,3,O\n",
        ",token,tag\n0,Oak,B-X\n1,fell,O\n2,,\n3,All,O\n",
        "text,word,tag\nOak fell,Oak,B-X\nOak fell,fell,O\nAll,All,O\n",
        "text,entity,type,start,end\nOak fell,Oak,X,0,3\nAll,,,,\n",
        "sentence,text,start,end,label\nOak fell,Oak,0,3,X\nAll,,,,\n",
        "text,word,start,end,label\nOak fell,Oak,0,3,X\nAll,,,,\n",
        'text_a\tlabel\nOak fell\t"B-X, O"\nAll\tO\n',
    ],
)
def test_labels_and_sentences_are_found_in_whichever_columns_hold_them(corpus, content):
    read = [(d.text, found(d)) for d in corpus(content).documents]
    assert read == [("Oak fell", [("Oak", "X")]), ("All", [])]


def test_a_column_called_text_may_hold_tokens(corpus):
    read = corpus("text\tlabel\nIt\tPRP\nfell\tVBD\n\nAll\tDT\n")
    assert (read.task, [d.text for d in read.documents]) == ("pos", ["It fell", "All"])


def test_a_column_called_ner_holds_entities_however_dense(corpus):
    for content in (
        "word,ner\nOak,LOC\nHill,LOC\nfell,O\n",
        [{"tokens": ["Oak", "Hill", "fell"], "ner_tags": ["LOC", "LOC", "O"]}],
    ):
        assert found(corpus(content).documents[0]) == [("Oak Hill", "LOC")]


def test_a_label_with_a_space_does_not_make_rows_of_sentences(corpus):
    (document,) = corpus("Oak\tB-Power Site\nHill\tI-Power Site\nfell\tO\n").documents
    assert found(document) == [("Oak Hill", "Power Site")]


def test_a_header_says_which_of_two_columns_is_the_gold(write):
    path = write("token,pred,gold\nOak,B-X,B-X\nand,O,O\nElm,O,B-X\n")
    assert compare(path, None, Reading(), seen=None).scores.overall.recall == 0.5


def test_quotes_between_tabs_hold_a_line_break_but_never_whole_rows(texts):
    assert texts('id\ttext\n1\t"Oak\n2\tElm\n3\t12"\n', "in.tsv") == ['"Oak', "Elm", '12"']
    assert texts('id\ttext\tby\n1\t"Oak\nHill"\tx\n2\tElm\n', "in.tsv") == ["Oak\nHill", "Elm"]


@pytest.mark.parametrize("content", ['{"text": "Oak"}', "id,report\n1,Oak Hill\n"])
def test_a_mistyped_text_column_is_refused(texts, content):
    with pytest.raises(kintag.InputError, match='"reprot"'):
        texts(content, text_column="reprot")


def test_a_numbered_text_column_leaves_out_a_header_over_numbers(texts):
    assert texts("nummer,bericht\n1,Oak Hill\n2,All clear\n", text_column=2) == [
        "Oak Hill",
        "All clear",
    ]


def test_a_translation_is_not_a_file_of_tags(write):
    write("le chat dort\n", "target.txt")
    assert kintag.read(write("the cat sleeps\n", "source.txt"))[0].spans is None


def test_a_folder_is_tagged_without_its_tags_and_with_its_notes(write, tmp_path):
    write("Oak fell\n", "sentences.txt"), write("B-X O\n", "tags.txt"), write("Elm fell", "may.md")
    assert [d.text for d in stream(tmp_path, Reading()).documents] == ["Elm fell", "Oak fell"]
