"""Figures in plain ASCII, at most 100 columns wide, with no point hidden by another."""

import textwrap
from itertools import count, takewhile

from judge_lib.render.figure import POINT_KEYS, Axis, Bar, Figure, Forest, Scatter
from judge_lib.text import printable

WIDTH = 100
_MAX_LABEL = 28
_MARGIN = 8  # left of a scatter plot, for its y ticks
Canvas = list[list[str]]


def as_ascii(figure: Figure) -> str:
    drawing = _forest(figure) if isinstance(figure, Forest) else _scatter(figure)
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
    for index, label in enumerate(axis.labels()):
        labels = (labels + " ").ljust(indent + index * gap - len(label) // 2) + label
    rule = ("+" + "-" * (gap - 1)) * (len(axis.ticks) - 1) + "+"
    return [" " * indent + rule, labels, " " * indent + _plain(title).center(steps)]


def _forest(figure: Forest) -> list[str]:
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
        stack: Canvas = []  # runs that fall on one column go on lines of their own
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


def _scatter(figure: Scatter) -> list[str]:
    x_axis, y_axis = figure.axes()
    width, height = _steps(x_axis, WIDTH - _MARGIN - 12), _steps(y_axis, 28)
    canvas = [[" "] * (WIDTH - _MARGIN - 1) for _ in range(height + 1)]

    def cell(x: float, y: float) -> tuple[int, int]:
        return height - round(y_axis.share(y) * height), round(x_axis.share(x) * width)

    for contour in figure.contours:
        curve = [(x, contour.y_at(x)) for x in x_axis.samples(width // 2 + 1)]
        cells = [cell(x, y) for x, y in curve if y is not None and 0 <= y_axis.share(y) <= 1]
        for row, column in cells:
            canvas[row][column] = "."
        if cells:
            _write(canvas[cells[-1][0]], cells[-1][1] + 1, f" {contour.label}")

    key_lines, placed = [], dict[tuple[int, int], str]()
    for key, point in zip(POINT_KEYS, figure.points, strict=False):
        row, true_column = cell(point.x, point.y)
        free = (column for column in range(width + 2) if (row, column) not in placed)
        column = min(free, key=lambda column: (abs(column - true_column), -column))
        placed[row, column] = point.label
        canvas[row][column] = key
        entry = f"{key}  ({point.x:.3f}, {point.y:.3f})  {point.label}"
        if column != true_column:
            entry += f"; shares {canvas[row][true_column]}'s spot"
        key_lines += _wrap(entry, " " * 19)
    if len(placed) <= 10:  # any more, and names would crowd the points out
        for row, column in placed:
            if (row, column - 1) not in placed:  # points side by side are named together
                beside = takewhile(placed.__contains__, ((row, c) for c in count(column)))
                _name_points(canvas[row], column, [placed[spot] for spot in beside])

    gap = height // (len(y_axis.ticks) - 1)
    ticks = {height - index * gap: label for index, label in enumerate(y_axis.labels())}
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


def _name_points(cells: list[str], column: int, labels: list[str]) -> None:
    text = f" {_plain(', '.join(labels))} "
    if not _write(cells, column + len(labels), text):
        _write(cells, column - len(text), text)
