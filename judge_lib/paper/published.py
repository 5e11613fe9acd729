"""The figures that the paper prints in Tables 1 to 4, and whether the recomputed ones meet them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from judge_lib.data import values
from judge_lib.errors import row_error
from judge_lib.files import bundled
from judge_lib.render.table import Table, format_value
from judge_lib.scores import TextColumns

_REQUIRED = ("table", "system", "metric", "value", "tolerance")
_FLOAT_ERROR = 1e-12  # A figure exactly on its tolerance is met.


@dataclass(frozen=True)
class PublishedValue:
    """A figure that the paper prints, and how near a recomputed one must come."""

    table: str
    system: str
    metric: str
    value: float
    tolerance: float
    note: str

    def matches(self, recomputed: float | None) -> bool:
        """Return whether the recomputed figure is within the tolerance."""
        if recomputed is None:
            return False
        return abs(recomputed - self.value) <= self.tolerance + _FLOAT_ERROR


def read_published(scores: Path) -> list[PublishedValue]:
    """Read a score folder's published.csv, or the paper's if it has none."""
    path = scores / "published.csv"
    if not path.is_file():
        path = bundled("scores") / "published.csv"
    file = TextColumns(path, (*_REQUIRED, "note"))
    file.require(_REQUIRED)
    rows = zip(
        file.rows,
        file.read("table", values.identifier),
        file.read("system", values.identifier),
        file.read("metric", values.identifier),
        file.read("value", values.number),
        file.read("tolerance", values.number),
        file.read("note", values.identifier),
        strict=True,
    )
    figures = []
    for row, table, system, metric, value, tolerance, note in rows:
        if value is None or tolerance is None:
            raise row_error(path, row, "the value or the tolerance is empty")
        figures.append(PublishedValue(table, system, metric, value, tolerance, note))
    return figures


def mismatches(published: Iterable[PublishedValue], numbered: Iterable[Table]) -> list[str]:
    """Return a line for each printed figure that the recomputed tables do not meet."""
    rows = {(table.name, row["system"]): row for table in numbered for row in table.rows}
    lines = []
    for figure in published:
        row = rows.get((figure.table, figure.system), {})
        cell = row.get(figure.metric)
        recomputed = None if isinstance(cell, str) else cell
        if not figure.matches(recomputed):
            shown = "nothing" if recomputed is None else format_value(recomputed, ".6f")
            lines.append(
                f"{figure.table} {figure.system} {figure.metric}: recomputed {shown}, "
                f"published {figure.value:g} +/- {figure.tolerance:g}"
            )
    return lines
