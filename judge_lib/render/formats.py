"""A table as terminal text, Markdown, CSV and LaTeX."""

import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from decimal import Decimal

from judge_lib.render.ascii import as_ascii
from judge_lib.render.figure import Figure
from judge_lib.render.table import Column, Table, show
from judge_lib.text import counted, csv_line, printable

WIDTH = 100
_PARAGRAPH = 45  # text longer than this wraps in LaTeX
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LATEX = str.maketrans(
    {
        **{special: "\\" + special for special in "&%$#_{}"},
        **{special: "{" + special + "}" for special in "[]*"},  # else options of the \\ above
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def files_of(tables: Iterable[Table], figures: Iterable[Figure]) -> dict[str, str]:
    """The content of each file under `tables/` and `figures_ascii/`."""
    writers = {"md": as_markdown, "csv": as_csv, "tex": as_latex}
    files = {f"tables/{t.name}.{kind}": write(t) for t in tables for kind, write in writers.items()}
    return files | {f"figures_ascii/{figure.name}.txt": as_ascii(figure) for figure in figures}


def paragraph(text: str, indent: str = "") -> str:
    return textwrap.fill(printable(text), WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def as_text(table: Table) -> str:
    hidden = len(table.rows[table.preview :]) if table.preview else 0
    heading, *rows = _aligned(replace(table, rows=table.rows[: table.preview]), printable)
    rule = ["-" * _width(cell) for cell in heading]
    lines = ["  ".join(cells).rstrip() for cells in (heading, rule, *rows)]
    if hidden:
        lines.append(f"... and {counted(hidden, 'more row')}; --out, --html and --json have all")
    return "\n".join([printable(table.title), "", *lines, "", paragraph(table.caption), ""])


def as_markdown(table: Table) -> str:
    heading, *rows = _aligned(table, _markdown)
    rule = [
        "-" * (_width(cell) - 1) + ("-" if column.style == "text" else ":")
        for cell, column in zip(heading, table.columns, strict=True)
    ]
    lines = [f"| {' | '.join(cells)} |" for cells in (heading, rule, *rows)]
    return "\n".join(
        [f"**{_markdown(table.title)}**", "", *lines, "", _markdown(table.caption), ""]
    )


def as_csv(table: Table) -> str:
    def cell(value: object, column: Column) -> object:
        if value is None:
            return None
        if column.style == "text":
            return show(value, "text")
        return value if isinstance(value, int) else Decimal(show(value, ".6f"))

    keys = [(key, column) for column in table.columns for key in column.keys]
    rows = ([cell(row.get(key), column) for key, column in keys] for row in table.rows)
    return csv_line(key for key, _ in keys) + "".join(map(csv_line, rows))


def as_latex(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(_latex, cells)) + r" \\"

    def alignment(index: int, column: Column) -> str:
        if column.style != "text":
            return "r"
        return r"p{0.35\linewidth}" if any(len(row[index]) > _PARAGRAPH for row in rows) else "l"

    rows = table.cells()
    title = re.sub(r"^Table \d+\. ", "", table.title)  # LaTeX numbers its own tables
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table*}",
        r"\centering\footnotesize",
        rf"\caption{{{_latex(title)}. {_latex(table.caption)}}}",
        rf"\label{{tab:{table.name}}}",
        rf"\begin{{tabular}}{{{''.join(alignment(*pair) for pair in enumerate(table.columns))}}}",
        r"\toprule",
        line([column.heading for column in table.columns]),
        r"\midrule",
        *map(line, rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


def _latex(text: str) -> str:
    return printable(text).translate(_LATEX)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(map(bool, map(unicodedata.combining, text)))


def _aligned(table: Table, escape: Callable[[str], str]) -> list[list[str]]:
    """The heading and the rows, padded: text to the left and numbers to the right."""
    columns = []
    for column in table.columns:
        is_text = column.style == "text"
        cells = [column.show(row) for row in table.rows]
        cells = [escape(column.heading), *(map(escape, cells) if is_text else cells)]
        width = max(3, *map(_width, cells))
        padded = ((cell, " " * (width - _width(cell))) for cell in cells)
        columns.append([cell + gap if is_text else gap + cell for cell, gap in padded])
    return [list(cells) for cells in zip(*columns, strict=True)]
