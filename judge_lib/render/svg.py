"""A report's figures as inline SVG. Colours and fonts come from the page's style sheet.

Groups, single runs and contours are not drawn: only the paper's ASCII figures have them.
"""

import textwrap
from html import escape

from judge_lib.render.figure import POINT_KEYS, Axis, Figure, Forest, Scatter
from judge_lib.text import printable

_WIDTH = 860
_LINE = 30


def as_svg(figure: Figure) -> str:
    shapes, height = _forest(figure) if isinstance(figure, Forest) else _scatter(figure)
    label = escape(printable(figure.title))
    opening = f'<svg viewBox="0 0 {_WIDTH} {height:.0f}" role="img" aria-label="{label}">'
    return "\n".join([opening, *shapes, "</svg>"])


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    where = f'x="{x:.1f}" y="{y + 4:.1f}" text-anchor="{anchor}"'
    return f"<text {where}>{escape(printable(text))}</text>"


def _line(x1: float, y1: float, x2: float, y2: float, kind: str) -> str:
    return f'<line class="{kind}" x1="{x1:.1f}" y1="{y1:.1f}" x2="{x2:.1f}" y2="{y2:.1f}"/>'


def _dot(x: float, y: float) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4"/>'


def _x_axis(
    axis: Axis, left: float, right: float, top: float, base: float, title: str
) -> list[str]:
    shapes = [_text((left + right) / 2, base + 38, title, "middle")]
    for tick, label in zip(axis.ticks, axis.labels(), strict=True):
        x = left + axis.share(tick) * (right - left)
        shapes += [_line(x, top, x, base, "grid"), _text(x, base + 14, label, "middle")]
    return shapes


def _forest(figure: Forest) -> tuple[list[str], float]:
    axis, left, right = figure.axis(), 250, 630

    def x(value: float) -> float:
        return left + axis.share(value) * (right - left)

    shapes, y = [], 0.0
    for bar in figure.bars:
        y += _LINE
        for part in textwrap.wrap(bar.label, 32)[:-1]:
            shapes.append(_text(left - 14, y, part, "end"))
            y += 15
        shapes += [
            _text(left - 14, y, (textwrap.wrap(bar.label, 32) or [""])[-1], "end"),
            _line(x(bar.low), y, x(bar.high), y, "bar"),
            _dot(x(bar.value), y),
            _text(right + 14, y, bar.note),
        ]
    base = y + _LINE
    if figure.reference is not None:
        shapes.append(_line(x(figure.reference), 10, x(figure.reference), base, "guide"))
    return _x_axis(axis, left, right, 10, base, figure.axis_label) + shapes, base + 50


def _scatter(figure: Scatter) -> tuple[list[str], float]:
    (x_axis, y_axis), left, right, top, base = figure.axes(), 60, 780, 40, 400

    def at(x: float, y: float) -> tuple[float, float]:
        return left + x_axis.share(x) * (right - left), base - y_axis.share(y) * (base - top)

    shapes = [
        _text(0, 10, figure.y_label),
        *_x_axis(x_axis, left, right, top, base, figure.x_label),
    ]
    for tick, label in zip(y_axis.ticks, y_axis.labels(), strict=True):
        y = at(x_axis.ticks[0], tick)[1]
        shapes += [_line(left, y, right, y, "grid"), _text(left - 8, y, label, "end")]
    spots = [at(point.x, point.y) for point in figure.points]
    taken, key_y = list(spots), base + 50.0
    for key, point, (x, y) in zip(POINT_KEYS, figure.points, spots, strict=False):
        key_x = x + 12
        while any(abs(key_x - other) < 11 and abs(y - level) < 12 for other, level in taken):
            key_x += 3
        taken.append((key_x, y))
        shapes += [_dot(x, y), _text(key_x, y, key, "middle")]
        for part in textwrap.wrap(f"{key}: {point.label} ({point.x:.3f}, {point.y:.3f})", 110):
            key_y += 18
            shapes.append(_text(left, key_y, part))
    return shapes, key_y + 16
