"""Figures as values, and their drawing: in plain ASCII for files, and in SVG for the page."""

import math
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from html import escape
from itertools import product
from string import ascii_letters
from typing import NamedTuple

from judge_lib.text import WIDTH, printable

POINT_KEYS = ascii_letters[26:] + ascii_letters[:26]
_MAX_LABEL = 28
_MARGIN = 8  # The columns to the left of a scatter plot, which hold its y ticks.
_LETTER, _LINE = 7, 15  # The width and the height, in pixels, that are allowed for a letter.
_LEFT, _RIGHT, _TOP, _BASE = 44, 22, 40, 420  # The plot's margins, and its top and bottom edges.
_CLEAR = 11  # A letter's middle stays this many pixels from that of any dot.
Spot = tuple[float, float]


class Bar(NamedTuple):
    """An estimate with its spread. `runs` are single results, each with a one-character key."""

    label: str
    value: float
    low: float
    high: float
    note: str
    group: str = ""
    runs: Sequence[tuple[str, float]] = ()


@dataclass(frozen=True)
class Forest:
    """Estimates with their intervals, one under another."""

    name: str
    title: str
    caption: str
    axis_label: str
    bars: Sequence[Bar]
    reference: float | None = None  # A vertical line is drawn here.

    def axis(self) -> "Axis":
        """An axis that holds every bar and run."""
        spans = [(bar.low, bar.high, *(value for _, value in bar.runs)) for bar in self.bars]
        return Axis.around([value for span in spans for value in span])


class Point(NamedTuple):
    label: str
    x: float
    y: float


class Contour(NamedTuple):
    label: str
    y_at: Callable[[float], float | None]


@dataclass(frozen=True)
class Scatter:
    """Named points, of which there may be as many as there are `POINT_KEYS`."""

    name: str
    title: str
    caption: str
    x_label: str
    y_label: str
    points: Sequence[Point]
    contours: Sequence[Contour] = ()
    log_x: bool = False

    def axes(self) -> "tuple[Axis, Axis]":
        """The x and y axes that hold every point."""
        xs, ys = [point.x for point in self.points], [point.y for point in self.points]
        return Axis.decades(xs) if self.log_x else Axis.around(xs), Axis.around(ys)


Figure = Forest | Scatter


class Axis(NamedTuple):
    """Evenly spaced ticks, from the first to the last."""

    ticks: Sequence[float]
    labels: Sequence[str]
    scale: Callable[[float], float] = float

    @classmethod
    def around(cls, values: Sequence[float]) -> "Axis":
        """A linear axis with round ticks.

        >>> Axis.around([0.74, 0.92]).labels
        ['0.70', '0.75', '0.80', '0.85', '0.90', '0.95']
        """
        low, high = min(values), max(values)
        rough = max(high - low, 0.01) / 7
        power = math.floor(math.log10(rough))
        step = next(m * 10.0**power for m in (1, 2, 5, 10) if m * 10.0**power >= rough)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        decimals = max(0, -math.floor(math.log10(step) + 1e-9))
        ticks = [k * step for k in range(first, max(last, first + 1) + 1)]
        return cls(ticks, [f"{tick:.{decimals}f}" for tick in ticks])

    @classmethod
    def decades(cls, values: Sequence[float]) -> "Axis":
        """A logarithmic axis with a tick at each power of ten."""
        first, last = math.floor(math.log10(min(values))), math.ceil(math.log10(max(values)))
        ticks = [10.0**k for k in range(first, max(last, first + 1) + 1)]
        return cls(ticks, [f"{tick:g}" for tick in ticks], math.log10)

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        low, high = self.scale(self.ticks[0]), self.scale(self.ticks[-1])
        return round((self.scale(value) - low) / (high - low), 9)


def as_ascii(figure: Figure) -> str:
    """The figure in at most 100 columns of ASCII, with no point hidden by another."""
    drawing = _ascii_forest(figure) if isinstance(figure, Forest) else _ascii_scatter(figure)
    lines = [*_wrap(figure.title), "", *drawing, "", *_wrap(figure.caption)]
    return "".join(line.rstrip() + "\n" for line in lines)


def _plain(text: str) -> str:
    return printable(text).encode("ascii", "backslashreplace").decode()


def _wrap(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(_plain(text), WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def _steps(axis: Axis, room: int) -> int:
    """The most cells that fit in `room` with every tick exactly on a cell."""
    gaps = len(axis.ticks) - 1
    return room // gaps * gaps


def _x_axis(axis: Axis, steps: int, indent: int, title: str) -> list[str]:
    gap = steps // (len(axis.ticks) - 1)
    labels = ""
    for index, label in enumerate(axis.labels):
        labels = (labels + " ").ljust(indent + index * gap - len(label) // 2) + label
    rule = ("+" + "-" * (gap - 1)) * (len(axis.ticks) - 1) + "+"
    return [" " * indent + rule, labels, " " * indent + _plain(title).center(steps)]


def _ascii_forest(figure: Forest) -> list[str]:
    axis = figure.axis()
    label_width = min(_MAX_LABEL, max(len(_plain(bar.label)) for bar in figure.bars)) + 2
    steps = _steps(axis, WIDTH - label_width - max(len(bar.note) for bar in figure.bars) - 3)

    def column(value: float) -> int:
        return round(axis.share(value) * steps)

    def blank() -> list[str]:
        cells = [" "] * (steps + 1)
        if figure.reference is not None:
            cells[column(figure.reference)] = ":"
        return cells

    def line(cells: list[str], label: str = "", note: str = "") -> str:
        return f"{label:<{label_width}}{''.join(cells)}  {note}"

    def draw(bar: Bar) -> list[str]:
        cells, low, high = blank(), column(bar.low), column(bar.high)
        cells[low : high + 1] = "-" * (high - low + 1)
        cells[low], cells[high], cells[column(bar.value)] = "[", "]", "*"
        stack: list[list[str]] = []  # Runs that fall on one column go on lines of their own.
        for key, value in bar.runs:
            if all(row[column(value)] != " " for row in stack):
                stack.append([" "] * (steps + 1))
            next(row for row in stack if row[column(value)] == " ")[column(value)] = key
        *above, label = textwrap.wrap(_plain(bar.label), _MAX_LABEL) or [""]
        drawn = [line(blank(), part) for part in above] + [line(cells, label, bar.note)]
        return [*drawn, *map(line, stack), line(blank())]

    lines, group = [], ""
    for bar in figure.bars:
        if bar.group != group:
            group = bar.group
            lines += [*_wrap(group), ""]
        lines += draw(bar)
    return lines + _x_axis(axis, steps, label_width, figure.axis_label)


def _ascii_scatter(figure: Scatter) -> list[str]:
    x_axis, y_axis = figure.axes()
    width, height = _steps(x_axis, WIDTH - _MARGIN - 12), _steps(y_axis, 28)
    canvas = [[" "] * (WIDTH - _MARGIN - 1) for _ in range(height + 1)]

    # A contour gets one dot where it crosses each row, so that it stays fainter than the points.
    low, high = x_axis.ticks[0], x_axis.ticks[-1]
    for contour in figure.contours:
        ys = [contour.y_at(low + (high - low) * column / width) for column in range(width + 1)]
        rows = {c: height * (1 - y_axis.share(y)) for c, y in enumerate(ys) if y is not None}
        crossed = [
            row for row in range(height + 1) if any(abs(r - row) < 0.2 for r in rows.values())
        ]
        for row in crossed:
            column = min(rows, key=lambda column: abs(rows[column] - row))
            _write(canvas[row], column, f". {contour.label}" if row == crossed[-1] else ".")

    key_lines, placed = [], dict[tuple[int, int], str]()
    for key, point in zip(POINT_KEYS, figure.points, strict=False):
        row = height - round(y_axis.share(point.y) * height)
        true_column = round(x_axis.share(point.x) * width)
        free = (column for column in range(width + 2) if (row, column) not in placed)
        column = min(free, key=lambda column: (abs(column - true_column), -column))
        placed[row, column] = point.label
        canvas[row][column] = key
        entry = f"{key}  ({point.x:.3f}, {point.y:.3f})  {point.label}"
        if column != true_column:
            entry += f"; shares {canvas[row][true_column]}'s spot"
        key_lines += _wrap(entry, " " * 19)
    # Points that stand side by side are named together, to their right if there is room.
    for row, column in sorted(placed, reverse=True):
        names = f" {_plain(placed[row, column])} "
        if (row, column - 1) in placed:
            placed[row, column - 1] += f", {placed[row, column]}"
        else:
            end = next(c for c in range(column, WIDTH) if (row, c) not in placed)
            if not _write(canvas[row], end, names):
                _write(canvas[row], column - len(names), names)

    gap = height // (len(y_axis.ticks) - 1)
    ticks = {height - index * gap: label for index, label in enumerate(y_axis.labels)}
    plot = [
        (f"{ticks[row]} +" if row in ticks else "|").rjust(_MARGIN) + " " + "".join(cells)
        for row, cells in enumerate(canvas)
    ]
    x_lines = _x_axis(x_axis, width, _MARGIN + 1, figure.x_label)
    return [_plain(figure.y_label), *plot, *x_lines, "", "Key (x, y)", *key_lines]


def _write(cells: list[str], start: int, text: str) -> bool:
    """Write over blanks and contour dots only, and say whether there was room."""
    end = start + len(text)
    if start < 0 or end > len(cells) or not set(cells[start:end]) <= {" ", "."}:
        return False
    cells[start:end] = text
    return True


class _Drawing(NamedTuple):
    """A figure's shapes, and what `as_svg` puts under them."""

    shapes: list[str]
    axis: Axis
    base: int  # where the axis runs
    axis_label: str
    key: Sequence[tuple[str, str]] = ()  # each letter, and what it stands for


def as_svg(figure: Figure, width: int) -> str:
    """The figure laid out for `width` pixels, so that a phone need not shrink its text.

    Groups, single runs and contours are left out, because only the paper's figures have them.
    """
    if isinstance(figure, Forest):
        shapes, axis, base, axis_label, key = _svg_forest(figure, width)
    else:
        shapes, axis, base, axis_label, key = _svg_scatter(figure, width)
    grid = [_text(width / 2, base + 34, textwrap.wrap(axis_label, width // _LETTER), "middle")]
    for tick, label in zip(axis.ticks, axis.labels, strict=True):
        x = _across(axis, tick, width)
        grid += [_line((x, _TOP), (x, base), "grid"), _text(x, base + 14, [label], "middle")]
    height = base + 60
    for letter, meaning in key:
        lines = textwrap.wrap(printable(meaning), (width - _LEFT) // _LETTER) or [""]
        shapes += [_text(_LEFT - 8, height, [letter], "end"), _text(_LEFT, height, lines)]
        height += _LINE * len(lines) + 3
    name = escape(printable(figure.title))
    opening = f'<svg viewBox="0 0 {width} {height}" role="img" aria-label="{name}">'
    return "".join([opening, *grid, *shapes, "</svg>"])


def _across(axis: Axis, value: float, width: int) -> float:
    return _LEFT + axis.share(value) * (width - _LEFT - _RIGHT)


def _text(x: float, y: float, lines: Sequence[str], anchor: str = "start") -> str:
    spans = (
        f'<tspan x="{x:.1f}" y="{y + 4 + n * _LINE:.1f}">{escape(printable(line))}</tspan>'
        for n, line in enumerate(lines)
    )
    return f'<text text-anchor="{anchor}">{" ".join(spans)}</text>'


def _line(start: Spot, end: Spot, kind: str) -> str:
    return f'<path class="{kind}" d="M{start[0]:.1f} {start[1]:.1f}L{end[0]:.1f} {end[1]:.1f}"/>'


def _dot(x: float, y: float) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4"/>'


def _svg_forest(figure: Forest, width: int) -> _Drawing:
    axis, shapes, y = figure.axis(), list[str](), _TOP
    for bar in figure.bars:
        label = textwrap.wrap(f"{bar.label}: {bar.note}", (width - _LEFT) // _LETTER)
        shapes.append(_text(_LEFT, y, label))
        y += _LINE * len(label)
        low, x, high = (_across(axis, value, width) for value in (bar.low, bar.value, bar.high))
        shapes += [_line((low, y), (high, y), "bar"), _dot(x, y)]
        y += 24
    if figure.reference is not None:
        x = _across(axis, figure.reference, width)
        shapes.insert(0, _line((x, _TOP), (x, y), "guide"))
    return _Drawing(shapes, axis, y, figure.axis_label)


def _svg_scatter(figure: Scatter, width: int) -> _Drawing:
    x_axis, y_axis = figure.axes()
    shapes = [_text(0, 8, [figure.y_label])]
    for tick, number in zip(y_axis.ticks, y_axis.labels, strict=True):
        y = _BASE - y_axis.share(tick) * (_BASE - _TOP)
        shapes.append(_line((_LEFT, y), (width - _RIGHT, y), "grid"))
        shapes.append(_text(_LEFT - 8, y, [number], "end"))
    spots = []
    for point in figure.points:
        height = y_axis.share(point.y) * (_BASE - _TOP)
        spots.append((_across(x_axis, point.x, width), _BASE - height))
    places = _places_for_letters(spots, width)
    shapes += [_line(spot, place, "leader") for spot, place in zip(spots, places, strict=True)]
    shapes += [_dot(*spot) for spot in spots]
    key = []
    for letter, point, place in zip(POINT_KEYS, figure.points, places, strict=False):
        shapes.append(_text(*place, [letter], "middle"))
        key.append((letter, point.label))
    return _Drawing(shapes, x_axis, _BASE, figure.x_label, key)


def _places_for_letters(spots: Sequence[Spot], width: int) -> list[Spot]:
    """Give each point's letter the nearest free cell of a grid, so that none overprints another."""
    columns = range(_LEFT + _LINE // 2, width - _LINE // 2, _LINE)
    rows = range(_TOP - _LINE, _BASE, _LINE)
    cells: list[Spot] = list(product(columns, rows))
    free = [cell for cell in cells if all(math.dist(cell, spot) > _CLEAR for spot in spots)]
    places = []
    for spot in spots:
        place = min(free, key=partial(math.dist, spot))
        free.remove(place)
        places.append(place)
    return places
