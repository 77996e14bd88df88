"""Accuracy against speed, a panel a corpus."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter
from matplotlib.transforms import Bbox

from contest.corpus import Corpus
from contest.measuring import Row

_OURS = {"color": "#0b5cad", "marker": "o", "label": "kintag"}
_PEERS = {"color": "#b4500a", "marker": "s", "label": "peers"}
# Where a label may go: points from its marker, and its alignment.
_PLACES = [
    (
        (x * reach, y * reach),
        {1: "left", 0: "center", -1: "right"}[x],
        {1: "bottom", 0: "center", -1: "top"}[y],
    )
    for reach in (6, 16)
    for x, y in [(1, 0), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1), (0, 1), (0, -1)]
]


def draw(results: dict[Corpus, list[Row]], title: str, path: Path) -> None:
    figure = Figure(figsize=(8, 3.3 * len(results) + 0.4), layout="constrained")
    figure.suptitle(title, fontsize=10)
    panels = figure.subplots(len(results), squeeze=False)[:, 0]
    for panel, (corpus, rows) in zip(panels, results.items(), strict=True):
        _plot(panel, corpus, rows)
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False
    )
    figure.draw_without_rendering()  # labels are placed by where the points end up
    for panel, rows in zip(panels, results.values(), strict=True):
        _label(panel, rows)
    with matplotlib.rc_context({"svg.hashsalt": "kintag"}):
        figure.savefig(path, metadata={"Date": None})


def _plot(panel: Axes, corpus: Corpus, rows: list[Row]) -> None:
    for style in (_OURS, _PEERS):
        own = [row for row in rows if row.entrant.is_peer == (style is _PEERS)]
        rates, scores = [row.rate for row in own], [row.standing for row in own]
        lows, highs = [s.low for s in scores], [s.high for s in scores]
        panel.vlines(rates, lows, highs, color=style["color"], alpha=0.35)
        panel.scatter(rates, [s.f1 for s in scores], zorder=3, **style)
    panel.set(xscale="log", xlabel=f"{corpus.unit.capitalize()} a second", ylabel="F1")
    panel.set_title(corpus.title, loc="left", fontweight="bold")
    panel.margins(x=0.15, y=0.1)
    panel.xaxis.set(
        major_locator=LogLocator(subs=(1, 2, 5)),
        major_formatter=EngFormatter(sep=""),
        minor_formatter=NullFormatter(),
    )
    panel.grid(alpha=0.25)
    panel.spines[["top", "right"]].set_visible(False)


def _label(panel: Axes, rows: list[Row]) -> None:
    """Put each name at the first place where it covers least."""

    def bar(row: Row) -> Bbox:
        ends = [(row.rate, row.standing.low), (row.rate, row.standing.high)]
        return Bbox(panel.transData.transform(ends)).padded(5)

    taken = [bar(row) for row in rows]
    for row in rows:
        colour = (_PEERS if row.entrant.is_peer else _OURS)["color"]
        point = row.rate, row.standing.f1
        texts = [
            panel.annotate(
                row.entrant.title,
                point,
                offset,
                textcoords="offset points",
                ha=ha,
                va=va,
                color=colour,
                fontsize=9,
                in_layout=False,
            )
            for offset, ha, va in _PLACES
        ]
        boxes = {text: text.get_window_extent() for text in texts}
        costs = {
            text: box.count_overlaps(taken) + (4 - panel.bbox.count_contains(box.corners()))
            for text, box in boxes.items()
        }
        best = min(texts, key=costs.get)
        taken.append(boxes[best])
        for text in texts:
            if text is not best:
                text.remove()
