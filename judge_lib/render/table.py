"""A table as a value, and its writers: terminal text, Markdown, CSV and LaTeX."""

import re
import textwrap
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import zip_longest
from typing import Any

from judge_lib.text import WIDTH, csv_line, printable

Row = Mapping[str, Any]
DASH = "-"
_MIN_WRAP_WIDTH = 20  # A terminal wraps no column to fewer characters than this.
_LATEX_MAX_CELL = 45  # In LaTeX, a table wraps if a cell is longer than this.
_LATEX_LINE = 110  # About this many small characters fit across a page.
_PERCENT_STYLE = re.compile(r"\+?\.(?P<decimals>\d)%")
_MARKDOWN_SPECIALS = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_LATEX_ESCAPES = str.maketrans(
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
    """One column of a table. `format_value` lists the styles.

    An `interval` column with an empty heading is shown inside the column before it, as in
    "90.1 [81, 95]". CSV always has separate columns for an interval's two ends.
    """

    key: str
    heading: str
    style: str = ".3f"
    interval: bool = False  # The row holds `KEY_low` and `KEY_high`, which are shown in one cell.
    placeholder: str = DASH  # shown where the value is missing
    optional: bool = False  # A terminal leaves the column out if the table would not fit.
    # On the page, a count links to the proofs that these filters find, such as {"judge": "gemma"}.
    link: Callable[[Row], Mapping[str, str]] | None = None
    hidden: bool = False  # Only the CSV has it, so that a file's columns never vary.
    marker: Callable[[Row], str] | None = None  # a footnote mark after the value, but not in CSV
    inline_interval: "Column | None" = None  # set by `for_display`

    @property
    def keys(self) -> tuple[str, ...]:
        """The keys under which a row holds this column's values."""
        return (f"{self.key}_low", f"{self.key}_high") if self.interval else (self.key,)

    def format_cell(self, row: Row) -> str:
        """Return this column's cell of a row, as a reader sees it."""
        values = [row.get(key) for key in self.keys]
        if None in values:
            return self.placeholder
        text = ", ".join(format_value(value, self.style) for value in values)
        if self.interval:
            text = f"[{text}]"
        mark = self.marker(row) if self.marker else ""
        return f"{text} {mark}" if mark else text


@dataclass(frozen=True)
class Table:
    """Rows under a title. `name` names the table's files and its anchor on the page."""

    name: str
    title: str
    caption: str  # This goes into LaTeX, so it should be fit for a paper.
    columns: Sequence[Column]
    rows: Sequence[Row]
    preview_rows: int | None = None  # A terminal shows only this many rows.
    footer: Sequence[Row] = ()  # rows for comparison, such as a baseline; CSV leaves them out
    hint: str = ""  # advice on options, which only a terminal shows
    split_columns: bool = False  # In a terminal, columns that do not fit continue further down.
    in_terminal: bool = True  # False for a long lookup table, which `--all` only mentions.


def for_display(table: Table) -> Table:
    """Return the table as a reader sees it: no hidden columns, and its footer as the last rows."""
    columns: list[Column] = []
    for column in table.columns:
        if column.hidden:
            continue
        if columns and column.interval and not column.heading:
            columns[-1] = replace(columns[-1], inline_interval=replace(column, placeholder=""))
        else:
            columns.append(column)
    return replace(table, columns=columns, rows=[*table.rows, *table.footer], footer=())


def text_column(key: str, heading: str) -> Column:
    """Return a column of text, which is aligned to the left."""
    return Column(key, heading, "text")


def interval_cells(key: str, interval: tuple[float, float] | None) -> dict[str, float | None]:
    """Return the two values that a row needs for an interval column."""
    low, high = interval or (None, None)
    return {f"{key}_low": low, f"{key}_high": high}


def format_value(value: Any, style: str = ".3f") -> str:
    """Format a value as `text`, `int`, `usd` or `p` (a p-value), or with a Python format.

    A percent format such as `.1%` leaves out the % sign, since a table states its unit once.

    >>> format_value(1234, "int"), format_value(0.0016, "usd"), format_value(32.449, "usd")
    ('1,234', '$0.0016', '$32.45')
    >>> format_value(1e-9, "p"), format_value(None), format_value(-0.0001)
    ('<0.0001', '-', '0.000')
    >>> format_value(0.9175, ".1%"), format_value(0.062, "+.1%"), format_value(0.808, ".0%")
    ('91.7', '+6.2', '81')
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
    if in_percent := _PERCENT_STYLE.fullmatch(style):
        # Rounding before scaling gives the same digits as the fraction has in other tables.
        value = round(value, int(in_percent["decimals"]) + 2)
    text = format(value, style).removesuffix("%")
    is_zero = not text.strip("+-0.")
    return format(0.0, style).removesuffix("%") if is_zero else text  # Never show -0.000.


def percent(fraction: float) -> str:
    """Return a fraction as a percentage for a sentence, rounded as a table rounds it.

    >>> percent(0.9175), format_value(0.9175)
    ('91.7%', '0.917')
    """
    return format_value(fraction, ".1%") + "%"


def paragraph(text: str, indent: str = "") -> str:
    """Return the text wrapped for a terminal, with `indent` before every line but the first."""
    return textwrap.fill(printable(text), WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def table_files(table: Table, name: str) -> dict[str, str]:
    """Return the content of the table's file in each format, by relative path."""
    return {
        f"tables/{name}.md": as_markdown(table),
        f"tables/{name}.csv": as_csv(table),
        f"tables/{name}.tex": as_latex(table),
    }


def as_text(table: Table) -> str:
    """Return the table for a terminal, with its title above it and its caption below."""
    below = paragraph(f"{table.caption} {table.hint}".strip())
    return "\n".join([printable(table.title), "", *table_lines(table), "", below, ""])


def table_lines(table: Table) -> list[str]:
    """Return the heading and the preview rows as lines for a terminal."""
    shown = table.rows[: table.preview_rows]
    if len(table.rows) == len(shown) + 1:  # To say that one row is hidden takes as much room.
        shown = table.rows
    lines = _aligned_lines(for_display(replace(table, rows=shown)))
    if left_out := len(table.rows) - len(shown):
        lines.append(f"Add --all to see the other {left_out:,} rows.")
    return lines


def _aligned_lines(table: Table) -> list[str]:
    """Fit the table to a terminal.

    While it is too wide, its optional columns are dropped, then its text is wrapped, and then, with
    `split_columns`, its last columns continue in a further block.
    """
    heading, *rows = cells = _cells(table, printable)
    widths = _column_widths(cells, minimum=1)
    if not _fits(widths) and any(column.optional for column in table.columns):
        required = [column for column in table.columns if not column.optional]
        return _aligned_lines(replace(table, columns=required))
    text_columns = [n for n, column in enumerate(table.columns) if column.style == "text"]
    # A table that can be split has less need to wrap its names.
    min_width = 2 * _MIN_WRAP_WIDTH if table.split_columns else _MIN_WRAP_WIDTH
    while text_columns and not _fits(widths):
        widest = max(text_columns, key=widths.__getitem__)
        if widths[widest] <= min_width:
            break
        widths[widest] -= 1

    blocks = [list(range(len(widths)))]
    if table.split_columns:
        blocks = _blocks(widths, repeated=min(text_columns, default=0) + 1)
    rule = ["-" * width for width in widths]
    lines = []
    for block in blocks:
        lines.append("")
        for row in (heading, rule, *rows):
            wrapped = [_wrapped(row[n], widths[n]) for n in block]
            for parts in zip_longest(*wrapped, fillvalue=""):
                pairs = zip(parts, block, strict=True)
                padded = [_padded(part, widths[n], table.columns[n]) for part, n in pairs]
                lines.append("  ".join(padded).rstrip())
    return lines[1:]


def _fits(widths: Sequence[int]) -> bool:
    return sum(widths) + 2 * (len(widths) - 1) <= WIDTH


def _blocks(widths: Sequence[int], repeated: int) -> list[list[int]]:
    """Split the column numbers into blocks that fit. The first `repeated` start every block."""
    blocks = [list(range(repeated))]
    for number in range(repeated, len(widths)):
        block = blocks[-1]
        if len(block) == repeated or _fits([widths[n] for n in (*block, number)]):
            block.append(number)
        else:
            blocks.append([*range(repeated), number])
    return blocks


def as_markdown(table: Table) -> str:
    """Return the table in GitHub's Markdown, in which no cell can become a link or a tag."""
    table = for_display(table)
    heading, *rows = cells = _cells(table, _markdown)
    widths = _column_widths(cells)
    rule = [
        "-" * (width - 1) + ("-" if column.style == "text" else ":")
        for width, column in zip(widths, table.columns, strict=True)
    ]
    padded = (map(_padded, row, widths, table.columns) for row in (heading, rule, *rows))
    lines = [f"| {' | '.join(row)} |" for row in padded]
    title = f"**{_markdown(table.title)}**"
    return "\n".join([title, "", *lines, "", _markdown(table.caption), ""])


def as_csv(table: Table) -> str:
    """Return the table as CSV, with keys for headings and numbers to six decimal places."""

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
    """Return the table in LaTeX, fitted to a page. Its first line names the packages it needs."""
    table = for_display(table)
    cells = _cells(table, printable)
    heading, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in cells)
    natural_widths = widths = _column_widths(cells)
    packages = "booktabs"
    wraps = max(natural_widths) > _LATEX_MAX_CELL
    if wraps:
        widths = _wrapped_widths(table, cells)
        rows = [re.sub(r"/|\\_", r"\g<0>\\allowbreak{}", row) for row in rows]
        packages += ",array"
    layout = "".join(map(_latex_column, table.columns, natural_widths, widths))
    caption = _latex_caption(table)
    label = rf"\label{{tab:{table.name}}}"
    head = [r"\toprule", heading, r"\midrule"]

    rows_per_page = 25 if wraps else 50
    if len(rows) > rows_per_page:
        lines = [rf"% Needs \usepackage{{{packages},longtable}}, and a page of one column"]
        lines += [r"{\footnotesize", rf"\begin{{longtable}}{{{layout}}}", caption + label + r"\\"]
        lines += [*head, r"\endfirsthead", *head, r"\endhead", *rows, r"\bottomrule"]
        return "\n".join([*lines, r"\end{longtable}}", ""])
    body = [rf"\begin{{tabular}}{{{layout}}}", *head, *rows, r"\bottomrule", r"\end{tabular}"]
    if sum(widths) + 2 * len(widths) > _LATEX_LINE:
        packages += ",graphicx"
        body = [r"\resizebox{\linewidth}{!}{%", *body, "}"]
    lines = [rf"% Needs \usepackage{{{packages}}}", r"\begin{table*}", r"\centering\footnotesize"]
    return "\n".join([*lines, caption, label, *body, r"\end{table*}", ""])


def _latex_caption(table: Table) -> str:
    title = re.sub(r"^Table \d+\. ", "", table.title)  # LaTeX numbers its own tables.
    if not title.endswith("?"):
        title += "."
    caption = re.sub(r'"([^"]*)"', r"``\1''", _latex(f"{title} {table.caption}"))
    return rf"\caption{{{caption}}}"


def _latex_column(column: Column, natural_width: int, width: int) -> str:
    if width < natural_width:
        return rf">{{\raggedright\arraybackslash}}p{{{width / _LATEX_LINE:.2f}\linewidth}}"
    return "l" if column.style == "text" else "r"


def _wrapped_widths(table: Table, cells: Sequence[Sequence[str]]) -> list[int]:
    """Give each column room for its longest word, and divide the rest by amount of text."""
    minimums, amounts = [], []
    for column, texts in zip(table.columns, zip(*cells, strict=True), strict=True):
        is_text = column.style == "text"
        words = re.split("[ /_]", " ".join(texts)) if is_text else texts
        minimums.append(max(map(len, words)) + 2)
        amounts.append(len("".join(texts)) if is_text else 0)
    spare = max(0, _LATEX_LINE - sum(minimums) - 3 * len(minimums))
    total = max(sum(amounts), 1)
    return [least + spare * n // total for least, n in zip(minimums, amounts, strict=True)]


def _markdown(text: str) -> str:
    return _MARKDOWN_SPECIALS.sub(r"\\\g<0>", printable(text))


def _latex(text: str) -> str:
    return (
        printable(text).translate(_LATEX_ESCAPES).replace("--", "-{}-")
    )  # Two hyphens make a dash.


def _display_width(text: str) -> int:
    """Return the text's width in a terminal: two for a wide letter, and none for an accent."""
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(map(bool, map(unicodedata.combining, text)))


def _cells(table: Table, escape: Callable[[str], str]) -> list[tuple[str, ...]]:
    """Return the heading and the rows as a reader sees them, with their text escaped."""
    columns = []
    for column in table.columns:
        cells = [column.format_cell(row) for row in table.rows]
        if column.style == "text":
            cells = list(map(escape, cells))
        if column.inline_interval:
            intervals = [column.inline_interval.format_cell(row) for row in table.rows]
            width = max(map(len, intervals), default=0)  # Padding keeps the estimates aligned.
            cells = [f"{cell} {ci:>{width}}" for cell, ci in zip(cells, intervals, strict=True)]
        columns.append([escape(column.heading), *cells])
    return list(zip(*columns, strict=True))


def _column_widths(cells: Sequence[Sequence[str]], minimum: int = 3) -> list[int]:
    return [max(minimum, *map(_display_width, column)) for column in zip(*cells, strict=True)]


def _wrapped(cell: str, width: int) -> list[str]:
    if _display_width(cell) <= width:
        return [cell]
    letters = width * len(cell) // _display_width(cell)
    # A model's name stays whole if it can, and otherwise breaks at a hyphen.
    is_long = max(map(len, cell.split(" "))) > letters - 2
    return textwrap.wrap(cell, letters, subsequent_indent="  ", break_on_hyphens=is_long)


def _padded(cell: str, width: int, column: Column) -> str:
    gap = " " * (width - _display_width(cell))
    return cell + gap if column.style == "text" else gap + cell
