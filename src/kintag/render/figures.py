"""Tables and plots for HTML pages."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

_SIDE, _MARGIN = 280, 48  # of a plot, in pixels


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head = "".join(f"<th>{escape(name)}</th>" for name in header)
    body = "".join(
        f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in rows
    )
    return f'<div class="wide"><table><tr>{head}</tr>{body}</table></div>\n'


def matrix(names: Sequence[str], counts: Mapping[tuple[str, str], int], *, corner: str) -> str:
    """Counts off the diagonal are shaded by their size."""
    most = max((count for (row, column), count in counts.items() if row != column), default=1)

    def cell(row: str, column: str) -> str:
        if not (count := counts.get((row, column), 0)):
            return '<td class="dim">·</td>'
        alpha = 0.1 + 0.5 * count / most
        shade = "hsl(140 60% 45%/.18)" if row == column else f"hsl(10 85% 55%/{alpha:.2f})"
        return f'<td style="background:{shade}">{count:,}</td>'

    head = "".join(f"<th>{escape(name)}</th>" for name in [corner, *names])
    body = "".join(
        f"<tr><th>{escape(row)}</th>{''.join(cell(row, column) for column in names)}</tr>"
        for row in names
    )
    return f'<div class="wide"><table><tr>{head}</tr>{body}</table></div>\n'


def reliability(points: Sequence[tuple[float, float, int]]) -> str:
    """Each point is a mean confidence, the share that was right, and how many there were."""

    def x(value: float) -> str:
        return f"{_MARGIN + value * _SIDE:.1f}"

    def y(value: float) -> str:
        return f"{16 + (1 - value) * _SIDE:.1f}"

    parts = []
    for tick in (0, 0.25, 0.5, 0.75, 1):
        grid = f"M{x(tick)} {y(0)}V{y(1)}M{x(0)} {y(tick)}H{x(1)}"
        parts += [
            f'<path d="{grid}" stroke="#8884"/>',
            f'<text x="{x(tick)}" y="{y(-0.07)}" text-anchor="middle">{tick:g}</text>',
            f'<text x="{x(-0.04)}" y="{y(tick - 0.015)}" text-anchor="end">{tick:g}</text>',
        ]
    parts.append(f'<path d="M{x(0)} {y(0)}L{x(1)} {y(1)}" stroke="#888" stroke-dasharray="4"/>')
    most = max((count for _, _, count in points), default=1)
    for confidence, share, count in points:
        parts.append(
            f'<circle cx="{x(confidence)}" cy="{y(share)}" r="{3 + 9 * (count / most) ** 0.5:.1f}" '
            f'fill="#2b7de9" fill-opacity=".75"><title>{count:,} spans, confidence '
            f"{confidence:.2f}, {share:.0%} right</title></circle>"
        )
    parts += [
        f'<text x="{x(0.5)}" y="{y(-0.14)}" text-anchor="middle">confidence</text>',
        f'<text transform="translate(10 {y(0.5)}) rotate(-90)" text-anchor="middle">'
        "share right</text>",
    ]
    size = _SIDE + _MARGIN + 16
    return (
        f'<svg role="img" aria-label="Calibration" width="{size}" height="{size}" font-size="12" '
        f'fill="currentColor">{"".join(parts)}</svg>\n'
    )
