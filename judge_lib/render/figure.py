"""Figures as values, drawn by `ascii` and `svg`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from string import ascii_letters

POINT_KEYS = ascii_letters[26:] + ascii_letters[:26]


@dataclass(frozen=True)
class Bar:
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
    name: str
    title: str
    caption: str
    axis_label: str
    bars: Sequence[Bar]
    reference: float | None = None  # drawn as a vertical line

    def axis(self) -> "Axis":
        spans = [(bar.low, bar.high, *(value for _, value in bar.runs)) for bar in self.bars]
        return Axis.around([value for span in spans for value in span])


@dataclass(frozen=True)
class Point:
    label: str
    x: float
    y: float


@dataclass(frozen=True)
class Contour:
    label: str
    y_at: Callable[[float], float | None]


@dataclass(frozen=True)
class Scatter:
    """At most as many points as there are `POINT_KEYS`."""

    name: str
    title: str
    caption: str
    x_label: str
    y_label: str
    points: Sequence[Point]
    contours: Sequence[Contour] = ()
    log_x: bool = False

    def axes(self) -> "tuple[Axis, Axis]":
        xs, ys = [point.x for point in self.points], [point.y for point in self.points]
        return Axis.decades(xs) if self.log_x else Axis.around(xs), Axis.around(ys)


Figure = Forest | Scatter


@dataclass(frozen=True)
class Axis:
    """Evenly spaced ticks, from the first to the last."""

    ticks: Sequence[float]
    style: str
    log: bool = False

    @classmethod
    def around(cls, values: Sequence[float]) -> "Axis":
        """
        >>> Axis.around([0.74, 0.92]).labels()
        ['0.70', '0.75', '0.80', '0.85', '0.90', '0.95']
        """
        low, high = min(values), max(values)
        rough = max(high - low, 0.01) / 7
        power = math.floor(math.log10(rough))
        step = next(m * 10.0**power for m in (1, 2, 5, 10) if m * 10.0**power >= rough)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        decimals = max(0, -math.floor(math.log10(step) + 1e-9))
        return cls([k * step for k in range(first, max(last, first + 1) + 1)], f".{decimals}f")

    @classmethod
    def decades(cls, values: Sequence[float]) -> "Axis":
        first, last = math.floor(math.log10(min(values))), math.ceil(math.log10(max(values)))
        return cls([10.0**k for k in range(first, max(last, first + 1) + 1)], "g", log=True)

    def labels(self) -> list[str]:
        return [format(tick, self.style) for tick in self.ticks]

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        scale: Callable[[float], float] = math.log10 if self.log else float
        low, high = scale(self.ticks[0]), scale(self.ticks[-1])
        return round((scale(value) - low) / (high - low), 9)

    def samples(self, count: int) -> list[float]:
        """Evenly spaced values from end to end, to draw a curve by."""
        low, high = self.ticks[0], self.ticks[-1]
        return [low + (high - low) * step / (count - 1) for step in range(count)]
