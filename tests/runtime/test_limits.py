import shutil

import pytest
import tiny
from tiny import marked

import kintag
from kintag.limits import LONGEST_CORRECTION, LONGEST_TEXT, MOST_MATCHES
from kintag.settings import MOST_LABELS

CHAIN = ["哈" * n for n in range(1, MOST_MATCHES + 2)]


@pytest.fixture
def tagger(lattice_model, tmp_path):
    return kintag.load(shutil.copytree(lattice_model, tmp_path / "model"))


@pytest.mark.parametrize(
    "call",
    [
        lambda tagger, text: tagger.tag(text),
        lambda tagger, text: list(tagger.tag_many(["Ok", kintag.Document(text)])),
        lambda tagger, text: tagger.tag_tokens([text[2:], "a"]),
        lambda tagger, text: kintag.suggest(tagger, [text]),
    ],
)
def test_a_text_past_the_limit_is_refused(ner, call):
    with pytest.raises(kintag.KintagError, match="at most 20,000,000 characters"):
        call(ner, "a" * (LONGEST_TEXT + 1))


def test_a_long_correction_is_refused_even_if_it_starts_blank(tagger):
    with pytest.raises(kintag.InputError, match="at most 100,000"):
        tagger.memory.add([marked(" " * LONGEST_CORRECTION + "[主变|PART]")])


def test_a_term_of_one_endless_word_is_refused(ner):
    with pytest.raises(kintag.KintagError, match="at most 10,000 characters"):
        ner.terms.add([("a" * 10_001, "SITE")], force=True)


@pytest.mark.parametrize("force", [False, True])
def test_terms_may_nest_up_to_the_limit(tagger, force):
    tagger.terms.add([(term, "SITE") for term in CHAIN[1:]], force=force)
    assert tagger.tag("哈" * 200).text
    with pytest.raises(kintag.KintagError, match=f"{len(CHAIN)} terms would match"):
        tagger.terms.add([(CHAIN[0], "SITE")], force=force)
    assert len(tagger.terms.list()) == MOST_MATCHES


def test_word_lists_and_mentions_may_not_nest_further(tmp_path, write):
    nested = [marked(f"[{name}|SITE]和{'甲' * len(name)}。") for name in CHAIN]
    file = tiny.write_jsonl(tmp_path / "train.jsonl", nested)
    options = {"output": tmp_path / "model", "dev": file, "quiet": True}
    with pytest.raises(kintag.InputError, match=r"data\.txt: 21 terms would match"):
        kintag.train(file, lexicon=write("\n".join(CHAIN)), mentions=False, **options)
    with pytest.raises(kintag.KintagError, match=r"21 terms would match.*--no-mentions"):
        kintag.train(file, **options)


def test_labels_past_the_limit_are_refused_and_add_nothing(tagger):
    labels = [f"L{n}" for n in range(MOST_LABELS - len(tagger.labels) + 1)]
    with pytest.raises(kintag.KintagError, match=f'"{labels[-1]}" would pass the limit'):
        tagger.terms.add([(label, label) for label in labels], force=True)
    with pytest.raises(kintag.InputError, match=f'"{labels[-1]}" would pass the limit'):
        tagger.memory.add([marked(f"[主变|{label}]") for label in labels])
    assert tagger.labels == ["PART", "SITE"]
