import numpy as np
import tiny
from hypothesis import given
from hypothesis import strategies as st
from tiny import marked

from kintag.runtime.latticer import Latticer
from kintag.text.hashing import FORM, Hasher, chain
from kintag.text.lexicon import KNOWN, LONGEST_TERM, Lexicon, Words, spell
from kintag.text.mentions import learn_mentions, term_kinds
from kintag.text.splitter import Splitter, words_at
from kintag.text.tables import KIND_ROWS, edge_rows, two_rows
from kintag.text.tagset import TagSet
from kintag.training.examples import examples_of

HASHER, SPLITTER = Hasher(b"key", "character", {ord("變"): ord("变")}), Splitter("character")


def matches(terms, text, hasher=HASHER):
    splitter = Splitter(hasher.unit)
    tokens, lengths = spell(terms, hasher, splitter)
    lexicon = Lexicon.of(tokens, lengths, term_kinds(terms, hasher), lengths, KNOWN)
    reader = Latticer(hasher=hasher, window=16, lexicons=[lexicon])
    return reader([(text, splitter.split(text))]).words


def places(*arguments):
    words = matches(*arguments)
    return list(zip(words.heads.tolist(), words.lengths.tolist(), strict=True))


def test_the_hash_never_changes_and_depends_on_the_key():
    (form, shape), (other, _) = HASHER.tokens(["变", "压"]).tolist()
    assert (form, shape) == (0xA9F82D3790A0928, 0x91B7CDBA7E526EAC)
    bigram = chain(np.array([form], dtype=np.uint64), other)
    assert two_rows(bigram, 1 << 15).tolist() == [[18740, 3199]]
    assert sum(Hasher(b"key", "word", {}).tokens(["McKay-22"])[0].tolist()) == 118094955153645438075
    assert Hasher(b"another", "character", {}).tokens(["变"])[0, FORM] != form


@given(st.sets(st.text("甲乙丙", min_size=1, max_size=5)), st.text("甲乙丙丁", max_size=40))
def test_every_occurrence_of_every_word_is_found(terms, text):
    expected = [(i, len(t)) for t in terms for i in range(len(text)) if text.startswith(t, i)]
    assert places(sorted(terms), text) == sorted(expected)


def test_a_long_text_finds_words_through_the_buckets_as_by_search():
    random, letters = np.random.default_rng(0), [chr(0x4E00 + i) for i in range(20)]
    terms = {"".join(random.choice(letters, random.integers(1, 5))) for _ in range(2000)}
    text = "".join(random.choice(letters, 2000))
    expected = [(i, n) for i in range(2000) for n in range(1, 5) if text[i : i + n] in terms]
    assert places(sorted(terms), text) == [(i, n) for i, n in expected if i + n <= 2000]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 6), st.integers(0, 1)), max_size=12))
def test_each_slot_of_a_token_describes_the_longest_word_and_then_the_last(rows):
    heads, lengths, sources = np.array(rows, dtype=np.intp).reshape(-1, 3).T
    kinds = np.arange(2 * len(rows), dtype=np.uint64).reshape(-1, 2)
    expected = np.zeros((11, 2, 3, 2), dtype=int)
    for i in np.argsort(lengths, kind="stable"):
        head, last = heads[i], heads[i] + lengths[i] - 1
        for role, tokens in enumerate([head, last, slice(head + 1, last)]):
            details = np.array([role, role + 3 * min(lengths[i], 4)])
            expected[tokens, sources[i], role] = chain(kinds[i], details) % KIND_ROWS
    found = edge_rows(Words(heads, lengths, kinds[:, 0], kinds, sources), 11, 2)
    assert found.tolist() == expected.reshape(11, -1).tolist()


@given(st.lists(st.text("甲é a\u0301\u200b😀", max_size=5), max_size=6))
def test_terms_are_split_as_text_is(terms):
    tokens, lengths = spell(terms, HASHER, SPLITTER)
    words = [words_at(term, SPLITTER.split(term)) for term in terms]
    assert lengths.tolist() == list(map(len, words))
    assert tokens.tolist() == [h for own in words for h in HASHER.tokens(own)[:, FORM].tolist()]


def test_width_case_and_script_do_not_hide_a_chinese_term():
    assert places(["SF6 变压器"], "用ｓｆ６變压器") == [(1, 6)]


def test_english_terms_match_whole_words_by_case():
    hasher = Hasher(b"key", "word", {})
    assert places(["Elm Yard", "US"], "Elm Yards told us: Elm  Yard, US", hasher) == [
        (5, 2),
        (8, 1),
    ]


def test_no_word_crosses_a_sentence_or_passes_the_limit():
    assert places(["甲。乙"], "丙丙甲。乙丙丙") == []
    assert places(["甲" * LONGEST_TERM, "甲" * (LONGEST_TERM + 1)], "甲" * 33) == [(0, 32), (1, 32)]


def test_a_token_knows_the_longest_word_that_starts_ends_or_passes_there():
    both, longer = (
        edge_rows(matches(t, "甲乙丙丁"), 4, 1) for t in (["甲乙", "甲乙丙"], ["甲乙丙"])
    )
    assert (both[:, ::2] != 0).tolist() == [[1, 0, 0], [0, 1, 1], [0, 1, 0], [0, 0, 0]]
    assert (both[0] == longer[0]).all()


def test_a_sentence_never_sees_a_mention_that_only_it_has():
    documents = [marked("看[甲乙|A]吧")] * 18 + [marked("看[甲乙|B]吧"), marked("看[丙丁|B]吧")]
    documents += [marked("看[戊|A]己吧")]
    tagset = TagSet(["A", "B"], "ner", "character")
    examples = examples_of(
        tiny.data_of(documents), tagset, SPLITTER, Latticer(hasher=HASHER, window=16)
    )
    lattices = examples.windows
    mentions = learn_mentions(
        lattices.matched, lattices.room, examples.entries["tag"], tagset, HASHER
    )
    a, b = term_kinds(["A", "B"], HASHER)[:, 0].tolist()
    assert mentions.held_out.heads.tolist() == list(range(1, 19 * 4, 4))
    assert set(mentions.held_out.kinds[:, 0].tolist()) == {a}
    later = mentions.lexicon.match(HASHER.tokens(list("丙丁甲乙"))[:, FORM], np.arange(4, 0, -1))
    assert later.kinds[:, 0].tolist() == [b, a]


def test_a_mention_that_runs_over_a_sentences_end_is_left_out():
    documents = [marked("我看了[嗨！兄弟|A]"), marked("嗨！兄弟你好")]
    tagset = TagSet(["A"], "ner", "character")
    examples = examples_of(
        tiny.data_of(documents), tagset, SPLITTER, Latticer(hasher=HASHER, window=16)
    )
    tokens, room = examples.windows.matched, examples.windows.room
    mentions = learn_mentions(tokens, room, examples.entries["tag"], tagset, HASHER)
    assert len(mentions.lexicon.match(tokens, room)) == 0
