"""Two files with a sentence a line: its tokens in one, and their tags in the other."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

from kintag.errors import InputError
from kintag.formats.corpus import Stream
from kintag.formats.remarks import Remarks
from kintag.formats.source import Source
from kintag.formats.styles import PART_OF_SPEECH, style_of
from kintag.formats.tokens import Sentence, read_tokens, words_for
from kintag.settings import Reading

_TOKENS = "sentences sentence sents words word tokens token texts text chars source src in".split()  # noqa: SIM905
_TAGS = ["tags", "tag", "labels", "label", "pos", "ner", "bio", "target", "tgt", "out"]
_MOST_SIBLINGS = 100


def is_half(source: Source, reading: Reading) -> bool:
    """Whether a file has a partner by a usual name, such as sentences.txt and tags.txt."""
    return _pair(source, reading, _named_siblings(source.path)) is not None


def read(source: Source, reading: Reading) -> Stream:
    pair = None
    if source.is_file:
        siblings = sorted(p for p in source.path.parent.iterdir() if p.name != source.path.name)
        named = _named_siblings(source.path)
        pair = _pair(source, reading, named) or _pair(source, reading, siblings[:_MOST_SIBLINGS])
    if pair is None:
        problem = "No one file beside this has a tag for each of its tokens, line by line."
        raise InputError(source.name, None, problem)
    tokens, tags = pair
    sentences = []
    for ours, theirs in zip_longest(*(_filled(own) for own in pair)):
        if ours is None or theirs is None:
            longer, shorter, line = (tokens, tags, ours) if ours else (tags, tokens, theirs)
            problem = f"{shorter.path.name} has ended, and has no line for this one."
            raise InputError(longer.name, line[0], problem)
        words, own = words_for(ours[1], len(theirs[1].split())), theirs[1].split()
        if len(words) != len(own) and not reading.texts_only:
            place = f"{tokens.path.name}:{ours[0]}"
            problem = f"This line has {len(own)} tags for the {len(words)} tokens of {place}."
            raise InputError(tags.name, theirs[0], problem)
        sentences.append(Sentence(theirs[0], words, None if reading.texts_only else own))
    stream = read_tokens(tags.name, "parallel", sentences, reading, Remarks())
    stream.source, stream.files = source.name, [tokens.path, tags.path]
    return stream


def _filled(source: Source) -> list[tuple[int, str]]:
    return [line for line in source.lines() if line[1].strip()]


def _named_siblings(path: Path) -> list[Path]:
    """Those whose names differ from this one's only as "tokens" does from "tags"."""
    name, found = path.name, []
    for word in re.finditer("[A-Za-z]+", name):
        own = word[0].lower()
        for other in _TAGS if own in _TOKENS else _TOKENS if own in _TAGS else ():
            spelled = other.capitalize() if word[0].istitle() else other
            found.append(path.with_name(name[: word.start()] + spelled + name[word.end() :]))
    return [other for other in found if other.is_file()]


def _pair(
    source: Source, reading: Reading, siblings: Sequence[Path]
) -> tuple[Source, Source] | None:
    """The file of tokens and the file of tags, if just one sibling makes a pair."""
    pairs = []
    for path in siblings:
        other = Source(path, reading.encoding)
        try:
            both = [(source, other), (other, source)] if other.is_file else []
            fits = [(_fit(*pair, is_named=reading.format is not None), pair) for pair in both]
        except InputError:  # it is not text
            continue
        if fits and (best := max(fits, key=lambda own: own[0]))[0]:
            pairs.append(best[1])
    return pairs[0] if len(pairs) == 1 else None


def _fit(tokens: Source, tags: Source, *, is_named: bool) -> float:
    """0 unless the first lines have a tag a token; then more the fewer kinds of tag there are."""
    ours, theirs = ([line for line in own.head() if line.strip()][:20] for own in (tokens, tags))
    rows = [(line, own.split()) for line, own in zip(ours, theirs, strict=False)]
    fits = [len(words_for(line, len(own))) == len(own) for line, own in rows]
    flat = [tag for _, own in rows for tag in own]
    if not flat or not (fits[0] or 2 * sum(fits) > len(rows)) or len(flat) == len(rows) > 1:
        return 0
    is_marked = style_of(flat) != "words" or (is_named and all(map(str.isdecimal, flat)))
    # A translation has about a word for each word too.
    is_called = bool(re.search("tag|label|pos", tags.path.name.lower()))
    are_parts = all(map(PART_OF_SPEECH.fullmatch, flat)) and 2 * sum(fits) > len(rows)
    if ours == theirs or not (is_marked or (are_parts and (is_called or is_named))):
        return 0
    return 2 * is_marked + is_called + 1 / len(set(flat))
