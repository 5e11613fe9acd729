"""Forest and scatter plots drawn in plain ASCII, for terminals and for figures_ascii/."""

import textwrap
from collections.abc import Mapping, Sequence

from judge_lib.render.figure import POINT_KEYS, AsciiFigure, Axis, Bar, Contour, Forest, Scatter
from judge_lib.text import WIDTH, printable

_MAX_LABEL = 28
_Y_AXIS_WIDTH = 8  # the columns to the left of a scatter plot, which hold its tick labels
_MAX_SCATTER_ROWS = 28

Canvas = list[list[str]]  # rows of single characters
Cell = tuple[int, int]  # a row and a column


def as_ascii(figure: AsciiFigure) -> str:
    """Return the figure in at most 100 columns of ASCII, with no point hidden by another."""
    drawing = _forest(figure) if isinstance(figure, Forest) else _scatter(figure)
    lines = [*_wrapped(figure.title), "", *drawing, "", *_wrapped(figure.caption)]
    return "".join(line.rstrip() + "\n" for line in lines)


def _escaped(text: str) -> str:
    return printable(text).encode("ascii", "backslashreplace").decode()


def _wrapped(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(_escaped(text), WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def _axis_length(axis: Axis, available: int) -> int:
    """Return the longest length, in cells, that fits and puts every tick exactly on a cell."""
    gaps = len(axis.ticks) - 1
    return available // gaps * gaps


def _x_axis(axis: Axis, length: int, indent: int, title: str) -> list[str]:
    gap = length // (len(axis.ticks) - 1)
    labels = ""
    for index, label in enumerate(axis.labels):
        labels = (labels + " ").ljust(indent + index * gap - len(label) // 2) + label
    rule = ("+" + "-" * (gap - 1)) * (len(axis.ticks) - 1) + "+"
    return [" " * indent + rule, labels, " " * indent + _escaped(title).center(length)]


def _forest(figure: Forest) -> list[str]:
    axis = Axis.linear(figure.values())
    label_width = min(_MAX_LABEL, max(len(_escaped(bar.label)) for bar in figure.bars)) + 2
    note_width = max(len(bar.note) for bar in figure.bars) + 3
    length = _axis_length(axis, WIDTH - label_width - note_width)

    def column(value: float) -> int:
        return round(axis.fraction(value) * length)

    def background() -> list[str]:
        cells = [" "] * (length + 1)
        if figure.reference is not None:
            cells[column(figure.reference)] = ":"
        return cells

    def line(cells: list[str], label: str = "", note: str = "") -> str:
        return f"{label:<{label_width}}{''.join(cells)}  {note}"

    def bar_lines(bar: Bar) -> list[str]:
        cells = background()
        low, high = column(bar.low), column(bar.high)
        cells[low : high + 1] = "-" * (high - low + 1)
        cells[low], cells[high], cells[column(bar.value)] = "[", "]", "*"
        run_rows: Canvas = []  # Runs that fall on one column go on separate rows.
        for key, value in bar.runs:
            if all(row[column(value)] != " " for row in run_rows):
                run_rows.append([" "] * (length + 1))
            free_row = next(row for row in run_rows if row[column(value)] == " ")
            free_row[column(value)] = key
        *above, label = textwrap.wrap(_escaped(bar.label), _MAX_LABEL) or [""]
        lines = [line(background(), part) for part in above]
        return [*lines, line(cells, label, bar.note), *map(line, run_rows), line(background())]

    lines, group = [], ""
    for bar in figure.bars:
        if bar.group != group:
            group = bar.group
            lines += [*_wrapped(group), ""]
        lines += bar_lines(bar)
    return lines + _x_axis(axis, length, label_width, figure.axis_label)


def _scatter(figure: Scatter) -> list[str]:
    xs = [point.x for point in figure.points]
    x_axis = Axis.logarithmic(xs) if figure.log_x else Axis.linear(xs)
    y_axis = Axis.linear([point.y for point in figure.points])
    width = _axis_length(x_axis, WIDTH - _Y_AXIS_WIDTH - 12)
    height = _axis_length(y_axis, _MAX_SCATTER_ROWS)
    canvas = [[" "] * (WIDTH - _Y_AXIS_WIDTH - 1) for _ in range(height + 1)]
    for contour in figure.contours:
        _draw_contour(canvas, contour, x_axis, y_axis, width)

    key_lines = []
    labels: dict[Cell, str] = {}
    for key, point in zip(POINT_KEYS, figure.points, strict=False):
        row = height - round(y_axis.fraction(point.y) * height)
        exact_column = round(x_axis.fraction(point.x) * width)
        free = (column for column in range(width + 2) if (row, column) not in labels)
        column = min(free, key=lambda column: (abs(column - exact_column), -column))
        labels[row, column] = point.label
        canvas[row][column] = key
        entry = f"{key}  ({point.x:.3f}, {point.y:.3f})  {point.label}"
        if column != exact_column:
            entry += f"; shares {canvas[row][exact_column]}'s spot"
        key_lines += _wrapped(entry, " " * 19)
    _draw_labels(canvas, labels)

    plot = _with_y_axis(canvas, y_axis)
    x_lines = _x_axis(x_axis, width, _Y_AXIS_WIDTH + 1, figure.x_label)
    return [_escaped(figure.y_label), *plot, *x_lines, "", "Key (x, y)", *key_lines]


def _draw_contour(canvas: Canvas, contour: Contour, x_axis: Axis, y_axis: Axis, width: int) -> None:
    """Put one dot on each row that the curve crosses, so that it is fainter than the points."""
    height = len(canvas) - 1
    low, high = x_axis.ticks[0], x_axis.ticks[-1]
    row_at = {}
    for column in range(width + 1):
        y = contour.y_at(low + (high - low) * column / width)
        if y is not None:
            row_at[column] = height * (1 - y_axis.fraction(y))
    crossed = [row for row in range(height + 1) if any(abs(r - row) < 0.2 for r in row_at.values())]
    for row in crossed:
        column = min(row_at, key=lambda column: abs(row_at[column] - row))
        _try_write(canvas[row], column, f". {contour.label}" if row == crossed[-1] else ".")


def _draw_labels(canvas: Canvas, labels: Mapping[Cell, str]) -> None:
    """Name each point to its right, or else its left. Adjacent points are named together."""
    for row, column in sorted(labels, reverse=True):
        if (row, column - 1) in labels:
            continue
        end = next(c for c in range(column, WIDTH) if (row, c) not in labels)
        names = ", ".join(labels[row, c] for c in range(column, end))
        text = f" {_escaped(names)} "
        if not _try_write(canvas[row], end, text):
            _try_write(canvas[row], column - len(text), text)


def _with_y_axis(canvas: Sequence[Sequence[str]], axis: Axis) -> list[str]:
    height = len(canvas) - 1
    gap = height // (len(axis.ticks) - 1)
    ticks = {height - index * gap: label for index, label in enumerate(axis.labels)}
    lines = []
    for row, cells in enumerate(canvas):
        edge = f"{ticks[row]} +" if row in ticks else "|"
        lines.append(edge.rjust(_Y_AXIS_WIDTH) + " " + "".join(cells))
    return lines


def _try_write(cells: list[str], start: int, text: str) -> bool:
    """Write the text if it covers only blanks and contour dots, and return whether it did."""
    end = start + len(text)
    fits = start >= 0 and end <= len(cells)
    is_free = set(cells[start:end]) <= {" ", "."}
    if not (fits and is_free):
        return False
    cells[start:end] = text
    return True
