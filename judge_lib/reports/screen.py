"""What a report consists of, and how it is printed in a terminal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from judge_lib.render.figure import Figure
from judge_lib.render.table import Table, as_text, paragraph, table_lines


@dataclass(frozen=True)
class Report:
    """One main table, what it shows, and the tables and figures behind it."""

    title: str
    subtitle: str  # what was measured: the counts, the pass mark and the units
    table: Table  # The screen leaves out its title and caption, which are for files.
    findings: Sequence[str] = ()  # at most three, of which the first can stand alone
    warnings: Sequence[str] = ()  # about the input, such as a missing shard
    notes: Sequence[str] = ()  # footnotes on the method
    more: str = ""  # the options that show more
    extra_tables: Sequence[Table] = ()  # also on the default screen
    details: Sequence[Table] = ()  # for --all, --out, --json and --html
    figures: Sequence[Figure] = ()  # The first draws the main table, and opens the page.
    other_figures: Sequence[Figure] = ()  # those of other reports' tables among the details
    json: Mapping[str, object] = field(default_factory=dict)  # further top-level keys of --json
    # Further filters for the page's cases. Each has a value for every proof of the study.
    filters: Mapping[str, Sequence[str]] = field(default_factory=dict)
    baseline: str = ""  # the system that `changes` are measured from
    # For each system, the ids of the proofs that are "fixed", "broken" and "changed".
    changes: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)

    @property
    def tables(self) -> list[Table]:
        """Every table once, starting with those of the screen. Empty details are left out."""
        by_name = {table.name: table for table in (self.table, *self.extra_tables)}
        for table in self.details:
            if table.rows:
                by_name.setdefault(table.name, table)
        return list(by_name.values())

    def as_json(self) -> dict[str, object]:
        """Return what `--json` prints."""
        tables = {
            table.name: {"caption": table.caption, "rows": table.rows, "footer": table.footer}
            for table in self.tables
        }
        return {
            "title": self.title,
            "findings": [*self.findings, *self.warnings],
            "notes": list(self.notes),
            **self.json,
            "tables": tables,
        }


def screen_text(report: Report, *, everything: bool = False) -> str:
    """Return a report's screen. With `everything`, it has every table and every row."""
    if everything:
        main, *others = (replace(table, preview_rows=None) for table in report.tables)
    else:
        main, others = report.table, list(report.extra_tables)
    footnotes = list(report.notes)
    if report.more and not everything:
        footnotes.append(f"More: {report.more}")
    blocks = [
        _paragraphs([report.title, report.subtitle]),
        "\n".join(table_lines(main)),
        _paragraphs([*report.findings, *report.warnings]),
        _paragraphs(footnotes),
    ]
    further = list(map(_table_text, others))
    if everything:
        blocks += further
    else:
        blocks[2:2] = further
    return "\n\n".join(filter(None, blocks))


def _table_text(table: Table) -> str:
    if table.in_terminal:
        return as_text(table).rstrip()
    return paragraph(f"{table.title}: --out DIR writes it as tables/{table.name}.md.")


def _paragraphs(texts: Sequence[str]) -> str:
    return "\n".join(paragraph(text, "  ") for text in texts if text)
