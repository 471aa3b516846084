"""Charts as SVG and HTML, for pages that use the style in page.py.

All markup is made with `Markup.format`, which escapes its arguments, so any text is safe to pass.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from pickwise.arrays import Array

COLOURS = 12  # the classes c0 to c11 of page.css
_MAP_WIDTH, _MAP_HEIGHT, _MAP_MARGIN = 560, 400, 12


@dataclass(frozen=True)
class Line:
    """`low` and `high` bound its confidence band. Points that are not finite are left out."""

    name: str
    x: ArrayLike
    y: ArrayLike
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    dashed: bool = False


@dataclass(frozen=True)
class Points:
    """`style` is a class of page.css: `colour(n)`, "faint", "other" or "ring"."""

    name: str
    xy: Array
    style: str
    radius: float = 3
    titles: Sequence[str] | None = None  # shown on hover
    in_legend: bool = True


def colour(index: int) -> str:
    return f"c{index % COLOURS}"


def number(value: float) -> str:
    """Three significant digits, or every digit before the point."""
    return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value + 0:.3g}"


def percent(share: float) -> str:
    return f"{number(round(100 * share, 1))}%"


def wrappable(text: str) -> Markup:
    """Keeps its own direction, and wraps after underscores and slashes, as it would at spaces."""
    return Markup("<bdi>{}</bdi>").format(Markup("<wbr>").join(re.split(r"(?<=[_/])(?=\w)", text)))


def legend(entries: Iterable[tuple[str, str]]) -> Markup:
    """`entries` are pairs of a name and a style."""
    entry = Markup('<li title="{0}"><i class="{1}"></i><bdi>{0}</bdi></li>')
    return Markup('<ul class="legend">{}</ul>').format(_all(entry.format(*e) for e in entries))


def line_chart(
    lines: Sequence[Line],
    x_label: str,
    y_label: str,
    *,
    y_text: Callable[[float], str] = number,
    y_range: tuple[float, float] | None = None,
    log_x: bool = False,
) -> Markup:
    """Places are in percent, so that the chart fills any width while its text keeps its size."""
    tables = [_finite_points(line, log_x) for line in lines]
    everything = np.vstack([np.empty((0, 4)), *tables])
    if not len(everything):
        return Markup('<p class="muted">Nothing to draw yet.</p>')
    across = Axis.over(everything[:, 0], 0, 100, log_x)
    heights = everything[:, 1:] if y_range is None else np.array(y_range)
    up = Axis.over(heights, 100, 0)
    styles = [
        f"{colour(index)} dashed" if line.dashed or index >= COLOURS else colour(index)
        for index, line in enumerate(lines)
    ]
    bands, curves = [], []
    for line, table, style in zip(lines, tables, styles, strict=True):
        x, (y, low, high) = across(table[:, 0]), up(table[:, 1:].T)
        if line.low is not None:
            outline = _pairs(np.r_[x, x[::-1]], np.r_[low, high[::-1]])
            bands.append(Markup('<polygon class="band {}" points="{}"/>').format(style, outline))
        curve = Markup('<polyline class="line {}" points="{}"><title>{}</title></polyline>')
        curves.append(curve.format(style, _pairs(x, y), line.name))
        if len(set(x)) == 1:  # a line of no length would not be seen
            curves.append(_dots(Points(line.name, table, style), x, y))
    chart = Markup(
        '<svg class="chart axes" role="img" aria-label="{} against {}">{}'
        '<svg viewBox="0 0 100 100" preserveAspectRatio="none">{}</svg></svg>'
    )
    frame = framing(across, up, x_label, y_label, y_text)
    names = zip((line.name for line in lines), styles, strict=True)
    return chart.format(y_label, x_label, frame, _all([*bands, *curves])) + legend(names)


def scatter_chart(groups: Sequence[Points], description: str) -> Markup:
    """A map without axes. Later groups are drawn on top."""
    everything = np.vstack([np.empty((0, 2)), *(group.xy for group in groups)])
    least, most = everything.min(axis=0, initial=np.inf), everything.max(axis=0, initial=-np.inf)
    size, marks = np.array([_MAP_WIDTH, _MAP_HEIGHT]), []
    drawn = [group for group in groups if len(group.xy)]
    for group in drawn:
        centred = (group.xy - (least + most) / 2) / np.where(most > least, most - least, 1)
        x, y = (size / 2 + centred * (size - 2 * _MAP_MARGIN) * [1, -1]).T
        marks.append(_dots(group, x, y))
    names = [(group.name, group.style) for group in drawn if group.in_legend]
    chart = Markup('<svg class="chart" viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>')
    return chart.format(_MAP_WIDTH, _MAP_HEIGHT, description, _all(marks)) + legend(names)


def bar_chart(
    values: Mapping[str, float],
    *,
    text: Callable[[float], str] = number,
    styles: Mapping[str, str] | None = None,
    full: float | None = None,
) -> Markup:
    """A row for each name, in the order given. A whole bar is `full`, or else the largest value."""
    most = full or max(values.values(), default=0) or 1
    row = Markup("<tr><th>{}</th><td>{}</td><td>{}</td></tr>")
    rows = (
        row.format(
            wrappable(name), bar(value / most, (styles or {}).get(name, colour(0))), text(value)
        )
        for name, value in values.items()
    )
    return Markup('<table class="bars">{}</table>').format(_all(rows))


def bar(share: float, style: str = "c0") -> Markup:
    return stacked_bar([(share, style)])


def stacked_bar(parts: Iterable[tuple[float, str]], start: float = 0) -> Markup:
    """Each part is a share of the full width, with its style."""
    piece, pieces = Markup('<rect class="{}" x="{:.2%}" width="{:.2%}" height="100%"/>'), []
    for share, style in parts:
        pieces.append(piece.format(style, start, share))
        start += share
    return Markup('<svg class="bar" aria-hidden="true">{}</svg>').format(_all(pieces))


@dataclass(frozen=True)
class Axis:
    ticks: list[float]
    start: float
    end: float
    log: bool

    @classmethod
    def over(cls, values: Array, start: float, end: float, log: bool = False) -> Axis:
        ticks = _log_ticks if log else _ticks
        return cls(ticks(float(values.min()), float(values.max())), start, end, log)

    def __call__(self, values: ArrayLike) -> Array:
        at, ends = np.asarray(values, float), np.array([self.ticks[0], self.ticks[-1]], float)
        if self.log:
            at, ends = np.log(at), np.log(ends)
        return np.asarray(np.interp(at, ends, [self.start, self.end]))


def _ticks(least: float, most: float) -> list[float]:
    """About five round numbers that span the range."""
    if math.isclose(least, most, rel_tol=1e-6):
        least, most = min(least, 0), max(most, 0) + (most == 0)
    power = 10.0 ** math.floor(math.log10((most - least) / 6))
    step = next(power * k for k in (1, 2, 5, 10) if (most - least) / (power * k) <= 6.001)
    first, last = math.floor(least / step + 1e-9), math.ceil(most / step - 1e-9)
    return [count * step for count in range(first, last + 1)]


def _log_ticks(least: float, most: float) -> list[float]:
    powers = range(math.floor(math.log10(least)) - 1, math.ceil(math.log10(most)) + 2)
    rounds = [k * 10.0**power for power in powers for k in ((1, 2, 5) if len(powers) < 8 else (1,))]
    first = max(tick for tick in rounds if tick <= least)
    last = min(tick for tick in rounds if tick >= most and tick > first)
    return [tick for tick in rounds if first <= tick <= last]


def _finite_points(line: Line, log_x: bool) -> Array:
    """Rows of x, y, low and high."""
    edges = (line.y if edge is None else edge for edge in (line.low, line.high))
    table = np.column_stack([np.asarray(column, float) for column in (line.x, line.y, *edges)])
    table = np.where(np.isfinite(table), table, table[:, 1:2]) if len(table) else table
    drawable = np.isfinite(np.asarray(line.x, float)) & np.isfinite(table[:, 1])
    return np.asarray(table[drawable & ((table[:, 0] > 0) | (not log_x))])


def framing(
    across: Axis, up: Axis, x_label: str, y_label: str, y_text: Callable[[float], str]
) -> Markup:
    rule = Markup(
        '<line class="grid" x2="100%" y1="{0:.2f}%" y2="{0:.2f}%"/>'
        '<text dx="-7" y="{0:.2f}%" dy="4" text-anchor="end">{1}</text>'
    )
    below = Markup('<text x="{:.2f}%" y="100%" dy="{}" text-anchor="middle">{}</text>')
    ticks = _all(below.format(float(across(tick)), 18, number(tick)) for tick in across.ticks)
    return _all(
        [
            *(rule.format(float(up(tick)), y_text(tick)) for tick in up.ticks),
            Markup('<g class="ticks">{}</g>').format(ticks),
            below.format(50, 36, x_label),
            Markup('<text dx="-40" dy="-14">{}</text>').format(y_label),
        ]
    )


def _dots(group: Points, x: Array, y: Array) -> Markup:
    if group.titles is None:  # one path of round ends is far lighter than thousands of circles
        steps = "".join(f"M{a:.1f} {b:.1f}h0" for a, b in zip(x, y, strict=True))
        path = Markup('<path class="dots {}" stroke-width="{}" d="{}"/>')
        return path.format(group.style, 2 * group.radius, steps)
    dot = Markup('<circle cx="{:.1f}" cy="{:.1f}" r="{}"><title>{}</title></circle>')
    places = zip(x, y, group.titles, strict=True)
    dots = _all(dot.format(a, b, group.radius, title) for a, b, title in places)
    return Markup('<g class="marks {}">{}</g>').format(group.style, dots)


def _pairs(x: Array, y: Array) -> str:
    return " ".join(f"{a:.2f},{b:.2f}" for a, b in zip(x, y, strict=True))


def _all(parts: Iterable[Markup]) -> Markup:
    return Markup().join(parts)
