"""A table as a value, from which every format is written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Row = Mapping[str, Any]
DASH = "-"


@dataclass(frozen=True)
class Column:
    """`style` is `text`, `int`, `usd`, `p` (a p-value) or a format such as `.3f`.

    With `interval`, the row holds `KEY_low` and `KEY_high`, which readers see in one cell.
    """

    key: str
    heading: str
    style: str = ".3f"
    interval: bool = False
    absent: str = DASH

    @property
    def keys(self) -> tuple[str, ...]:
        return (f"{self.key}_low", f"{self.key}_high") if self.interval else (self.key,)

    def show(self, row: Row) -> str:
        cells = [row.get(key) for key in self.keys]
        if None in cells:
            return self.absent
        text = ", ".join(show(cell, self.style) for cell in cells)
        return f"[{text}]" if self.interval else text


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    caption: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    preview: int | None = None  # a terminal shows only this many rows

    def cells(self) -> list[list[str]]:
        return [[column.show(row) for column in self.columns] for row in self.rows]


def text_column(key: str, heading: str) -> Column:
    return Column(key, heading, "text")


def ends(key: str, interval: tuple[float, float] | None) -> dict[str, float | None]:
    """The two cells of an interval column."""
    low, high = interval or (None, None)
    return {f"{key}_low": low, f"{key}_high": high}


def show(value: Any, style: str = ".3f") -> str:
    """
    >>> show(1234, "int"), show(0.0016, "usd"), show(32.449, "usd"), show(1e-9, "p"), show(None)
    ('1,234', '$0.0016', '$32.45', '<0.0001', '-')
    """
    if value is None:
        return DASH
    if style == "text":
        return ("yes" if value else "no") if isinstance(value, bool) else str(value)
    if style == "int":
        return f"{value:,.0f}"
    if style == "usd":
        return f"${value:.4f}" if 0 < value < 0.1 else f"${value:,.2f}"
    if style == "p":
        return "<0.0001" if value < 0.0001 else f"{value:.4f}"
    text = format(value, style)
    return format(0.0, style) if float(text) == 0 else text  # never -0.000
