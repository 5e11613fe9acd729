"""Looks up cells of the generated tables, so that a conclusion uses only what a reader can see."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from judge_lib.render.table import Row, Table
from judge_lib.stats.intervals import Interval

Wanted = str | Sequence[str]  # the value that a row must have in some column, or several values
_NAME_KEYS = {"system", "a", "b", "sample", "run"}  # the columns that say what a row is about


class MissingCell(Exception):
    """A check needs a cell that these scores do not give."""


class Evidence:
    """The tables, by their paths under tables/. It records the cells that are read.

    Each method takes a table's name and a column's key. Its keyword arguments filter the rows.
    """

    def __init__(self, tables: Mapping[str, Table], run: str = "orig") -> None:
        self._tables = tables
        self._path_of = {table.name: path for path, table in tables.items()}
        self.run = run  # the run of the cheap judges in which the claim is being checked
        self._rows_read: dict[str, list[Row]] = {}  # by the table's path
        self._keys_read: dict[str, set[str]] = {}

    def excerpts(self) -> dict[str, Table]:
        """Return each table that was read, by its path, with only the rows and columns read."""
        excerpts = {}
        for path, rows_read in self._rows_read.items():
            table = self._tables[path]
            keys = self._keys_read[path] | _NAME_KEYS
            columns = [column for column in table.columns if keys.intersection(column.keys)]
            rows = [row for row in table.rows if row in rows_read]
            excerpts[path] = replace(table, columns=columns, rows=rows)
        return excerpts

    def numbers(self, table: str, key: str, **where: Wanted) -> list[float]:
        """Return the cells of a column of numbers."""
        return [row[key] for row in self._rows(table, key, where)]

    def texts(self, table: str, key: str, **where: Wanted) -> list[str]:
        """Return the cells of a column of text."""
        return [row[key] for row in self._rows(table, key, where)]

    def flags(self, table: str, key: str, **where: Wanted) -> list[bool]:
        """Return the cells of a column of yes and no."""
        return [row[key] for row in self._rows(table, key, where)]

    def number(self, table: str, key: str, **where: str) -> float:
        """Return the number in the first matching row."""
        return self.numbers(table, key, **where)[0]

    def by_system(
        self, table: str, key: str, systems: Iterable[str], **where: str
    ) -> dict[str, float]:
        """Return the number of each of those systems."""
        return {system: self.number(table, key, system=system, **where) for system in systems}

    def interval(self, table: str, key: str = "ci", **where: str) -> Interval:
        """Return the interval in the first matching row."""
        low = self.number(table, f"{key}_low", **where)
        high = self.number(table, f"{key}_high", **where)
        return Interval(low, high)

    def _rows(self, name: str, key: str, where: Mapping[str, Wanted]) -> list[Row]:
        missing = MissingCell(f"these scores do not give {key} in {name}")
        if name not in self._path_of:
            raise missing
        path = self._path_of[name]
        table = self._tables[path]
        if not any(key in column.keys for column in table.columns):
            raise missing

        rows = list(table.rows)
        rows_asked_for = []
        for column, wanted in where.items():
            choices = [wanted] if isinstance(wanted, str) else wanted
            rows = [row for row in rows if row[column] in choices]
            rows_asked_for.append(len(choices))
        # A verdict on only some of the rows asked for would mislead.
        if len(rows) < math.prod(rows_asked_for):
            raise missing
        if any(row.get(key) is None for row in rows):
            raise missing
        self._rows_read.setdefault(path, []).extend(rows)
        self._keys_read.setdefault(path, set()).update([key, *where])
        return rows
