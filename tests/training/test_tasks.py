"""Each task, from a file to raw text tagged by the saved model."""

import json
import random

import pytest
import tiny
from tiny import found, marked, partly

import kintag
from kintag.text.spacing import join


def test_segmentation_ignores_width_and_respects_spaces(trained):
    lines = [" ".join(word for word, _ in words) for words in tiny.chinese_sentences(200)]
    tagger = kintag.load(trained("\n".join(lines), head="crf", memory_tokens=500))
    assert tagger.task == "cws"
    document = tagger.tag("柳河110断路器再次跳闸。")
    assert [token.text for token in document.tokens] == [
        "柳河",
        "110",
        "断路器",
        "再次",
        "跳闸",
        "。",
    ]
    assert {span.label for span in document.spans} == {"WORD"}
    wide = "２２０ｋＶ\u3000柳河變電站（＃１母線）"
    assert "".join(span.text for span in tagger.tag(wide).spans) == wide.replace("\u3000", "")
    assert not any(" " in span.text for span in tagger.tag("柳河断 路器跳 闸。").spans)
    (evidence,) = tagger.tag("柳河1母线已复电。", evidence=1).spans[2].evidence
    assert evidence.text[evidence.start : evidence.end] == "母线"

    tagger.memory.add([marked("[柳河母线|WORD][已|WORD][复 电|WORD][。|WORD]")])
    assert [span.text for span in tagger.tag("柳河母线已复 电。").spans] == [
        "柳河母线",
        "已",
        "复 电",
        "。",
    ]
    assert tagger.tag("柳河母线再次跳闸。").spans[0].text == "柳河母线"
    with pytest.raises(kintag.InputError, match="every word needs a span"):
        tagger.memory.add([marked("[柳河|WORD]母线")])


@pytest.mark.slow
def test_chinese_parts_of_speech_are_found_jointly_with_the_words(trained, write):
    def columns(seed):
        sentences = tiny.chinese_sentences(200, seed)
        return "".join("".join(f"{w}\t{t}\n" for w, t in words) + "\n" for words in sentences)

    tagger = kintag.load(trained(columns(0), trained_layers=1))
    (expected,) = tiny.chinese_sentences(1, seed=5)
    assert found(tagger.tag("".join(word for word, _ in expected))) == expected
    odd = ["青石", "站主", "变 跳闸", "\u200b"]
    assert [span.text for span in tagger.tag_tokens(odd).spans] == odd
    record = kintag.evaluate(tagger, write(columns(1))).to_dict()
    assert record["accuracy"] > 0.95
    assert record["joint"]["f1"] > 0.95

    tagger.memory.add([partly("柳河[1母线|NOUN]已复电。")])
    assert found(tagger.tag("柳河1母线已复电。"))[:2] == [("柳河", "PROPN"), ("1母线", "NOUN")]
    words = ["柳河", "1", "母线", "已", "复电", "。"]
    assert [span.text for span in tagger.tag_tokens(words).spans] == words


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"encoder": "lattice"}], ids=["transformer", "lattice"])
def test_tokens_that_a_tokenizer_drops_or_reserves_are_learned_and_cited(trained, options):
    odd = ["\u200e", "\u00ad", "\ufffd", "\u200b", "\x00", "[SEP]", "<s>", "##x", "👩\u200d🔧"]
    rng, documents = random.Random(0), []
    for _ in range(200):
        pairs = [(rng.choice(words), tag) for tag, words in tiny.ENGLISH_WORDS.items()]
        pairs.insert(rng.randrange(5), (rng.choice(odd), "X"))
        text, offsets = join([word for word, _ in pairs], "word")
        tokens = zip(offsets.tolist(), pairs, strict=True)
        spans = [kintag.Span(*edges, tag, word) for edges, (word, tag) in tokens]
        documents.append(kintag.Document(text, spans, offsets, presplit=True))
    content = "".join(json.dumps(document.to_dict()) + "\n" for document in documents)
    tagger = kintag.load(trained(content, task="pos", memory="knn", **options))
    for word in odd:
        spans = tagger.tag_tokens(["the", "fan", word, "run", "today"], evidence=1).spans
        assert [span.label for span in spans] == ["DET", "NOUN", "X", "VERB", "ADV"]
        (cited,) = spans[2].evidence
        assert (spans[2].text, cited.text[cited.start : cited.end] in odd) == (word, True)


def test_english_is_split_the_way_the_training_data_was(trained):
    tagger = kintag.load(trained(tiny.english_pos_columns(200)))
    assert found(tagger.tag("the pump-fan don't stop today.")) == list(
        zip(
            ["the", "pump", "-", "fan", "do", "n't", "stop", "today", "."],
            ["DET", "NOUN", "PUNCT", "NOUN", "AUX", "PART", "VERB", "ADV", "PUNCT"],
            strict=True,
        )
    )
    tagger.memory.add([partly("the [pump-fan|NOUN] don't [stop|NOUN] today.")])
    words = found(tagger.tag("the pump-fan don't stop today."))
    assert (words[1], words[4]) == (("pump-fan", "NOUN"), ("stop", "NOUN"))
    unseen = tagger.tag_tokens(["the", "\u200e", "fan", "\u00ad", "\ufffd", "\u200b"])
    tagger.memory.add([unseen.relabelled(lambda _: "ADV")])
    again = tagger.tag_tokens([token.text for token in unseen.tokens]).spans
    assert [span.text for span in again] == [token.text for token in unseen.tokens]
    assert [span.label for span in again if span.text.isalpha()] == ["ADV", "ADV"]
    tagger.memory.drop_labels(["ADV"])
    assert tagger.tag("a crew run again.").spans[3].label != "ADV"


def test_entities_past_the_first_window_are_learned_and_never_cut_at_a_seam(trained):
    rng = random.Random(0)

    def filler(n):
        return "".join(rng.choice(["the ", "line ", "is ", "clear "]) for _ in range(n))

    documents = [
        marked(f"{filler(rng.randint(20, 45))}[Elm Oak Yard|SITE] {filler(9)}") for _ in range(60)
    ]
    content = "".join(json.dumps(document.to_dict()) + "\n" for document in documents)
    tagger = kintag.load(trained(content, window=16, head="crf", epochs=20, memory="none"))
    for n in range(20, 45):
        assert found(tagger.tag(f"{filler(n)}Elm Oak Yard {filler(20)}")) == [
            ("Elm Oak Yard", "SITE")
        ]


@pytest.mark.parametrize("opener", ["B", "I"], ids=["bio", "iob1"])
def test_an_imported_model_keeps_its_answers(tmp_path, entity_file, capsys, opener):
    blocks = tiny.entity_columns(80).replace("B-", f"{opener}-").strip().split("\n\n")
    sentences = [[row.split() for row in block.split("\n")] for block in blocks]
    names = ["I-SITE", "B-SITE", "O", "B-PART", "I-PART"]
    source = tiny.save_classifier(tmp_path / "source", sentences, names)
    examples = entity_file if opener == "I" else None
    tagger = kintag.import_model(source, output=tmp_path / "model", examples=examples)
    assert f"scheme {'BIO' if opener == 'B' else 'IOB1'}" in capsys.readouterr().err
    text = "The surge arrester at Marsh End failed."
    document = tagger.tag(text)
    assert found(document) == [("surge arrester", "PART"), ("Marsh End", "SITE")]
    assert min(span.score for span in document.spans) > 0.8
    if examples:
        assert tagger.tag(text, evidence=1).spans[1].evidence[0].label == "SITE"
    else:
        with pytest.raises(kintag.ModelError, match="--examples"):
            tagger.tag(text, evidence=1)
        tagger.memory.add([marked("[Ok|SITE]")])
        assert tagger.tag("Ok", evidence=1).spans[0].evidence[0].kind == "correction"


def test_a_bare_encoder_cannot_be_imported(encoder, tmp_path):
    with pytest.raises(kintag.ModelError, match="not a token-classification model"):
        kintag.import_model(encoder, output=tmp_path / "model")
