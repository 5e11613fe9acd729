"""Comparing with what the paper printed, and tracing a cell to its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from judge_lib.data import values
from judge_lib.data.records import fold, read_records
from judge_lib.errors import InputError, row_error
from judge_lib.paper.tables import PaperTable
from judge_lib.render.table import show

_COLUMNS = ("table", "system", "metric", "value", "tolerance")


@dataclass(frozen=True)
class Published:
    table: str
    system: str
    metric: str
    value: float
    tolerance: float
    note: str

    def met_by(self, recomputed: float | None) -> bool:
        return recomputed is not None and abs(recomputed - self.value) <= self.tolerance + 1e-12


def read_published(path: Path) -> list[Published]:
    figures = []
    for row, fields in read_records(path, (*_COLUMNS, "note")):
        try:
            values.require(fields, _COLUMNS)
            value, tolerance = (values.number(fields[key], key) for key in _COLUMNS[3:])
            if value is None or tolerance is None:
                raise ValueError("the value or the tolerance is empty")
        except ValueError as error:
            raise row_error(path, row, error) from None
        table, system, metric = (fields[key].strip() for key in _COLUMNS[:3])
        figures.append(Published(table, system, metric, value, tolerance, fields.get("note", "")))
    return figures


def misses(published: Sequence[Published], tables: Sequence[PaperTable]) -> list[str]:
    """A line for each printed figure that the recomputed tables do not meet."""
    cells = {table.table.name: table.cells for table in tables}
    lines = []
    for figure in published:
        cell = cells.get(figure.table, {}).get(figure.system, {}).get(figure.metric)
        if not figure.met_by(cell.value if cell else None):
            found = show(cell.value, ".6f") if cell else "nothing, for lack of a run"
            lines.append(
                f"{figure.table} {figure.system} {figure.metric}: recomputed {found}, "
                f"published {figure.value:g} +/- {figure.tolerance:g}"
            )
    return lines


def explain(
    table: PaperTable, system: str, metric: str | None, published: Sequence[Published]
) -> Iterator[str]:
    """One cell, or with no `metric` the whole row, and the instances behind it."""
    system = _choose(system, {name: name for name in table.cells}, "system")
    cells = table.cells[system]
    names = {key: key for key in cells}
    names |= {c.heading: c.keys[0] for c in table.table.columns if c.keys[0] in cells}
    metrics = [_choose(metric, names, "metric")] if metric else list(cells)
    printed = {f.metric: f for f in published if (f.table, f.system) == (table.table.name, system)}
    yield from (f"{table.table.title}: {system}", "")
    for name in metrics:
        cell = cells[name]
        yield f"{name} = {cell.formula}" + ("" if cell.value is None else f" = {cell.value:.6g}")
        if figure := printed.get(name):
            outcome = "reproduced" if figure.met_by(cell.value) else "NOT reproduced"
            note = f"within {figure.tolerance:g}" + (f"; {figure.note}" if figure.note else "")
            yield f"  the paper prints {figure.value:g}: {outcome}, {note}"
    yield from ("", "A pass is a score of 6 or more. Rows are numbered with the header as row 1.")
    yield from cells[metrics[0]].evidence()


def _choose(asked: str, names: dict[str, str], what: str) -> str:
    for name, key in names.items():
        if fold(name) == fold(asked):
            return key
    offered = ", ".join(dict.fromkeys(names.values()))
    raise InputError(f"this table has no {what} {asked!r}; choose from {offered}")
