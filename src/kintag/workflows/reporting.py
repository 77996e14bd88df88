"""An evaluation as one HTML page."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape

from kintag.document import Discontinuous, Document, Span
from kintag.errors import Place
from kintag.render import figures, html
from kintag.render.marks import around
from kintag.scoring.counts import scorable, unmatched
from kintag.scoring.mistakes import Kind, clusters, kind_of
from kintag.scoring.reliability import bins_of, calibration_error
from kintag.scoring.scores import SCORE_COLUMNS
from kintag.text.flat import flatten
from kintag.workflows.evaluation import Evaluation

_NO_SPAN = "(none)"
_MOST_LABELS = 25  # in the table of confusions
_MOST_ERRORS = 250  # of each kind
_KINDS: dict[Kind, str] = {
    "label": "Wrong label",
    "boundary": "Wrong edges",
    "missed": "Missed",
    "spurious": "Spurious",
}


@dataclass(frozen=True)
class _Error:
    document: Document
    gold: list[Span]
    found: list[Span]


def report(result: Evaluation, source: str) -> Iterator[str]:
    return html.page(f"Evaluation on {source}", _sections(result))


def _sections(result: Evaluation) -> Iterator[str]:
    scores = result.scores
    yield f"<p><b>{escape(scores.headline())}</b>. {escape(result.circumstances())}</p>\n"
    yield "<h2>Scores</h2>" + figures.table(SCORE_COLUMNS, scores.rows())
    confusions, errors = _compared(result)
    if scores.task != "cws":
        yield from _confusions(confusions)
    bins = bins_of(result.gold, result.predicted)
    yield (
        '<h2>Calibration</h2><p class="dim">On the dashed line, spans are right as often as their '
        f"confidence says. The mean gap (ECE) is {calibration_error(bins):.3f}.</p>"
    ) + figures.reliability(bins)
    for kind, title in _KINDS.items():
        if own := errors[kind]:
            own.sort(key=lambda error: -max((s.score or 0 for s in error.found), default=0))
            order = "In the file's order" if kind == "missed" else "The most confident first"
            cut = f"; the first {_MOST_ERRORS} are shown" * (len(own) > _MOST_ERRORS)
            yield f'<h2>{title}: {len(own):,}</h2><p class="dim">{order}{cut}.</p>\n'
            yield from map(_in_context, own[:_MOST_ERRORS])


def _compared(result: Evaluation) -> tuple[Counter[tuple[str, str]], dict[Kind, list[_Error]]]:
    """The gold and the found label of spans with the same edges, and the errors by kind."""
    confusions: Counter[tuple[str, str]] = Counter()
    errors: dict[Kind, list[_Error]] = defaultdict(list)
    sides = scorable(result.gold, result.predicted)
    for document, (truths, guesses) in zip(result.gold, sides, strict=True):
        missed, extra = unmatched(truths, guesses)
        confusions.update((span.label, span.label) for span in {*truths} - {*missed})
        unpaired = {(span.start, span.text): span.label for span in extra}
        for span in missed:
            confusions[span.label, unpaired.pop((span.start, span.text), _NO_SPAN)] += 1
        confusions.update((_NO_SPAN, label) for label in unpaired.values())
        for gold, found in clusters(missed, extra):
            errors[kind_of(gold, found)].append(_Error(document, gold, found))
    return confusions, errors


def _confusions(counts: Counter[tuple[str, str]]) -> Iterator[str]:
    wrong: Counter[str] = Counter()
    for (gold, found), count in counts.items():
        wrong.update(dict.fromkeys({gold, found}, count * (gold != found)))
    has_unpaired = wrong.pop(_NO_SPAN, 0) > 0
    names = sorted(label for label, _ in wrong.most_common(_MOST_LABELS))
    cut = f" Only the {_MOST_LABELS} labels with the most errors are shown." * (
        len(wrong) > len(names)
    )
    yield f'<h2>Confusions</h2><p class="dim">Spans pair up if their edges are the same.{cut}</p>'
    yield figures.matrix([*names, *[_NO_SPAN] * has_unpaired], counts, corner="gold ↓ found →")


def _in_context(error: _Error) -> str:
    text, both = error.document.text, [*error.gold, *error.found]
    start, end = min(span.start for span in both), max(span.end for span in both)
    before, after = around(text, start, end)
    shift, shown = len(before) - start, before + text[start:end] + after

    def row(title: str, spans: list[Span]) -> str:
        pieces = [
            replace(span, start=a + shift, end=b + shift)
            for span in spans
            for a, b in (
                span.fragments if isinstance(span, Discontinuous) else [(span.start, span.end)]
            )
        ]
        pieces.sort(key=lambda span: span.start)
        lines: list[str] = []
        while pieces or not lines:  # spans that overlap get a line each
            lines.append(html.highlight(shown, flat := flatten(pieces)))
            pieces = [span for span in pieces if span not in flat]
        return (
            f'<div style="display:flex;align-items:baseline"><span class="dim" style="flex:0 0 '
            f'6.5rem">{title}</span><div>{"".join(lines)}</div></div>'
        )

    score = max((span.score for span in error.found if span.score is not None), default=None)
    found = "found" if score is None else f"found {score:.2f}"
    line = error.document.line
    where = str(line) if isinstance(line, Place) else f"line {line}"
    place = f'<small class="dim">{escape(where)}</small>'
    return f"<article>{place}{row('gold', error.gold)}{row(found, error.found)}</article>\n"
