"""Two files with a sentence a line: its tokens in one, and their tags in the other."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

from kintag.errors import InputError
from kintag.formats.corpus import Stream
from kintag.formats.remarks import Remarks
from kintag.formats.source import Source
from kintag.formats.styles import style_of
from kintag.formats.tokens import Sentence, read_tokens
from kintag.settings import Reading

_TOKENS = re.compile(
    r"(?<![a-z])(sentences?|sents?|words?|tokens?|texts?|source|src|in|chars?)(?![a-z])"
)
_TAGS = re.compile(r"(?<![a-z])(tags?|labels?|target|tgt|out|ner|bio)(?![a-z])")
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
        words, own = _words(ours[1], len(theirs[1].split())), theirs[1].split()
        if len(words) != len(own):
            place = f"{tokens.path.name}:{ours[0]}"
            problem = f"This line has {len(own)} tags for the {len(words)} tokens of {place}."
            raise InputError(tags.name, theirs[0], problem)
        sentences.append(Sentence(theirs[0], words, own))
    stream = read_tokens(tags.name, "parallel", sentences, reading, Remarks())
    stream.source, stream.files = source.name, [tokens.path, tags.path]
    return stream


def _filled(source: Source) -> list[tuple[int, str]]:
    return [line for line in source.lines() if line[1].strip()]


def _words(line: str, n_tags: int) -> list[str]:
    """A wide space may be a token, and Chinese may have no spaces at all."""
    words = line.split()
    others = [list(filter(None, line.split(" "))), list(line.strip() * (not line.isascii()))]
    return next((own for own in (words, *others) if len(own) == n_tags), words)


def _named_siblings(path: Path) -> list[Path]:
    """Those whose names differ from this one's only as "tokens" does from "tags"."""

    def stems(name: str, pattern: re.Pattern[str]) -> set[str]:
        name = name.lower()
        return {f"{name[: own.start()]}*{name[own.end() :]}" for own in pattern.finditer(name)}

    as_tokens, as_tags = stems(path.name, _TOKENS), stems(path.name, _TAGS)
    if not as_tokens and not as_tags:
        return []
    return sorted(
        other
        for other in path.parent.iterdir()
        if as_tokens & stems(other.name, _TAGS) or as_tags & stems(other.name, _TOKENS)
    )


def _pair(
    source: Source, reading: Reading, siblings: Sequence[Path]
) -> tuple[Source, Source] | None:
    """The file of tokens and the file of tags, if just one sibling makes a pair."""
    pairs = []
    for path in siblings:
        other = Source(path, reading.encoding)
        try:
            both = [(source, other), (other, source)] if other.is_file else []
            fits = [(_fit(*pair), pair) for pair in both]
        except InputError:  # it is not text
            continue
        if fits and (best := max(fits, key=lambda own: own[0]))[0]:
            pairs.append(best[1])
    return pairs[0] if len(pairs) == 1 else None


def _fit(tokens: Source, tags: Source) -> float:
    """0 unless the first lines have a tag a token; then more the fewer kinds of tag there are."""
    ours, theirs = ([line for line in own.head() if line.strip()][:20] for own in (tokens, tags))
    rows = [(line, own.split()) for line, own in zip(ours, theirs, strict=False)]
    fits = [len(_words(line, len(own))) == len(own) for line, own in rows]
    flat = [tag for _, own in rows for tag in own]
    if not flat or not (fits[0] or 2 * sum(fits) > len(rows)) or len(flat) == len(rows) > 1:
        return 0
    is_marked = style_of(flat) != "words"
    are_codes = all(tag.isascii() and len(tag) < 12 for tag in flat) and 2 * sum(fits) > len(rows)
    if ours == theirs or not (is_marked or are_codes):
        return 0
    return 2 * is_marked + bool(_TAGS.search(tags.path.name.lower())) + 1 / len(set(flat))
