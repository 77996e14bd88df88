import numpy as np
from tiny import marked

from kintag.text.splitter import Splitter
from kintag.training.lexicons import WordList
from kintag.training.variations import Variations

ENGLISH = [marked("Trip at [Elm Yard|SITE] ."), marked("A [relay|PART] left [OAK|SITE]")]


def texts(documents, unit, words=(), seed=0):
    lists = [WordList(list(words), ["one"] * len(words), np.ones(len(words)))]
    variations = Variations(documents, lists, "ner", Splitter(unit), seed=seed)
    return [document.text for document in variations.first(400)]


def test_mentions_change_places_only_within_their_label():
    made = set(texts(ENGLISH, "word"))
    assert {"Trip at OAK .", "A relay left Elm Yard", "Trip at Elm OAK ."} <= made
    assert not any("at relay" in text for text in made)


def test_a_word_gives_way_to_one_of_its_type_in_its_own_case():
    words = {
        word for text in texts(ENGLISH, "word", ["elm", "oak", "ash"]) for word in text.split()
    }
    assert {"Ash", "ASH"} <= words
    assert "ash" not in words


def test_chinese_words_are_swapped_whole():
    made = texts([marked("[柳河站|SITE]突然跳闸")], "character", ["突然", "再次"])
    assert {text[-4:] for text in made} == {"突然跳闸", "再次跳闸"}


def test_the_seed_decides():
    assert texts(ENGLISH, "word") == texts(ENGLISH, "word") != texts(ENGLISH, "word", seed=1)
