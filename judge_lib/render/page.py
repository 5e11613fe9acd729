"""The report page: the main result first, and then folded tables, figures and proofs."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from html import escape
from typing import NamedTuple
from urllib.parse import quote, urlencode

from judge_lib.render.document import Passage, document, escape_html, two_columns
from judge_lib.render.figure import Figure
from judge_lib.render.svg import as_svg
from judge_lib.render.table import Column, Row, Table, for_display
from judge_lib.text import printable

_SCRIPTS = ("search.js", "filters.js", "tables.js", "report.js")
_MAX_OPEN_ROWS = 25  # A longer main table shows this many rows, and is whole in a fold.
_MAX_TEXT_LENGTH = 100_000
_FIGURE_WIDTHS = (720, 350)  # Each figure is drawn twice, so that a phone need not shrink its text.


class Case(NamedTuple):
    """One proof in the list: a summary line that opens on two columns of text."""

    name: str
    summary: Sequence[str]
    main: Sequence[Passage]
    beside: Sequence[Passage]
    tags: Sequence[Mapping[str, str]] = ()  # The case is listed if one tag matches every filter.


@dataclass(frozen=True)
class Cases:
    """The page's list of proofs, with its filters."""

    title: str
    caption: str
    cases: Sequence[Case]
    filters: Sequence[str] = ()  # keys of the cases' tags
    omitted: Table | None = None  # counts of the proofs that the page has no room for
    default_kind: str = ""  # the kind that is listed when only a judge is chosen
    judge_notes: Mapping[str, str] = field(default_factory=dict)  # shown while one is chosen
    baseline: str = ""
    # The kinds that compare a judge with the baseline, each with the sentence that explains it.
    baseline_kinds: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Page:
    """The content of a report page, in reading order."""

    title: str
    subtitle: str = ""
    findings: Sequence[str] = ()  # The first is the headline.
    chart: Figure | None = None
    table: Table | None = None
    notes: Sequence[str] = ()  # footnotes to the table; without any, its caption is shown
    folded: Sequence[Table | Figure] = ()
    cases: Cases | None = None


def report_html(page: Page) -> Iterator[str]:
    """Return the page as one self-contained HTML file, in pieces."""
    return document(page.title, _body(page), "report.css", _SCRIPTS)


def _body(page: Page) -> Iterator[str]:
    yield _paragraph(page.subtitle, "subtitle")
    for number, finding in enumerate(page.findings):
        yield _paragraph(finding, "finding" if number else "headline")
    if page.chart:
        yield _section(_anchor(page.chart), _figure(page.chart))
    if page.table:
        yield _section(_anchor(page.table), _main_table(page.table, page.notes))
    if page.cases:
        yield _section("cases", _fold(page.cases.title, _cases(page.cases)))
    figures_first = sorted(page.folded, key=lambda part: isinstance(part, Table))
    yield from map(_folded_section, figures_first)


def _paragraph(text: str, css_class: str) -> str:
    return f'<p class="{css_class}">{escape_html(text)}</p>\n' if text else ""


def _anchor(part: Table | Figure) -> str:
    kind = "table" if isinstance(part, Table) else "figure"
    return f"{kind}-{quote(part.name)}"


def _section(anchor: str, html: str) -> str:
    return f'<section id="{anchor}">{html}</section>\n'


def _fold(title: str, html: str) -> str:
    summary = f"<summary><h2>{escape_html(title)}</h2></summary>"
    return f'<details class="fold">{summary}\n{html}</details>'


def _folded_section(part: Table | Figure) -> str:
    if isinstance(part, Table):
        fold = _fold(part.title, _table(part) + _paragraph(part.caption, "caption"))
    else:
        fold = _fold(f"Figure: {part.title}", _figure(part))
    return _section(_anchor(part), fold)


def _figure(figure: Figure) -> str:
    drawings = "".join(as_svg(figure, width) for width in _FIGURE_WIDTHS)
    caption = f'<figcaption class="caption">{escape_html(figure.caption)}</figcaption>'
    return f"<figure>{drawings}{caption}</figure>"


def _main_table(table: Table, notes: Sequence[str]) -> str:
    footnotes = "".join(_paragraph(note, "caption") for note in notes or [table.caption])
    if len(table.rows) <= _MAX_OPEN_ROWS:
        return _table(table) + footnotes
    first_rows = _table(replace(table, rows=table.rows[:_MAX_OPEN_ROWS]))
    return first_rows + footnotes + _fold(f"All {len(table.rows):,} rows", _table(table))


def _table(table: Table) -> str:
    table = for_display(table)
    columns = [_column_cells(column, table.rows) for column in table.columns]
    heading, *rows = (f"<tr>{''.join(cells)}</tr>\n" for cells in zip(*columns, strict=True))
    return f'<div class="table-frame"><table><thead>{heading}</thead>{"".join(rows)}</table></div>'


def _column_cells(column: Column, rows: Sequence[Row]) -> list[str]:
    """Return a column's heading and cells as HTML."""
    values = [_value(column, row) for row in rows]
    if column.inline_interval:
        intervals = [column.inline_interval.format_cell(row) for row in rows]
        # One width for the whole column keeps the estimates aligned.
        span = f'<span class="ci" style="--length: {max(map(len, intervals), default=0)}">'
        values = [f"{value} {span}{ci}</span>" for value, ci in zip(values, intervals, strict=True)]
    css_class = "words" if column.style == "text" else "number"
    heading = f'<th class="{css_class}">{escape_html(column.heading)}</th>'
    return [heading, *(f'<td class="{css_class}">{value}</td>' for value in values)]


def _value(column: Column, row: Row) -> str:
    """Return a cell's value as HTML. A linked value that is not zero leads to its cases."""
    html = escape_html(column.format_cell(row))
    if not column.link or not row.get(column.key) or not column.link(row):
        return html
    filters = _printable_values(column.link(row))
    tooltip = f"Read the proofs: {filters.get('kind', 'all')}"
    return f'<a title="{escape(tooltip)}" href="#cases?{escape(urlencode(filters))}">{html}</a>'


def _printable_values(filters: Mapping[str, object]) -> dict[str, str]:
    return {key: printable(str(value)) for key, value in filters.items()}


def _cases(part: Cases) -> str:
    html = _paragraph(part.caption, "caption") + _filter_bar(part)
    html += "".join(map(_case, part.cases))
    return html + _folded_section(part.omitted) if part.omitted else html


def _filter_bar(part: Cases) -> str:
    """Return the filters, which filters.js fills in and shows."""
    selects = "".join(
        f'<label>{key} <select name="{key}"><option value="">any</option></select></label>'
        for key in part.filters
    )
    box = r'<input type="search" name="search" placeholder="words, or TeX such as \sqrt{2}">'
    settings = {
        "defaultKind": part.default_kind,
        "judgeNotes": {printable(judge): printable(s) for judge, s in part.judge_notes.items()},
        "baseline": printable(part.baseline),
        "baselineKinds": _printable_values(part.baseline_kinds),
    }
    return (
        f'<search hidden data-settings="{escape(json.dumps(settings))}">{selects}'
        f'<label>search {box}</label><p role="status"></p></search>\n'
    )


def _case(case: Case) -> str:
    anchor = "case-" + quote(case.name, safe="", errors="surrogatepass")
    tags = escape(json.dumps([_printable_values(tag) for tag in case.tags]))
    summary = " ".join(f"<span>{escape_html(phrase)}</span>" for phrase in case.summary)
    texts = two_columns(map(_truncated, case.main), map(_truncated, case.beside))
    return (
        f'<details class="case" id="{anchor}" data-tags="{tags}">'
        f"<summary><b>{escape_html(case.name)}</b> {summary}</summary>{texts}</details>\n"
    )


def _truncated(passage: Passage) -> Passage:
    if len(passage.text) <= _MAX_TEXT_LENGTH:
        return passage
    notice = "[Truncated. The whole text is in the run folder.]"
    return passage._replace(text=f"{passage.text[:_MAX_TEXT_LENGTH]}\n\n{notice}")
