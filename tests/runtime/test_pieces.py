import numpy as np
import pytest
import tiny
from tokenizers import Tokenizer, models, pre_tokenizers

from kintag.runtime.manifest import Framing
from kintag.runtime.pieces import Piecer
from kintag.text.spacing import join
from kintag.training.pretrained import load_piecer


@pytest.fixture(scope="module")
def piecer(encoder):
    return load_piecer(encoder, tiny.config(), "word", window=20)


def pieces(piecer, *words):
    return [piecer.tokenizer.id_to_token(i) for i in piecer([join(words, "word")]).ids]


def test_full_width_and_half_width_look_alike(piecer):
    wide, plain = (piecer([join(words, "word")]) for words in (["Ｅｌｍ", "（２"], ["Elm", "(2"]))
    assert (wide.ids.tolist(), wide.shapes.tolist()) == (plain.ids.tolist(), plain.shapes.tolist())


def test_tokens_that_the_tokenizer_drops_still_get_a_subword(piecer):
    assert pieces(piecer, "\u200e", " ", "\ufffd", "\ud83d") == ["[UNK]"] * 4


def test_text_that_looks_special_is_ordinary(piecer):
    assert pieces(piecer, "[SEP]") == ["[", "s", "]"]


def test_byte_level_vocabularies_see_the_space_before_a_word():
    tokenizer = Tokenizer(models.WordLevel({"?": 0, "Elm": 1, "ĠElm": 2}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    framing = Framing(prefix=[], suffix=[], unknown=0, padding=0, window=20)
    assert pieces(Piecer(tokenizer, framing, "word"), "Elm") == ["ĠElm"]


def test_batches_answer_for_each_token_once_at_its_first_subword(piecer):
    words = ["relay", "zzz", "cable", "q" * 90] * 30
    whole = piecer([join(words, "word"), join([], "word"), join(words[:3], "word")])
    expected = np.array([pieces(piecer, word)[0] for word in words + words[:3]])
    some = [token for *_, start, stop in whole.windows[[1, 2, 7]] for token in range(start, stop)]
    for pieced, tokens in [(whole, range(123)), (whole.only(np.array([1, 2, 7])), some)]:
        read = []
        for rows in pieced.equal_batches(40):
            inputs, owners = pieced.batch(rows)
            assert "mask" not in inputs
            assert inputs["ids"].shape[1] <= 20
            assert inputs["ids"][:, [0, -1]].tolist() == [[2, 3]] * len(rows)
            firsts = inputs["ids"].ravel()[inputs["firsts"]]
            read += zip(owners, map(piecer.tokenizer.id_to_token, firsts), strict=True)
        assert sorted(read) == [(token, expected[token]) for token in tokens]
