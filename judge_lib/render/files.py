"""The files that `report --out` writes."""

from collections.abc import Iterable

from judge_lib.render.ascii import as_ascii
from judge_lib.render.figure import Figure, LineChart
from judge_lib.render.svg import as_svg
from judge_lib.render.table import Table, table_files


def report_files(tables: Iterable[Table], figures: Iterable[Figure]) -> dict[str, str]:
    """Return the content of each table's and each figure's files, by relative path."""
    files: dict[str, str] = {}
    for table in tables:
        files |= table_files(table, table.name)
    for figure in figures:
        files[f"figures/{figure.name}.svg"] = as_svg(figure)
        if not isinstance(figure, LineChart):
            files[f"figures_ascii/{figure.name}.txt"] = as_ascii(figure)
    return files
