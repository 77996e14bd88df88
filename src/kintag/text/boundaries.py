"""The places inside a run of non-space text where one word may end and the next begin.

Rules propose a cut or a join at each place. Corpora disagree about hyphens, clitics and
abbreviations, so each place also has features, whose learned weights can overrule the rules.
"""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate, pairwise

import regex

from kintag.text.forms import UNSPACED, narrow
from kintag.text.graphemes import without_flag_runs

N_BUCKETS = 1 << 18
RULE_WEIGHT = 2.0  # log-odds in favour of the rules, before any evidence

_LETTER = rf"[^\P{{L}}{UNSPACED}]"
_ALNUM = rf"(?:{_LETTER}|[\p{{M}}\p{{Cf}}\d_])"
# Atoms are whole graphemes, so no cut can fall inside one.
_ATOM = regex.compile(
    rf"(?:(?={_LETTER})\X(?:(?!(?i:n't)\b)(?={_LETTER}|\p{{Cf}})\X)*+"
    r"|(?:(?=\d)\X)++|\X)(?:(?=\p{Cf})\X)*+"
)
_CLITIC = r"(?:n't|'(?:s|m|d|re|ve|ll))\b"
_RULES = regex.compile(
    rf"""(?ix)
      (?P<address>
          (?:https?://|www\.) [!-~]{{0,2000}} [a-z0-9/=\#]
        | {_ALNUM} (?:{_ALNUM}|[.+-]){{0,63}} @ [a-z0-9] (?:[a-z0-9.-]{{0,253}} [a-z0-9])?
      )
    | (?P<abbreviation>
          (?:[a-z]\.){{2,8}} (?![a-z]) | (?-i:[A-HJ-Z]\.$)
        | (?:mrs?|ms|dr|prof|st|jr|sr|inc|corp|co|ltd|vs|etc|gen|gov|sen|rep|mt
            |jan|feb|aug|sept?|oct|nov|dec)\. (?![a-z])
      )
    | (?P<clitic> {_CLITIC} )
    | (?P<word>
          (?:[@\#](?={_LETTER}))? {_ALNUM}
          (?: (?: (?!{_CLITIC}) (?: {_ALNUM} | [-'&](?={_ALNUM}) | (?<=\d)[.,:/](?=\d)
                                  | (?-i:\.(?=[a-z])) ) ){{1,256}}+ )*+  # nested, to save memory
      )
    | (?P<mark> [.!?]++ | (?P<same>[-*=_~+`']) (?P=same)*+ | \X )
    """
)


@dataclass(frozen=True, slots=True)
class Boundary:
    position: int
    rule_cuts: bool
    features: list[int]  # buckets

    @property
    def prior(self) -> float:
        return RULE_WEIGHT if self.rule_cuts else -RULE_WEIGHT


def digest(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def boundaries(chunk: str, fused: Mapping[int, int]) -> list[Boundary]:
    """Every candidate cut in a chunk.

    `fused` maps the digest of two words written as one, such as "cannot", to the first's length.
    """
    chunk = narrow(without_flag_runs(chunk))
    atoms: list[str] = []
    for atom in _ATOM.findall(chunk):
        cut = fused.get(digest(atom.lower()), 0)
        atoms += [atom[:cut], atom[cut:]] if 0 < cut < len(atom) and atom.isascii() else [atom]
    if len(atoms) < 2:
        return []
    positions = list(accumulate(map(len, atoms)))
    ruled = {match.end(): match.lastgroup for match in _RULES.finditer(chunk)}
    ends = iter(ruled)
    end = 0
    words = ["", "", *(atom.lower() for atom in atoms), "", ""]
    kinds = ["", "", *map(_kind, atoms), "", ""]
    found = []
    for i, (position, _) in enumerate(pairwise(positions)):
        while end < position:
            end = next(ends)
        # The rule's own reading is part of every feature, so evidence stays within its kind.
        reading = f"{ruled[end]} {end == position} {kinds[i + 2]} {kinds[i + 3]}"
        names = _features(words[i : i + 6], kinds[i : i + 6])
        buckets = [digest(f"{reading} {n} {name}") % N_BUCKETS for n, name in enumerate(names)]
        found.append(Boundary(position, end == position, buckets))
    return found


def _kind(atom: str) -> str:
    if atom[0].isdigit():
        return "0"
    return "a" if atom[0].isalpha() else atom[0]


def _features(words: list[str], kinds: list[str]) -> list[str]:
    """Describe a boundary by the three atoms on either side of it."""
    l3, l2, l1, r1, r2, r3 = words
    kl3, kl2, _, _, kr2, kr3 = kinds
    return [
        "",
        kl2,
        kr2,
        f"{kl2} {kr2}",
        f"{kl3} {kl2} {kr2} {kr3}",
        f"{min(len(l1), 5)} {kl2} {kr2}",
        f"{min(len(l2), 5)} {min(len(l1), 5)} {min(len(r1), 5)} {min(len(r2), 5)}",
        l1,
        r1,
        l2,
        r2,
        f"{l1} {r1}",
        f"{l1} {kr2}",
        f"{l2} {l1} {r1}",
        f"{l1} {r1} {r2}",
        f"{l3} {l2} {l1} {r1} {r2} {r3}",
    ]
