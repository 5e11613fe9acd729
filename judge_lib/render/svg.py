"""Figures drawn as SVG, for the report page and for standalone files.

Colours and fonts are presentation attributes, which every converter to PDF reads. The page's style
sheet overrides them by class for dark mode. Lengths are in pixels.
"""

import math
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from judge_lib.render.figure import (
    POINT_KEYS,
    Axis,
    Figure,
    Forest,
    LineChart,
    Scatter,
    Series,
    Threshold,
)
from judge_lib.render.labels import (
    ADJACENT,
    FONT_SIZE,
    LINE_HEIGHT,
    Box,
    Position,
    grid_boxes,
    label_boxes,
    text_width,
    wrapped,
)
from judge_lib.text import printable

PAPER_WIDTH = 600  # At the full width of a paper's page, the text comes out at about 10 points.
_MARGIN = 12
_SCATTER_HEIGHT = 320
_SUBPLOT_HEIGHT = 150
_MAX_LABEL_WIDTH = 190  # A point's label is wrapped to this width.
_MAX_MARKED_POINTS = 40  # A line with more points than this is drawn without markers.
_INK = "#1d2329"
_GREY = "#7a838c"
_GRID = "#e1e5e9"
# The Okabe-Ito palette, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
# Shapes tell the groups apart in black and white too: a circle, a diamond, a square and a triangle.
_MARKERS = (
    "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0 -8 0",
    "m-5 0l5 -5l5 5l-5 5",
    "m-3.5 -3.5h7v7h-7",
    "m0 -5l4.5 8h-9",
)


class _Style(NamedTuple):
    """The look of one group of points."""

    colour: str
    marker: str
    hollow: bool = False


class _Plot(NamedTuple):
    """A plotting area with its axes."""

    box: Box
    x_axis: Axis
    y_axis: Axis

    def position(self, x: float, y: float) -> Position:
        return _x_pixel(self.box, self.x_axis, x), _y_pixel(self.box, self.y_axis, y)


class _Canvas:
    """The SVG elements drawn so far. Parts are stacked downwards, and `y` is the next free row."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.y: float = _MARGIN
        self.elements: list[str] = []

    def text(self, x: float, top: float, lines: Sequence[str], anchor: str = "start") -> None:
        for number, line in enumerate(lines):
            baseline = top + number * LINE_HEIGHT + FONT_SIZE - 1
            place = f'x="{x:.1f}" y="{baseline:.1f}" text-anchor="{anchor}"'
            self.elements.append(f"<text {place}>{escape(line)}</text>")

    def line(
        self, points: Sequence[Position], name: str, colour: str, attributes: str = ""
    ) -> None:
        paint = f'fill="none" stroke="{colour}" {attributes}'.strip()
        self.elements.append(f'<path class="{name}" d="{_path(points)}" {paint}/>')

    def band(self, outline: Sequence[Position], colour: str) -> None:
        paint = f'fill="{colour}" fill-opacity="0.18"'
        self.elements.append(f'<path class="band" d="{_path(outline)}z" {paint}/>')

    def marker(self, position: Position, style: _Style) -> None:
        fill = "none" if style.hollow else style.colour
        paint = f'fill="{fill}" stroke="{style.colour}" stroke-width="{1.5 if style.hollow else 0}"'
        outline = f"{_path([position])}{style.marker}z"
        self.elements.append(f'<path class="marker" d="{outline}" {paint}/>')

    def background(self, box: Box) -> None:
        corner = f'x="{box.left:.1f}" y="{box.top:.1f}"'
        size = f'width="{box.right - box.left:.1f}" height="{box.bottom - box.top:.1f}"'
        self.elements.append(f'<rect class="backdrop" {corner} {size} fill="#fff"/>')


def as_svg(figure: Figure, width: int = PAPER_WIDTH) -> str:
    """Return the figure as a complete SVG image on a white background.

    The title and the caption are metadata and are not drawn, since a paper typesets its own.
    """
    canvas = _Canvas(width)
    if isinstance(figure, Forest):
        _draw_forest(canvas, figure)
    elif isinstance(figure, Scatter):
        _draw_scatter(canvas, figure)
    else:
        _draw_line_chart(canvas, figure)
    height = math.ceil(canvas.y + _MARGIN)
    size = f'width="{width}" height="{height}"'
    font = f'font-family="Helvetica, Arial, sans-serif" font-size="{FONT_SIZE}" fill="{_INK}"'
    view = f'viewBox="0 0 {width} {height}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {size} {view} {font}>',
        f"<title>{escape(printable(figure.title))}</title>",
        f"<desc>{escape(printable(figure.caption))}</desc>",
        f'<rect class="backdrop" {size} fill="#fff"/>',
        *canvas.elements,
        "</svg>\n",
    ]
    return "\n".join(lines)


def _path(points: Sequence[Position]) -> str:
    return "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in points)


def _style(number: int) -> _Style:
    return _Style(_COLOURS[number % len(_COLOURS)], _MARKERS[number % len(_MARKERS)])


def _linear_axis(values: Sequence[float]) -> Axis:
    """Return an axis for the values. Whole numbers, such as steps, get no fractional ticks."""
    are_whole = all(value == round(value) for value in values)
    return Axis.linear(values, min_step=1 if are_whole else 0)


def _x_pixel(box: Box, axis: Axis, value: float) -> float:
    return box.left + axis.fraction(value) * (box.right - box.left)


def _y_pixel(box: Box, axis: Axis, value: float) -> float:
    return box.bottom - axis.fraction(value) * (box.bottom - box.top)


def _widest(texts: Sequence[str]) -> float:
    return max(map(text_width, texts))


def _draw_legend(canvas: _Canvas, entries: Sequence[tuple[str, _Style]]) -> None:
    """Draw the entries from left to right, and start a new row where one does not fit."""
    x: float = _MARGIN
    bottom = canvas.y
    for label, style in entries:
        lines = wrapped(label, canvas.width - 2 * _MARGIN - 16)
        width = 16 + _widest(lines)
        if x > _MARGIN and x + width > canvas.width - _MARGIN:
            x, canvas.y = _MARGIN, bottom + 3
        canvas.marker((x + 5, canvas.y + LINE_HEIGHT / 2), style)
        canvas.text(x + 16, canvas.y, lines)
        bottom = max(bottom, canvas.y + LINE_HEIGHT * len(lines))
        x += width + 16
    canvas.y = bottom + 10


def _draw_x_grid(canvas: _Canvas, box: Box, axis: Axis) -> None:
    for tick in axis.ticks:
        x = _x_pixel(box, axis, tick)
        canvas.line([(x, box.top), (x, box.bottom)], "grid", _GRID)
    canvas.line([(box.left, box.bottom), (box.right, box.bottom)], "axis", _GREY)


def _draw_x_labels(canvas: _Canvas, box: Box, axis: Axis, title: str) -> None:
    """Draw as many tick labels as fit under the box, and then the axis's title."""
    tick_spacing = (box.right - box.left) / (len(axis.ticks) - 1)
    every = math.ceil((_widest(axis.labels) + 6) / tick_spacing)
    for tick, label in zip(axis.ticks[::every], axis.labels[::every], strict=True):
        canvas.text(_x_pixel(box, axis, tick), box.bottom + 8, [label], "middle")
    lines = wrapped(title, canvas.width - 2 * _MARGIN)
    centre = min((box.left + box.right) / 2, canvas.width - _MARGIN - _widest(lines) / 2)
    top = box.bottom + LINE_HEIGHT + 14
    canvas.text(centre, top, lines, "middle")
    canvas.y = top + LINE_HEIGHT * len(lines)


def _draw_plot_area(
    canvas: _Canvas, x_axis: Axis, y_axis: Axis, y_title: str, left: float, height: float
) -> _Plot:
    """Draw an empty plot with its grid and its y axis, whose title goes above it."""
    title = wrapped(y_title, canvas.width - 2 * _MARGIN)
    canvas.text(_MARGIN, canvas.y, title)
    top = canvas.y + LINE_HEIGHT * len(title) + 12
    right = canvas.width - _MARGIN - text_width(x_axis.labels[-1]) / 2
    box = Box(left, top, right, top + height)
    for tick, label in zip(y_axis.ticks, y_axis.labels, strict=True):
        y = _y_pixel(box, y_axis, tick)
        canvas.line([(box.left, y), (box.right, y)], "grid", _GRID)
        canvas.text(box.left - 8, y - LINE_HEIGHT / 2, [label], "end")
    _draw_x_grid(canvas, box, x_axis)
    canvas.y = box.bottom + 18
    return _Plot(box, x_axis, y_axis)


def _draw_forest(canvas: _Canvas, figure: Forest) -> None:
    second_style = _style(1)._replace(hollow=True)
    if figure.legend:
        _draw_legend(canvas, [(figure.legend[0], _style(0)), (figure.legend[1], second_style)])

    axis = _linear_axis(figure.values())
    labels = [wrapped(bar.label, 0.38 * canvas.width) for bar in figure.bars]
    notes = [wrapped(bar.note, 0.22 * canvas.width) for bar in figure.bars]
    row_heights = [LINE_HEIGHT * max(map(len, row)) + 9 for row in zip(labels, notes, strict=True)]
    left = _MARGIN + max(map(_widest, labels)) + 12
    right = canvas.width - _MARGIN - max(map(_widest, notes)) - 12
    if figure.threshold:  # Its label goes above the plot.
        canvas.y += LINE_HEIGHT + 4
    box = Box(left, canvas.y, right, canvas.y + sum(row_heights))
    _draw_x_grid(canvas, box, axis)
    if figure.threshold:
        _draw_threshold(canvas, box, axis, figure.threshold)
    if figure.reference is not None:
        x = _x_pixel(box, axis, figure.reference)
        canvas.line([(x, box.top), (x, box.bottom)], "guide", _GREY, 'stroke-dasharray="4 3"')

    top = box.top
    for bar, label, note, height in zip(figure.bars, labels, notes, row_heights, strict=True):
        y = top + height / 2
        canvas.text(left - 12, y - LINE_HEIGHT * len(label) / 2, label, "end")
        canvas.text(canvas.width - _MARGIN, y - LINE_HEIGHT * len(note) / 2, note, "end")
        style = _style(0)._replace(colour=_GREY) if bar.muted else _style(0)
        ends = [(_x_pixel(box, axis, end), y) for end in (bar.low, bar.high)]
        canvas.line(ends, "interval", style.colour, 'stroke-width="2"')
        canvas.marker((_x_pixel(box, axis, bar.value), y), style)
        if bar.second_value is not None:
            canvas.marker((_x_pixel(box, axis, bar.second_value), y), second_style)
        top += height
    _draw_x_labels(canvas, box, axis, figure.axis_label)


def _draw_threshold(canvas: _Canvas, box: Box, axis: Axis, threshold: Threshold) -> None:
    x = _x_pixel(box, axis, threshold.value)
    ends = [(x, box.top), (x, box.bottom)]
    canvas.line(ends, "threshold", _style(1).colour, 'stroke-width="1.5" stroke-dasharray="2 3"')
    half_width = _MARGIN + text_width(threshold.label) / 2
    centre = min(max(x, half_width), canvas.width - half_width)
    canvas.text(centre, box.top - LINE_HEIGHT - 4, [threshold.label], "middle")


def _draw_scatter(canvas: _Canvas, figure: Scatter) -> None:
    groups = sorted({point.group for point in figure.points})
    styles = {group: _style(number) for number, group in enumerate(groups)}
    if len(groups) > 1:
        _draw_legend(canvas, list(styles.items()))

    xs = [point.x for point in figure.points]
    ys = [y for point in figure.points for y in (point.y, *(point.interval or ()))]
    x_axis = Axis.logarithmic(xs) if figure.log_x else _linear_axis(xs)
    y_axis = _linear_axis(ys)
    left = _MARGIN + _widest(y_axis.labels) + 8
    plot = _draw_plot_area(canvas, x_axis, y_axis, figure.y_label, left, _SCATTER_HEIGHT)
    _draw_x_labels(canvas, plot.box, x_axis, figure.x_label)

    error_bars = []
    for point in figure.points:
        if point.interval:
            low, high = (plot.position(point.x, end) for end in point.interval)
            canvas.line([low, high], "interval", styles[point.group].colour, 'stroke-opacity="0.3"')
            error_bars.append(Box(low[0] - 1, high[1], low[0] + 1, low[1]))
    positions = [plot.position(point.x, point.y) for point in figure.points]
    names = [point.label for point in figure.points]
    _draw_point_labels(canvas, plot.box, names, positions, error_bars)
    for point, position in zip(figure.points, positions, strict=True):
        canvas.marker(position, styles[point.group])


def _draw_point_labels(
    canvas: _Canvas,
    plot: Box,
    names: Sequence[str],
    points: Sequence[Position],
    error_bars: Sequence[Box],
) -> None:
    """Name each point in the plot. If the names do not all fit, use letters and a key."""
    frame = Box(plot.left + 2, plot.top - 10, canvas.width - 2, plot.bottom - 1)
    labels = [wrapped(name, _MAX_LABEL_WIDTH) for name in names]
    boxes = label_boxes(labels, points, frame, error_bars)
    if boxes is None:
        labels = [[letter] for letter in POINT_KEYS[: len(names)]]
        boxes = grid_boxes(points, frame)
        _draw_key(canvas, names)
    for box in boxes:
        canvas.background(box)
    for lines, box, point in zip(labels, boxes, points, strict=True):
        edge = box.nearest_to(point)
        if round(math.dist(point, edge)) > ADJACENT:
            canvas.line([point, edge], "leader", _GREY, 'stroke-width="0.8"')
        # A box is a little wider than its text, so the text goes on the side of its point.
        if point[0] >= box.right:
            canvas.text(box.right, box.top, lines, "end")
        elif point[0] <= box.left:
            canvas.text(box.left, box.top, lines)
        else:
            canvas.text((box.left + box.right) / 2, box.top, lines, "middle")


def _draw_key(canvas: _Canvas, names: Sequence[str]) -> None:
    canvas.y += 8
    for letter, name in zip(POINT_KEYS, names, strict=False):
        lines = wrapped(name, canvas.width - 2 * _MARGIN - 22)
        canvas.text(_MARGIN, canvas.y, [letter])
        canvas.text(_MARGIN + 22, canvas.y, lines)
        canvas.y += LINE_HEIGHT * len(lines) + 2


def _draw_line_chart(canvas: _Canvas, figure: LineChart) -> None:
    every_series = [series for subplot in figure.subplots for series in subplot.series]
    x_axis = _linear_axis([x for series in every_series for x in series.xs])
    y_axes = [_linear_axis(_y_values(subplot.series)) for subplot in figure.subplots]
    left = _MARGIN + max(_widest(axis.labels) for axis in y_axes) + 8
    # A label keeps its style from one subplot to the next.
    labels = dict.fromkeys(series.label for series in every_series)
    styles = {label: _style(number) for number, label in enumerate(labels)}
    for subplot, y_axis in zip(figure.subplots, y_axes, strict=True):
        if len(subplot.series) > 1:
            _draw_legend(canvas, [(each.label, styles[each.label]) for each in subplot.series])
        plot = _draw_plot_area(canvas, x_axis, y_axis, subplot.y_label, left, _SUBPLOT_HEIGHT)
        for series in subplot.series:
            _draw_series(canvas, plot, series, styles[series.label])
    _draw_x_labels(canvas, plot.box, x_axis, figure.x_label)


def _y_values(every_series: Sequence[Series]) -> list[float]:
    values: list[float] = []
    for series in every_series:
        values += series.ys
        values += [end for interval in series.intervals for end in interval]
    return values


def _draw_series(canvas: _Canvas, plot: _Plot, series: Series, style: _Style) -> None:
    if series.intervals:
        lows, highs = zip(*series.intervals, strict=True)
        lower_edge = list(map(plot.position, series.xs, lows))
        upper_edge = list(map(plot.position, series.xs, highs))
        canvas.band([*lower_edge, *reversed(upper_edge)], style.colour)
    points = list(map(plot.position, series.xs, series.ys))
    canvas.line(points, "curve", style.colour, 'stroke-width="1.8" stroke-linejoin="round"')
    if len(points) <= _MAX_MARKED_POINTS:
        for point in points:
            canvas.marker(point, style)
