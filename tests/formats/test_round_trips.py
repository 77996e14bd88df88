import shutil
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from tiny import chinese_sentences, english_pos_columns, entity_columns, found, marked

import kintag
from kintag.document import Document, Span

BY_OFFSETS = ["jsonl", "doccano", "label-studio", "cluener", "brat", "docbin"]
BY_TOKENS = ["conll", "conllu", "hf", "parquet"]
CHINESE = list(chinese_sentences(20))
CORPORA = {
    "entities": "-DOCSTART- O\n\n" + entity_columns(20) + "All O\nclear O\n",
    "english": english_pos_columns(20) + "\nIt\tPRON\n\xa0\tX\n\xa0fell\tVERB\n",
    "chinese": "".join("".join(f"{w}\t{t}\n" for w, t in words) + "\n" for words in CHINESE),
    "segmented": "".join(" ".join(w for w, _ in words) + "\n" for words in CHINESE),
}

ODD = st.sampled_from(
    ["\r\n", "\n", " ", "  ", "🔥", "👩‍🔧", "é", "\u200b", "#", '"', "\t", "站", "O"]
)
TEXT = st.lists(
    ODD | st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=4), max_size=4
).map("".join)
MENTION = TEXT.map(str.strip).filter(bool)
VISIBLE = MENTION.filter(lambda text: text[0].isalnum() and text[-1].isalnum())


@st.composite
def documents(draw, mention):
    text, spans = draw(TEXT), []
    for label in draw(st.lists(st.sampled_from(["SITE", "设备", "a-b"]), min_size=1, max_size=3)):
        own = draw(mention)
        spans.append(Span(len(text), len(text) + len(own), label, own))
        text += own + draw(TEXT)
    return Document(text, spans)


@pytest.fixture
def again(tmp_path):
    def again(documents, format, task=None, **options):
        shutil.rmtree(folder := tmp_path / "out", ignore_errors=True)
        folder.mkdir()
        kintag.write(documents, folder / "data", format=format, task=task)
        return kintag.read(folder / "data", task=task, **options)

    return again


def content(documents):
    return [(document.text, document.spans) for document in documents]


@pytest.mark.parametrize("format", BY_OFFSETS + BY_TOKENS)
def test_every_task_survives_every_format_with_no_options(write, again, format):
    for name, text in CORPORA.items():
        originals = kintag.read(write(text))
        assert len(originals) >= 20
        assert content(again(originals, format)) == content(originals), name


quickly = settings(suppress_health_check=list(HealthCheck), max_examples=40)


@pytest.mark.parametrize("format", BY_OFFSETS)
@quickly
@given(documents(MENTION))
def test_offsets_survive_any_text(again, format, document):
    assert content(again([document], format, "ner")) == content([document])


@pytest.mark.parametrize("format", ["hf", "parquet"])
@quickly
@given(documents(VISIBLE))
def test_rows_of_tokens_keep_any_text_and_its_spacing(again, format, document):
    assert content(again([document], format, "ner")) == content([document])


@pytest.mark.parametrize("to", ["conll", "conllu"])
@quickly
@given(documents(VISIBLE))
def test_column_files_keep_the_letters_of_any_span(again, tmp_path, to, document):
    def letters(document):
        return [("".join(filter(str.isalnum, text)), label) for text, label in found(document)]

    kintag.write([document], tmp_path / "data", format=to, task="ner")
    (read,) = kintag.read(tmp_path / "data", format=to, task="ner")
    assert letters(read) == letters(document)
    assert all(span.text == read.text[span.start : span.end] for span in read.spans)


@pytest.mark.parametrize("format", BY_OFFSETS)
def test_overlapping_spans_and_unlabelled_texts_survive(again, format):
    spans = [Span(0, 2, "LOC", "白沙"), Span(0, 5, "ORG", "白沙供电局")]
    originals = [Document("白沙供电局复电", spans), Document("未标注"), Document("无事", [])]
    assert content(again(originals, format)) == content(originals)


@pytest.mark.parametrize("format", ["jsonl", "hf", "parquet", "docbin"])
def test_what_is_unknown_stays_unknown(again, format):
    partial = replace(marked("[Oak|SITE] and Elm"), partial=True, outside=((4, 7),))
    (read,) = again([partial], format, "ner")
    assert replace(read, presplit=False) == partial


@pytest.mark.parametrize("format", ["doccano", "label-studio", "brat"])
def test_a_models_silence_is_not_written_as_a_review(tmp_path, format):
    kintag.write([Document("All clear", [])], tmp_path / "out", format=format, predicted=True)
    assert kintag.read(tmp_path / "out")[0].spans is None
