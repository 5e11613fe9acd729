"""The files that `report --out` writes."""

from collections.abc import Iterable

from judge_lib.render.ascii import as_ascii
from judge_lib.render.figure import Figure, LineChart
from judge_lib.render.svg import as_svg
from judge_lib.render.table import Table, as_csv, as_latex, as_markdown


def report_files(tables: Iterable[Table], figures: Iterable[Figure]) -> dict[str, str]:
    """Return the content of each table's and each figure's files, by relative path."""
    files = {}
    for table in tables:
        files[f"tables/{table.name}.md"] = as_markdown(table)
        files[f"tables/{table.name}.csv"] = as_csv(table)
        files[f"tables/{table.name}.tex"] = as_latex(table)
    for figure in figures:
        files[f"figures/{figure.name}.svg"] = as_svg(figure)
        if not isinstance(figure, LineChart):
            files[f"figures_ascii/{figure.name}.txt"] = as_ascii(figure)
    return files
