"""Figures as values. `ascii.py` and `svg.py` draw them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from string import ascii_lowercase, ascii_uppercase
from typing import NamedTuple

POINT_KEYS = ascii_uppercase + ascii_lowercase  # These stand for points whose names do not fit.


class Bar(NamedTuple):
    """One row of a forest plot: an estimate and its interval, with a short `note` beside it."""

    label: str
    value: float
    low: float
    high: float
    note: str
    group: str = ""  # ASCII only: a heading above consecutive bars
    runs: Sequence[tuple[str, float]] = ()  # ASCII only: each run's marker character and result
    second_value: float | None = None  # SVG only: another estimate, drawn as a hollow marker
    muted: bool = False  # SVG only: drawn in grey, as for a trivial baseline


class Threshold(NamedTuple):
    """A value that a forest plot marks with a labelled line."""

    label: str
    value: float


@dataclass(frozen=True)
class Forest:
    """A forest plot: estimates with their intervals, one under another."""

    name: str
    title: str
    caption: str
    axis_label: str
    bars: Sequence[Bar]
    reference: float | None = None  # A dashed vertical line is drawn here.
    legend: tuple[str, str] | None = None  # what each bar's `value` and `second_value` are
    threshold: Threshold | None = None  # SVG only

    def values(self) -> list[float]:
        """Return every value that the axis must cover."""
        values = [self.reference, self.threshold.value if self.threshold else None]
        for bar in self.bars:
            values += [bar.low, bar.value, bar.high, bar.second_value]
            values += [result for _, result in bar.runs]
        return [value for value in values if value is not None]


class Point(NamedTuple):
    """A labelled point of a scatter plot."""

    label: str
    x: float
    y: float
    interval: tuple[float, float] | None = None  # SVG only: the confidence interval of `y`
    group: str = ""  # SVG only: each group has its own marker, which the legend names


class Contour(NamedTuple):
    """A curve behind a scatter plot. `y_at` returns None where the curve is undefined."""

    label: str
    y_at: Callable[[float], float | None]


@dataclass(frozen=True)
class Scatter:
    """A scatter plot, with at most as many points as there are `POINT_KEYS`."""

    name: str
    title: str
    caption: str
    x_label: str
    y_label: str
    points: Sequence[Point]
    contours: Sequence[Contour] = ()  # ASCII only
    log_x: bool = False


class Series(NamedTuple):
    """One line of a line chart, with its points in ascending order of x."""

    label: str
    xs: Sequence[float]
    ys: Sequence[float]
    intervals: Sequence[tuple[float, float]] = ()  # one for each point, drawn as a band


class Subplot(NamedTuple):
    """The lines that share one y axis."""

    y_label: str
    series: Sequence[Series]


@dataclass(frozen=True)
class LineChart:
    """Subplots stacked over one x axis, such as the training step. It has no ASCII drawing."""

    name: str
    title: str
    caption: str
    x_label: str
    subplots: Sequence[Subplot]


AsciiFigure = Forest | Scatter
Figure = AsciiFigure | LineChart


class Axis(NamedTuple):
    """Evenly spaced ticks. The axis runs from the first tick to the last."""

    ticks: Sequence[float]
    labels: Sequence[str]
    scale: Callable[[float], float] = float

    @classmethod
    def linear(cls, values: Sequence[float], min_step: float = 0.0) -> "Axis":
        """Return an axis with round ticks that covers the values.

        >>> Axis.linear([0.74, 0.92]).labels
        ['0.70', '0.75', '0.80', '0.85', '0.90', '0.95']
        >>> Axis.linear([1, 3], min_step=1).labels
        ['1', '2', '3']
        """
        low, high = min(values), max(values)
        rough_step = max(max(high - low, 0.01) / 7, min_step)
        magnitude = 10.0 ** math.floor(math.log10(rough_step))
        step = next(m * magnitude for m in (1, 2, 5, 10) if m * magnitude >= rough_step)
        first = math.floor(low / step + 1e-9)
        last = math.ceil(high / step - 1e-9)
        if first == last:  # Extend towards zero, so that a rate's axis stays within 0 to 100%.
            first, last = (first - 1, last) if first > 0 else (first, last + 1)
        decimals = max(0, -math.floor(math.log10(step) + 1e-9))
        ticks = [k * step for k in range(first, last + 1)]
        return cls(ticks, [f"{tick:,.{decimals}f}" for tick in ticks])

    @classmethod
    def logarithmic(cls, values: Sequence[float]) -> "Axis":
        """Return an axis with a tick at each power of ten that covers the values."""
        first = math.floor(math.log10(min(values)))
        last = max(math.ceil(math.log10(max(values))), first + 1)
        ticks = [10.0**k for k in range(first, last + 1)]
        return cls(ticks, [f"{tick:g}" for tick in ticks], math.log10)

    def fraction(self, value: float) -> float:
        """Return how far along the axis a value lies, from 0 to 1."""
        low, high = self.scale(self.ticks[0]), self.scale(self.ticks[-1])
        return round((self.scale(value) - low) / (high - low), 9)
