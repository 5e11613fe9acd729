"""The report's HTML page: paragraphs, tables, figures, and cases to open and read."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple
from urllib.parse import quote, urlencode

from judge_lib.render.document import Passage, document, escape_html, two_columns
from judge_lib.render.figure import Figure
from judge_lib.render.svg import as_svg
from judge_lib.render.table import Column, Row, Table, for_display
from judge_lib.text import printable

_SCRIPTS = ("search.js", "filters.js", "tables.js", "report.js")
_LONG_TABLE = 40  # A table with more rows than this starts folded.
_LONG_TEXT = 100_000  # A text is cut after this many characters.
_DESK, _PHONE = 720, 350  # Each figure is drawn at both widths.


class Case(NamedTuple):
    """A row that opens on two columns. A filter finds it if any one of its `tags` fits."""

    name: str
    summary: Sequence[str]
    main: Sequence[Passage]
    beside: Sequence[Passage]
    tags: Sequence[Mapping[str, str]] = ()


@dataclass(frozen=True)
class Cases:
    """The page's one list of cases."""

    title: str
    caption: str
    cases: Sequence[Case]
    filters: Sequence[str] = ()  # These are keys of the cases' tags.
    left_out: Table | None = None
    usual_kind: str = ""  # The kind that is listed when a judge is chosen and no kind is.
    judge_notes: Mapping[str, str] = field(default_factory=dict)  # One shows while it is chosen.


Part = str | Table | Figure | Cases


def as_html(title: str, opening: Sequence[Part], parts: Sequence[Part]) -> Iterator[str]:
    """The page in pieces: `opening`, then a list of the contents of `parts`, then `parts`."""
    return document(title, _content(opening, parts), "report.css", _SCRIPTS)


def _content(opening: Sequence[Part], parts: Sequence[Part]) -> Iterator[str]:
    yield from map(_section, opening)
    titled = [part for part in parts if not isinstance(part, str)]
    if titled:
        links = "".join(f"<li>{_link_to(part)}</li>" for part in titled)
        yield f'<nav aria-label="Contents"><ul>{links}</ul></nav>\n'
    yield from map(_section, parts)


def _id(part: Table | Figure | Cases) -> str:
    if isinstance(part, Cases):
        return "cases"
    kind = "table" if isinstance(part, Table) else "figure"
    return f"{kind}-{quote(part.name)}"


def _link_to(part: Table | Figure | Cases) -> str:
    return f'<a href="#{_id(part)}">{escape_html(part.title)}</a>'


def _section(part: Part) -> str:
    if isinstance(part, str):
        return f"<p>{escape_html(part)}</p>\n"
    caption = f'<p class="caption">{escape_html(part.caption)}</p>'
    if isinstance(part, Cases):
        body = caption + _cases(part)
    elif isinstance(part, Table):
        body = _table(for_display(part)) + caption
    else:
        body = f"<figure>{as_svg(part, _DESK)}{as_svg(part, _PHONE)}</figure>{caption}"
    return f'<section id="{_id(part)}"><h2>{_link_to(part)}</h2>\n{body}</section>\n'


def _table(table: Table) -> str:
    headings = "".join(_cell("th", column, escape_html(column.heading)) for column in table.columns)
    rows = "".join(_row(table, row) for row in table.rows)
    html = f'<div class="table-frame"><table><thead><tr>{headings}</tr></thead>{rows}</table></div>'
    if len(table.rows) > _LONG_TABLE:
        return f'<details class="rows"><summary>{len(table.rows):,} rows</summary>{html}</details>'
    return html


def _row(table: Table, row: Row) -> str:
    cells = "".join(_cell("td", column, _value(column, row)) for column in table.columns)
    return f"<tr>{cells}</tr>\n"


def _cell(tag: str, column: Column, html: str) -> str:
    look = "words" if column.style == "text" else "number"
    return f'<{tag} class="{look}">{html}</{tag}>'


def _value(column: Column, row: Row) -> str:
    """A cell's value. A count that is not zero links to its cases."""
    shown = escape_html(column.format_cell(row))
    if not column.link or not row.get(column.key) or not column.link(row):
        return shown
    query = urlencode(_printable_values(column.link(row)))
    return f'<a href="#cases?{escape(query)}">{shown}</a>'


def _printable_values(filters: Mapping[str, object]) -> dict[str, str]:
    return {key: printable(str(value)) for key, value in filters.items()}


def _cases(part: Cases) -> str:
    selects = "".join(
        f'<label>{key} <select name="{key}"><option value="">any</option></select></label>'
        for key in part.filters
    )
    search = '<label>search <input type="search" name="search"></label>'
    notes = {printable(judge): printable(note) for judge, note in part.judge_notes.items()}
    about = escape(json.dumps({"usualKind": part.usual_kind, "judgeNotes": notes}))
    bar = f'<search hidden data-about="{about}">{selects}{search}<p role="status"></p></search>\n'
    left_out = _section(part.left_out) if part.left_out else ""
    return bar + "".join(map(_case, part.cases)) + left_out


def _case(case: Case) -> str:
    address = "case-" + quote(case.name, safe="", errors="surrogatepass")
    tags = escape(json.dumps([_printable_values(tag) for tag in case.tags]))
    summary = " ".join(f"<span>{escape_html(words)}</span>" for words in case.summary)
    texts = two_columns(map(_shortened, case.main), map(_shortened, case.beside))
    return (
        f'<details class="case" id="{address}" data-tags="{tags}">'
        f"<summary><b>{escape_html(case.name)}</b> {summary}</summary>{texts}</details>\n"
    )


def _shortened(passage: Passage) -> Passage:
    if len(passage.text) <= _LONG_TEXT:
        return passage
    return passage._replace(text=f"{passage.text[:_LONG_TEXT]}\n\n[The rest is in the run folder.]")
