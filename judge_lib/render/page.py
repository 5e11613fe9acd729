"""One self-contained HTML page. It has no script, and its policy forbids any."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape

from judge_lib.render.figure import Figure
from judge_lib.render.svg import as_svg
from judge_lib.render.table import Table
from judge_lib.text import printable_lines

_STYLE = """
:root { color-scheme: light dark; --ink: #1d2329; --soft: #57606a; --rule: #d4d9de;
  --accent: #0b5cad; --paper: #fff; --tint: #f4f6f8 }
@media (prefers-color-scheme: dark) { :root { --ink: #e4e8ec; --soft: #a2abb5; --rule: #3a424a;
  --accent: #6cb2f5; --paper: #14181c; --tint: #1e242a } }
body { font: 16px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper);
  max-width: 72rem; margin: 0 auto; padding: 1rem; overflow-wrap: anywhere }
h2 { font-size: 1.15rem; margin: 2.2rem 0 .5rem }
h3 { font-size: .95rem; margin: .8rem 0 .2rem }
.caption { color: var(--soft); font-size: .875rem; max-width: 55rem }
.scroll { overflow-x: auto }
table { border-collapse: collapse; font-size: .875rem; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .6rem; text-align: right; white-space: nowrap;
  border-bottom: 1px solid var(--rule) }
th { background: var(--tint) }
.text { text-align: left }
svg { width: 100%; min-width: 40rem; max-width: 54rem; font-size: 13px; fill: var(--ink) }
a { color: var(--accent) }
circle { fill: var(--accent) }
.bar { stroke: var(--accent); stroke-width: 2 }
.grid { stroke: var(--rule) }
.guide { stroke: var(--soft); stroke-dasharray: 4 4; fill: none }
summary { cursor: pointer; padding: .35rem 0 }
details.case { border-bottom: 1px solid var(--rule) }
pre { white-space: pre-wrap; background: var(--tint); padding: .7rem; margin: 0 0 .7rem;
  font-size: .85rem }
"""


@dataclass(frozen=True)
class Case:
    """Something to open: a summary line, and headed texts under it."""

    summary: str
    texts: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Cases:
    title: str
    caption: str
    cases: Sequence[Case]


def as_html(
    title: str, findings: Iterable[str], parts: Sequence[Table | Figure | Cases]
) -> Iterator[str]:
    yield (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        f"<title>{_safe(title)}</title>\n<style>{_STYLE}</style>\n<h1>{_safe(title)}</h1>\n"
    )
    yield f"<ul>{''.join(f'<li>{_safe(finding)}</li>' for finding in findings)}</ul>\n"
    links = (f'<a href="#part{n}">{_safe(part.title)}</a>' for n, part in enumerate(parts))
    yield f'<nav class="caption">{" &middot; ".join(links)}</nav>\n'
    for number, part in enumerate(parts):
        caption = f'<p class="caption">{_safe(part.caption)}</p>\n'
        yield f'<h2 id="part{number}">{_safe(part.title)}</h2>\n'
        if isinstance(part, Cases):
            yield caption
            yield from map(_case, part.cases)
            continue
        drawn = _table(part) if isinstance(part, Table) else as_svg(part)
        drawn = f'<div class="scroll" tabindex="0">{drawn}</div>\n'
        if isinstance(part, Table) and len(part.rows) > 40:
            drawn = f"<details><summary>{len(part.rows):,} rows</summary>{drawn}</details>\n"
        yield drawn + caption
    yield "</html>\n"


def _safe(text: str) -> str:
    return escape(printable_lines(text))


def _table(table: Table) -> str:
    kinds = [' class="text"' if column.style == "text" else "" for column in table.columns]

    def row(tag: str, cells: Sequence[str]) -> str:
        pairs = zip(kinds, cells, strict=True)
        return (
            f"<tr>{''.join(f'<{tag}{kind}>{_safe(cell)}</{tag}>' for kind, cell in pairs)}</tr>\n"
        )

    head = row("th", [column.heading for column in table.columns])
    body = "".join(row("td", cells) for cells in table.cells())
    return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"


def _case(case: Case) -> str:
    texts = "".join(f"<h3>{_safe(name)}</h3><pre>{_safe(text)}</pre>" for name, text in case.texts)
    return f'<details class="case"><summary>{_safe(case.summary)}</summary>{texts}</details>\n'
