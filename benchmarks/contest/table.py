"""A corpus's rows in Markdown, with the peers that win and the targets."""

from collections.abc import Iterator
from dataclasses import dataclass

from contest.corpus import Corpus
from contest.entrants import CRFSUITE, SPACY, STOCK
from contest.measuring import Row


@dataclass(frozen=True)
class Target:
    peer: str
    ratio: float  # of speeds
    f1: float | None  # or else a point above the peer's


TARGETS = {
    "conll": [Target(STOCK, 2.5, 91.0), Target(SPACY, 3, 86.0)],
    "resume": [Target(CRFSUITE, 1, None)],
    "cluener": [Target(CRFSUITE, 1, None)],
}


def table(corpus: Corpus, rows: list[Row]) -> Iterator[str]:
    peers = [row for row in rows if row.entrant.is_peer]
    baselines = [row for row in peers if row.entrant.name in (STOCK, SPACY, CRFSUITE)]
    ratios = [f"× {row.entrant.name}" for row in baselines]
    speed = f"{corpus.unit.capitalize()}/s (range)"
    yield _line([corpus.title, "F1 (95% interval)", speed, *ratios, "Where a peer wins"])
    yield f"|---|---|--:|{'--:|' * len(ratios)}---|"
    for row in rows:
        own = row.standing
        yield _line(
            [
                _name(row),
                f"{own.f1:.2f} ({own.low:.1f}–{own.high:.1f})",
                f"{row.rate:,.0f} ({min(row.rates):,.0f}–{max(row.rates):,.0f})",
                *(_ratio(row.against(baseline)) for baseline in baselines),
                "" if row.entrant.is_peer else _losses(row, peers),
            ]
        )


def verdicts(corpus: Corpus, rows: list[Row]) -> Iterator[str]:
    """For each target, the fastest of kintag's models that is accurate enough."""
    ours = [row for row in rows if not row.entrant.is_peer]
    for target in TARGETS[corpus.name]:
        peer = next((row for row in rows if row.entrant.name == target.peer), None)
        if peer is None:
            continue
        floor = target.f1 or peer.standing.f1 + 1
        aim = f"- F1 of {floor:.2f} at {target.ratio:g}× {target.peer}'s speed"
        able = [row for row in ours if row.standing.f1 >= floor]
        if not able:
            yield f"{aim}: **missed**; no model has that F1."
            continue
        best = max(able, key=lambda row: row.against(peer))
        verdict = "met" if best.against(peer) >= target.ratio else "missed"
        figures = f"F1 {best.standing.f1:.2f} at {_ratio(best.against(peer))}×"
        yield f"{aim}: **{verdict}**; `{best.entrant.name}` has {figures}."


def _name(row: Row) -> str:
    entrant, size = row.entrant, row.standing.batch_size
    if not entrant.is_peer:
        return f"kintag `{entrant.name}`"
    return f"{entrant.title}, batches of {size}" if size else entrant.title


def _losses(row: Row, peers: list[Row]) -> str:
    ways = {"**Faster and more accurate**": [], "Faster": [], "More accurate": []}
    both, faster, better = ways.values()
    for peer in peers:
        is_faster, is_better = row.against(peer) < 1, peer.standing.f1 > row.standing.f1
        if is_faster or is_better:
            (both if is_faster and is_better else faster if is_faster else better).append(peer)
    names = {way: ", ".join(peer.entrant.name for peer in own) for way, own in ways.items() if own}
    return ". ".join(f"{way}: {own}" for way, own in names.items())


def _ratio(ratio: float) -> str:
    return f"{ratio:.{3 if ratio < 0.1 else 2 if ratio < 10 else 1}f}"


def _line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"
