"""The values that the paper prints in Tables 1 to 4, and whether the recomputed ones match."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from judge_lib.data import values
from judge_lib.errors import row_error
from judge_lib.files import bundled
from judge_lib.render.table import Table, format_value
from judge_lib.scores import TextColumns

_REQUIRED = ("table", "system", "metric", "value", "tolerance")
_FLOAT_ERROR = 1e-12  # A value exactly at its tolerance still matches.


@dataclass(frozen=True)
class PublishedValue:
    """A value that the paper prints. Its tolerance allows for rounding or resampling noise."""

    table: str
    system: str
    metric: str
    value: float
    tolerance: float
    note: str

    def matches(self, recomputed: float | None) -> bool:
        """Return whether the recomputed value is within the tolerance."""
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
    published = []
    for row, table, system, metric, value, tolerance, note in rows:
        if value is None or tolerance is None:
            raise row_error(path, row, "the value or the tolerance is empty")
        published.append(PublishedValue(table, system, metric, value, tolerance, note))
    return published


def mismatches(published: Iterable[PublishedValue], numbered: Iterable[Table]) -> list[str]:
    """Return a line for each published value that the recomputed tables do not match."""
    rows = {(table.name, row["system"]): row for table in numbered for row in table.rows}
    lines = []
    for printed in published:
        row = rows.get((printed.table, printed.system), {})
        cell = row.get(printed.metric)
        recomputed = None if isinstance(cell, str) else cell
        if not printed.matches(recomputed):
            shown = "nothing" if recomputed is None else format_value(recomputed, ".6f")
            lines.append(
                f"{printed.table} {printed.system} {printed.metric}: recomputed {shown}, "
                f"published {printed.value:g} +/- {printed.tolerance:g}"
            )
    return lines
