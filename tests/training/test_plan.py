import pytest

from kintag.document import Document
from kintag.errors import KintagError
from kintag.settings import Settings
from kintag.text.forms import unit_of
from kintag.training import encoders, plan
from kintag.training.data import Data


@pytest.mark.parametrize(
    ("text", "encoder"),
    [
        ("The breaker tripped. " * 10 + "Café", encoders.ENGLISH),
        ("１１０ｋＶ GIS 主变跳闸", encoders.CHINESE),
        ("Der Schalter hat ausgelöst.", encoders.MULTILINGUAL),
        ("変圧器が停止した", encoders.MULTILINGUAL),
        ("Выключатель отключён", encoders.MULTILINGUAL),
    ],
)
def test_the_default_transformer_follows_the_script(text, encoder):
    assert encoders.script_encoder([Document(text)]) == encoder


@pytest.mark.parametrize(
    ("n_subwords", "steps_an_epoch", "epochs"),
    [(5_000_000, 12_500, 2), (40_000, 100, 8), (900, 8, 25)],
)
def test_a_smaller_corpus_gets_more_epochs(n_subwords, steps_an_epoch, epochs):
    assert plan.n_epochs(n_subwords, steps_an_epoch) == epochs


def planned(text, **options):
    data = Data(task="ner", unit=unit_of([text]), labels=[], train=[Document(text)], dev=[])
    return encoders.with_encoder(Settings(**options), data)


@pytest.mark.parametrize(
    ("text", "options", "encoder", "has_lattice", "has_general_lexicon"),
    [
        ("主变跳闸", {}, "lattice", True, True),
        ("主变跳闸", {"lexicon": ["a.txt"]}, "lattice", True, True),
        ("主变跳闸", {"general_lexicon": False}, "lattice", True, False),
        ("主变跳闸", {"lattice": False}, encoders.CHINESE, False, False),
        ("主变跳闸", {"trained_layers": 0}, encoders.CHINESE, False, False),
        ("主变跳闸", {"learning_rate": 5e-5}, encoders.CHINESE, False, False),
        ("主变跳闸", {"lattice": True}, encoders.CHINESE, True, True),
        ("主变跳闸", {"encoder": "a/b", "lexicon": "a.txt"}, "a/b", True, True),
        ("変圧器が停止した", {"encoder": "lattice"}, "lattice", True, False),
        ("It tripped.", {}, encoders.ENGLISH, False, False),
        ("It tripped.", {"encoder": "lattice"}, "lattice", True, False),
    ],
)
def test_chinese_gets_the_lattice_and_its_options_put_it_over_a_transformer(
    text, options, encoder, has_lattice, has_general_lexicon
):
    settings = planned(text, **options)
    assert settings.encoder == encoder
    assert bool(settings.lattice) == has_lattice
    assert bool(settings.general_lexicon) == has_general_lexicon


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoder": "lattice", "layers": 2}, "--lattice-layers"),
        ({"lattice": False, "lexicon": ["a.txt"]}, "--lexicon needs the lattice"),
        ({"general_lexicon": True}, "is Chinese"),
    ],
)
def test_options_that_contradict_each_other_are_refused(options, message):
    with pytest.raises(KintagError, match=message):
        planned("It tripped.", **options)
