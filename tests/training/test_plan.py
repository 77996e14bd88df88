import pytest

from kintag.document import Document
from kintag.training import plan


@pytest.mark.parametrize(
    ("text", "encoder"),
    [
        ("The breaker tripped. " * 10 + "Café", plan.ENGLISH),
        ("１１０ｋＶ GIS 主变跳闸", plan.CHINESE),
        ("Der Schalter hat ausgelöst.", plan.MULTILINGUAL),
        ("変圧器が停止した", plan.MULTILINGUAL),
        ("Выключатель отключён", plan.MULTILINGUAL),
    ],
)
def test_the_default_encoder_follows_the_script(text, encoder):
    assert plan.default_encoder([Document(text)]) == encoder


@pytest.mark.parametrize(
    ("n_subwords", "steps_an_epoch", "epochs"),
    [(5_000_000, 12_500, 2), (40_000, 100, 8), (900, 8, 25)],
)
def test_a_smaller_corpus_gets_more_epochs(n_subwords, steps_an_epoch, epochs):
    assert plan.n_epochs(n_subwords, steps_an_epoch) == epochs
