"""CSV and TSV, parallel files and folders."""

import csv
import io
import json

import pytest
from tiny import found

import kintag
from kintag.formats.reading import read_corpus, stream
from kintag.settings import Reading

SENTENCES = [
    [("Oak", "B-SITE"), ("Hill", "I-SITE"), (",", "O"), ('"', "O"), ("null", "O"), ("fell", "O")],
    [("#", "O"), ("4", "B-UNIT"), ("ran", "O"), (";", "O")],
]
EXPECTED = [
    ('Oak Hill , " null fell', [("Oak Hill", "SITE")]),
    ("# 4 ran ;", [("4", "UNIT")]),
]


def saved(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


def token_rows(shape):
    rows = []
    for n, sentence in enumerate(SENTENCES, 1):
        rows += [shape(n, i, word, tag) for i, (word, tag) in enumerate(sentence)]
    return rows


def text_rows(shape):
    return [shape(*map(list, zip(*own, strict=True))) for own in SENTENCES]


def span_rows(shape):
    spans = [(0, 8, "SITE"), (2, 3, "UNIT")]
    return [shape(text, *span) for (text, _), span in zip(EXPECTED, spans, strict=True)]


BY_BLANKS = [*SENTENCES[0], ["", ""], *SENTENCES[1]]
TABLES = {
    "blank rows": [["token", "tag"], *BY_BLANKS],
    "no header": BY_BLANKS,
    "sentence ids": [["sentence_id", "words", "labels"], *token_rows(lambda n, i, w, t: [n, w, t])],
    "ids on first rows": [
        ["Sentence #", "Word", "POS", "Tag"],
        *token_rows(lambda n, i, w, t: ["" if i else f"Sentence: {n}", w, "NN", t]),
    ],
    "token numbers": [["", "tag", "token"], *token_rows(lambda n, i, w, t: [i, t, w])],
    "tags between spaces": [
        ["text", "labels"],
        *text_rows(lambda w, t: [" ".join(w), " ".join(t)]),
    ],
    "Python lists": [["id", "tokens", "ner_tags"], *text_rows(lambda w, t: [7, w, t])],
    "NumPy lists": [
        ["tokens", "tags"],
        *text_rows(lambda *both: [f"[{' '.join(map(repr, own))}]" for own in both]),
    ],
    "doccano": [["text", "label"], *span_rows(lambda text, *span: [text, json.dumps([span])])],
    "Python spans": [["text", "entities"], *span_rows(lambda text, *span: [text, [span]])],
    "Label Studio": [
        ["annotator", "label", "text"],
        *span_rows(
            lambda t, a, b, own: [1, json.dumps([{"start": a, "end": b, "labels": [own]}]), t]
        ),
    ],
    "a span a row": [["text", "start", "end", "label"], *span_rows(lambda *row: row)],
}
WAYS = {
    "plain": saved,
    "semicolons": lambda rows: saved(rows, delimiter=";"),
    "tabs": lambda rows: saved(rows, delimiter="\t"),
    "all quoted": lambda rows: "\ufeff" + saved(rows, quoting=csv.QUOTE_ALL, lineterminator="\n"),
    "padded": lambda rows: saved([[*row, "", ""] for row in [*rows, [""] * len(rows[0])]]),
    "typed": lambda rows: "\n".join(
        ", ".join(saved([[cell]]).strip() if cell != "" else "" for cell in row) for row in rows
    ),
    "doubled ends": lambda rows: saved(rows, lineterminator="\r\r\n"),
}
WITH_HEADER = {
    "title": lambda rows: saved([["Shift log, May"], [], *rows]),
    "sep": lambda rows: "sep=;\r\n" + saved(rows, delimiter=";"),
    "capitals": lambda rows: saved([[f" {name.upper()} " for name in rows[0]], *rows[1:]]),
}


@pytest.mark.parametrize("table", TABLES)
def test_a_table_reads_the_same_however_it_was_saved(corpus, table):
    for way, save in (WAYS | (WITH_HEADER if table != "no header" else {})).items():
        for name in ("data.csv", "data.txt"):
            read = corpus(save(TABLES[table]), name)
            assert [(d.text, found(d)) for d in read.documents] == EXPECTED, (way, name)


def test_commas_and_quotes_that_were_typed_as_tokens_are_tokens(corpus):
    content = "\n\n".join("\n".join(map(",".join, sentence)) for sentence in SENTENCES)
    assert [(d.text, found(d)) for d in corpus(content, "data.csv").documents] == EXPECTED


CHINESE_SPANS = [
    ("他住在北京市。", 3, 5, "北京市"),
    ("主变跳闸，已处理", 2, 3, "跳闸"),
    ("套管渗油", 0, 1, "套管"),
]


def chinese_spans(shift, n_columns):
    rows = [[text, "X", start, end + shift, own] for text, start, end, own in CHINESE_SPANS]
    return saved([row[:n_columns] for row in [["text", "label", "start", "end", "mention"], *rows]])


@pytest.mark.parametrize(
    ("shift", "n_columns", "ends"), [(1, 4, None), (1, 5, None), (0, 5, None), (0, 4, "inclusive")]
)
def test_spans_are_whole_whichever_way_their_ends_count(corpus, shift, n_columns, ends):
    read = corpus(chinese_spans(shift, n_columns), ends=ends).documents
    assert [found(d) for d in read] == [[(row[-1], "X")] for row in CHINESE_SPANS]


def test_ends_that_look_inclusive_are_not_read_short(corpus):
    with pytest.raises(kintag.InputError, match=r":2: .*--ends inclusive .*'北京市'.*'北京'"):
        corpus(chinese_spans(0, 4))
    assert found(corpus(chinese_spans(0, 4), ends="exclusive").documents[0]) == [("北京", "X")]


def test_a_token_may_hold_a_space(corpus):
    (document,) = corpus("word,tag\nOak Hill,B-SITE\nfell,O\nover,O\n").documents
    assert [token.text for token in document.tokens] == ["Oak Hill", "fell", "over"]


def test_an_empty_row_does_not_end_a_sentence_that_has_an_id(corpus):
    rows = TABLES["sentence ids"]
    assert len(corpus(saved([*rows[:3], [], *rows[3:]])).documents) == 2


@pytest.mark.parametrize("joiner", ["", " ", "\2"])
def test_chinese_rows_have_a_tag_a_character(corpus, joiner):
    tags = (joiner or " ").join(["B-SITE", "I-SITE", "O", "O"])
    (document,) = corpus(f"{joiner.join('东站跳闸')}\t{tags}\n").documents
    assert (document.text, found(document)) == ("东站跳闸", [("东站", "SITE")])


def test_a_table_of_texts_keeps_them_as_they_are_with_their_other_columns(write):
    texts = ['Oak "Hill", north\r\nfell ', "主变跳闸"]
    path = write(saved([["id", "Text", "label"], *([1, own, "fault"] for own in texts)]), "in.csv")
    for documents in (kintag.read(path), stream(path, Reading()).documents):
        assert [d.to_dict() for d in documents] == [
            {"text": own, "id": "1", "label": "fault"} for own in texts
        ]


def test_quotes_between_tabs_that_no_spreadsheet_wrote_are_text(corpus):
    texts = ['"Stop" said the crew', '"It fell', 'and so on"']
    read = corpus("id\ttext\n" + "".join(f"1\t{text}\n" for text in texts), "in.tsv")
    assert [document.text for document in read.documents] == texts


def test_an_unknown_header_needs_the_text_column_named(corpus):
    content = "when,report\nMay,Oak Hill fell\n"
    with pytest.raises(kintag.InputError, match="--text-column"):
        corpus(content, "in.csv")
    assert corpus(content, "in.csv", text_column="report").documents[0].text == "Oak Hill fell"


@pytest.mark.parametrize(
    ("row", "hint"),
    [
        ("Oak, Hill,B-SITE I-SITE", "3 cells"),
        ('"Oak Hill,B-SITE I-SITE', "quotes"),
        ("Oak Hill fell,B-SITE I-SITE", "3 tokens but 2 tags"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(corpus, row, hint):
    with pytest.raises(kintag.InputError, match=f":4: .*{hint}"):
        corpus("text,tags\n" + "All clear,O O\n" * 2 + row + "\n", "in.csv")


def test_half_a_surrogate_pair_in_a_python_list_is_refused(corpus):
    with pytest.raises(kintag.InputError, match=r":2: .*not a whole list"):
        corpus("tokens,tags\n['\\ud83d'],['O']\n")


def write_pair(write, tokens, tags):
    lines = [[" ".join(own) for own in zip(*sentence, strict=True)] for sentence in SENTENCES]
    return [
        write("\n".join(own), n)
        for own, n in zip(zip(*lines, strict=True), (tokens, tags), strict=True)
    ]


@pytest.mark.parametrize("names", [("sentences.txt", "tags.txt"), ("seq.in", "seq.out")])
def test_parallel_files_are_found_from_either_half_or_their_folder(write, tmp_path, names):
    for given in (*write_pair(write, *names), tmp_path):
        assert [(d.text, found(d)) for d in kintag.read(given)] == EXPECTED


def test_parallel_files_with_other_names_need_the_format(write):
    tokens, tags = write_pair(write, "a.txt", "b.txt")
    assert [(d.text, found(d)) for d in kintag.read(tokens, format="parallel")] == EXPECTED
    tags.write_text(tags.read_text() + " O")
    with pytest.raises(kintag.InputError, match=r"b\.txt:2: .*5 tags for the 4 tokens"):
        kintag.read(tokens, format="parallel")


def test_a_folder_is_read_in_order_without_what_is_not_data(write, tmp_path):
    (tmp_path / "may").mkdir()
    write("Oak B-SITE\nfell O\n\nElm I-SITE\nfell O\n\nAsh B-SITE\n", "part10.txt")
    write("All O\n", "part2.txt")
    write('{"text": "Fir fell", "label": [[0, 3, "SITE"]]}', "may/more.jsonl")
    for name in ("README.md", ".DS_Store", "part2.txt.bak"):
        write("Read me first", name)
    read = read_corpus(tmp_path, Reading())
    assert [(d.text[:3], d.extra["document"]) for d in read.documents[:3]] == [
        ("Fir", "may/more.jsonl"),
        ("All", "part2.txt"),
        ("Oak", "part10.txt"),
    ]
    assert "(from part10.txt:4)" in read.summary()
    assert "left out: 2 (from README.md, part2.txt.bak)" in read.summary()


def test_a_folder_that_holds_a_test_set_is_not_trained_on(write, tmp_path):
    for name in ("train.txt", "test.txt"):
        write("Oak B-SITE\nfell O\n", name)
    with pytest.raises(kintag.InputError, match=r"both train\.txt and test\.txt"):
        kintag.train(tmp_path, output=tmp_path / "model")
