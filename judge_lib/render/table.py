"""A table as a value, and its writers: terminal text, Markdown, CSV and LaTeX."""

import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import zip_longest
from typing import Any

from judge_lib.render.figure import Figure, as_ascii
from judge_lib.text import WIDTH, csv_line, printable

Row = Mapping[str, Any]
DASH = "-"
_SHORT_NAME = 20  # A terminal wraps no column to fewer characters than this.
_PARAGRAPH = 45  # In LaTeX, a table wraps if a cell is longer than this.
_LATEX_LINE = 110  # About this many small characters fit across a page.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LATEX = str.maketrans(
    {
        **{special: "\\" + special for special in "&%$#_{}"},
        **{special: "{" + special + "}" for special in "[]*"},  # Bare, they are options of `\\`.
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


@dataclass(frozen=True)
class Column:
    """One column. `style` is `text`, `int`, `usd`, `p` (a p-value) or a format such as `.3f`."""

    key: str
    heading: str
    style: str = ".3f"
    interval: bool = False  # The row holds `KEY_low` and `KEY_high`, which are shown in one cell.
    placeholder: str = DASH
    optional: bool = False  # A terminal leaves the column out if the table would not fit.
    # On the page, a count leads to the cases that these filters find, such as {"judge": "gemma"}.
    link: Callable[[Row], Mapping[str, str]] | None = None
    hidden: bool = False  # Only the CSV has it, so that a file's columns never vary.

    @property
    def keys(self) -> tuple[str, ...]:
        """The keys under which a row holds this column's values."""
        return (f"{self.key}_low", f"{self.key}_high") if self.interval else (self.key,)

    def format_cell(self, row: Row) -> str:
        """This column's cell of a row, as a reader sees it."""
        cells = [row.get(key) for key in self.keys]
        if None in cells:
            return self.placeholder
        text = ", ".join(format_value(cell, self.style) for cell in cells)
        return f"[{text}]" if self.interval else text


@dataclass(frozen=True)
class Table:
    """Rows under a title and a caption. `name` names its files and its place on the page."""

    name: str
    title: str
    caption: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    preview_rows: int | None = None  # A terminal shows only this many rows.
    footer: Sequence[Row] = ()  # Rows to compare the others with. They are no data, so no CSV's.


def for_display(table: Table) -> Table:
    """The table as a person sees it: without its hidden columns, and with its footer as rows."""
    columns = [column for column in table.columns if not column.hidden]
    return replace(table, columns=columns, rows=[*table.rows, *table.footer], footer=())


def text_column(key: str, heading: str) -> Column:
    """A column of words, which is aligned to the left."""
    return Column(key, heading, "text")


def interval_cells(key: str, interval: tuple[float, float] | None) -> dict[str, float | None]:
    """The two cells of an interval column."""
    low, high = interval or (None, None)
    return {f"{key}_low": low, f"{key}_high": high}


def format_value(value: Any, style: str = ".3f") -> str:
    """A value in one of the styles of `Column`.

    >>> format_value(1234, "int"), format_value(0.0016, "usd"), format_value(32.449, "usd"), format_value(1e-9, "p"), format_value(None)
    ('1,234', '$0.0016', '$32.45', '<0.0001', '-')
    >>> format_value(2000.0, ",g"), format_value(-0.0001), format_value(-10.0)
    ('2,000', '0.000', '-10.000')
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
    return text if text.strip("+-0.") else format(0.0, style)  # Never show -0.000.


def percent(share: float) -> str:
    """A share for a sentence, rounded as a table rounds it.

    >>> percent(0.9175), format_value(0.9175)
    ('91.7%', '0.917')
    """
    return f"{round(share, 3):.1%}"


def files_of(tables: Iterable[Table], figures: Iterable[Figure]) -> dict[str, str]:
    """The content of each file under `tables/` and `figures_ascii/`."""
    writers = {"md": as_markdown, "csv": as_csv, "tex": as_latex}
    files = {f"tables/{t.name}.{kind}": write(t) for t in tables for kind, write in writers.items()}
    return files | {f"figures_ascii/{figure.name}.txt": as_ascii(figure) for figure in figures}


def paragraph(text: str, indent: str = "") -> str:
    """The text wrapped for a terminal, with `indent` before every line but the first."""
    return textwrap.fill(printable(text), WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def as_text(table: Table) -> str:
    """The table for a terminal. If it is too wide, its longest names are wrapped."""
    shown = table.rows[: table.preview_rows]
    if len(table.rows) == len(shown) + 1:  # To say that one row is hidden takes as much room.
        shown = table.rows
    lines = _aligned(for_display(replace(table, rows=shown)))
    if left_out := len(table.rows) - len(shown):
        lines.append(f"Add --all to see the other {left_out:,} rows.")
    return "\n".join([printable(table.title), "", *lines, "", paragraph(table.caption), ""])


def _aligned(table: Table) -> list[str]:
    """The lines of a table's heading and rows, within the width of a terminal."""
    heading, *rows = cells = _cells(table, printable)
    widths = _widths(cells, least=1)
    room = WIDTH + 2 - 2 * len(heading)
    if sum(widths) > room and any(column.optional for column in table.columns):
        return _aligned(replace(table, columns=[c for c in table.columns if not c.optional]))
    words = [n for n, column in enumerate(table.columns) if column.style == "text"]
    while words and sum(widths) > room:
        widest = max(words, key=widths.__getitem__)
        if widths[widest] <= _SHORT_NAME:
            break
        widths[widest] -= 1
    lines = []
    for row in (heading, ["-" * width for width in widths], *rows):
        wrapped = zip_longest(*map(_wrapped, row, widths), fillvalue="")
        lines += ["  ".join(map(_padded, line, widths, table.columns)).rstrip() for line in wrapped]
    return lines


def as_markdown(table: Table) -> str:
    """The table in GitHub's Markdown, in which no cell can become a link or a tag."""
    table = for_display(table)
    heading, *rows = cells = _cells(table, _markdown)
    widths = _widths(cells)
    rule = [
        "-" * (width - 1) + ("-" if column.style == "text" else ":")
        for width, column in zip(widths, table.columns, strict=True)
    ]
    padded = (map(_padded, row, widths, table.columns) for row in (heading, rule, *rows))
    lines = [f"| {' | '.join(row)} |" for row in padded]
    title = f"**{_markdown(table.title)}**"
    return "\n".join([title, "", *lines, "", _markdown(table.caption), ""])


def as_csv(table: Table) -> str:
    """The table as CSV, with keys for headings and numbers to six decimal places."""

    def cell(value: object, column: Column) -> object:
        if value is None:
            return None
        if column.style == "text":
            return format_value(value, "text")
        return value if isinstance(value, int) else Decimal(format_value(value, ".6f"))

    keys = [(key, column) for column in table.columns for key in column.keys]
    rows = ([cell(row.get(key), column) for key, column in keys] for row in table.rows)
    return csv_line(key for key, _ in keys) + "".join(map(csv_line, rows))


def as_latex(table: Table) -> str:
    """The table in LaTeX, made to fit a page. Its first line names the packages that it needs."""
    table = for_display(table)
    cells = _cells(table, printable)
    heading, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in cells)
    widths = fitted = _widths(cells)
    if prose := max(widths) > _PARAGRAPH:
        fitted = _shared_widths(table, cells)
        rows = [re.sub(r"/|\\_", r"\g<0>\\allowbreak{}", row) for row in rows]
    layout = ""
    for column, width, room in zip(table.columns, widths, fitted, strict=True):
        if room < width:
            layout += rf">{{\raggedright\arraybackslash}}p{{{room / _LATEX_LINE:.2f}\linewidth}}"
        else:
            layout += "l" if column.style == "text" else "r"
    title = re.sub(r"^Table \d+\. ", "", table.title)  # LaTeX numbers its own tables.
    title += "" if title.endswith("?") else "."
    caption = rf"\caption{{{_latex(title)} {_latex(table.caption)}}}"
    label, head = rf"\label{{tab:{table.name}}}", [r"\toprule", heading, r"\midrule"]
    packages = "booktabs,array" if prose else "booktabs"
    if len(rows) > (25 if prose else 50):
        lines = [rf"% Needs \usepackage{{{packages},longtable}}, and a page of one column"]
        lines += [r"{\footnotesize", rf"\begin{{longtable}}{{{layout}}}", caption + label + r"\\"]
        lines += [*head, r"\endfirsthead", *head, r"\endhead", *rows, r"\bottomrule"]
        return "\n".join([*lines, r"\end{longtable}}", ""])
    body = [rf"\begin{{tabular}}{{{layout}}}", *head, *rows, r"\bottomrule", r"\end{tabular}"]
    if sum(fitted) + 2 * len(fitted) > _LATEX_LINE:
        packages, body = f"{packages},graphicx", [r"\resizebox{\linewidth}{!}{%", *body, "}"]
    lines = [rf"% Needs \usepackage{{{packages}}}", r"\begin{table*}", r"\centering\footnotesize"]
    return "\n".join([*lines, caption, label, *body, r"\end{table*}", ""])


def _shared_widths(table: Table, cells: Sequence[Sequence[str]]) -> list[int]:
    """Each column keeps room for its longest word, and shares the rest by how much text it has."""
    least, amounts = [], []
    for column, texts in zip(table.columns, zip(*cells, strict=True), strict=True):
        words = re.split("[ /_]", " ".join(texts)) if column.style == "text" else texts
        least.append(max(map(len, words)) + 2)
        amounts.append(len("".join(texts)) * (column.style == "text"))
    spare = max(0, _LATEX_LINE - sum(least) - 3 * len(least))
    return [own + spare * n // max(sum(amounts), 1) for own, n in zip(least, amounts, strict=True)]


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


def _latex(text: str) -> str:
    return printable(text).translate(_LATEX).replace("--", "-{}-")  # Two hyphens make a dash.


def _width(text: str) -> int:
    """The columns that a terminal gives the text: two for a wide letter, none for an accent."""
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(map(bool, map(unicodedata.combining, text)))


def _cells(table: Table, escape: Callable[[str], str]) -> list[list[str]]:
    """The heading and the rows as a reader sees them, with their words escaped."""

    def shown(column: Column, row: Row) -> str:
        cell = column.format_cell(row)
        return escape(cell) if column.style == "text" else cell

    headings = [escape(column.heading) for column in table.columns]
    rows = ([shown(column, row) for column in table.columns] for row in table.rows)
    return [headings, *rows]


def _widths(cells: Sequence[Sequence[str]], least: int = 3) -> list[int]:
    return [max(least, *map(_width, column)) for column in zip(*cells, strict=True)]


def _wrapped(cell: str, width: int) -> list[str]:
    if _width(cell) <= width:
        return [cell]
    letters = width * len(cell) // _width(cell)
    # A model's name stays whole if it can, and otherwise breaks at a hyphen.
    is_long = max(map(len, cell.split(" "))) > letters - 2
    return textwrap.wrap(cell, letters, subsequent_indent="  ", break_on_hyphens=is_long)


def _padded(cell: str, width: int, column: Column) -> str:
    gap = " " * (width - _width(cell))
    return cell + gap if column.style == "text" else gap + cell
