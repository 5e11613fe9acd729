"""Builds every table and figure, and the content of each file in tables/ and figures_ascii/."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from judge_lib.paper.audit.claims import CLAIMS
from judge_lib.paper.audit.claims.table import claims_table
from judge_lib.paper.audit.referee import referee_tables
from judge_lib.paper.audit.referee.answers import answers_table
from judge_lib.paper.audit.referee.rules import rule_cost_figure
from judge_lib.paper.audit.supporting import supporting_tables
from judge_lib.paper.figures import FIGURES, make_figure
from judge_lib.paper.samples import PaperSamples
from judge_lib.paper.tables import T1, T2, T3, T4, TABLE_NUMBERS, TABLES
from judge_lib.render.ascii import as_ascii
from judge_lib.render.figure import AsciiFigure
from judge_lib.render.table import Table, table_files

# The title of every other table is its question.
_QUESTIONS = {
    T1: "Do cheap judges agree with the humans as often as the frontier does?",
    T2: "Which cheap judge or consensus rule does best on all the proofs?",
    T3: "How much does agreement change from run to run?",
    T4: "Does more reasoning make Gemini a better judge?",
    "claims": "Which statements of the paper's prose hold?",
}
_FOLDERS = {
    "": "The paper",
    "supporting": "Behind the paper's prose",
    "referee": "The referee's comments",
}
_GENERATED = ("tables/**/*.md", "tables/**/*.csv", "tables/**/*.tex", "figures_ascii/*.txt")


@dataclass(frozen=True)
class Outputs:
    """Every table and figure that is made from the scores."""

    tables: Mapping[str, Table]  # by their paths under tables/, without the file extension
    figures: Sequence[AsciiFigure]

    @property
    def numbered(self) -> list[Table]:
        """Tables 1 to 4."""
        return [self.tables[name] for name in TABLE_NUMBERS]


def make_outputs(samples: PaperSamples) -> Outputs:
    """Return every table, even one with no rows, and every figure that has something to draw."""
    numbered = {number: make(samples) for number, make in TABLES.items()}
    tables = {table.name: table for table in numbered.values()}
    for table in supporting_tables(samples):
        tables[f"supporting/{table.name}"] = table
    for table in referee_tables(samples):
        tables[f"referee/{table.name}"] = table
    tables = {"referee/answers": answers_table(tables), **tables}  # The README lists it first.
    tables["claims"] = claims_table(CLAIMS, tables)

    figures = [make_figure(numbered, number) for number in FIGURES]
    figures.append(rule_cost_figure(samples["all"]))
    return Outputs(tables, [figure for figure in figures if figure])


def file_contents(outputs: Outputs) -> dict[str, str]:
    """Return the content of each file, by its path. A table with no rows gets none."""
    filled = {path: table for path, table in outputs.tables.items() if table.rows}
    files = {"tables/README.md": _readme(filled)}
    for figure in outputs.figures:
        files[f"figures_ascii/{figure.name}.txt"] = as_ascii(figure)
    for path, table in filled.items():
        files |= table_files(table, path)
    return files


def _readme(tables: Mapping[str, Table]) -> str:
    """Return the index of tables/, with the question that each table answers."""
    lines = [
        "# Tables",
        "",
        "`python reproduce.py --all` writes this page, and each table as Markdown, CSV and LaTeX.",
        "`python reproduce.py --table NAME` prints one.",
        "",
        "Read the paper's four tables first, then [the verdict on each claim](claims.md), and then",
        "[the answers to the referee](referee/answers.md). The rest is the evidence for those two.",
    ]
    for folder, heading in _FOLDERS.items():
        lines += ["", f"## {heading}", "", "| Table | Question |", "|---|---|"]
        for path, table in tables.items():
            table_folder, _, name = path.rpartition("/")
            if table_folder == folder:
                question = _QUESTIONS.get(name, table.title)
                lines.append(f"| [{name}]({path}.md) | {question} |")
    return "\n".join(lines) + "\n"


def unexpected_files(files: Mapping[str, str], out: Path) -> list[str]:
    """Return the tables and figures under `out` that are not among these files."""
    present = []
    for pattern in _GENERATED:
        present += [path.relative_to(out).as_posix() for path in out.glob(pattern)]
    visible = [name for name in present if "/." not in name]
    return sorted(name for name in visible if name not in files)


def stale_files(files: Mapping[str, str], out: Path) -> list[str]:
    """Return a line for each of these files that is missing under `out`, or differs there."""
    lines = []
    for name, content in files.items():
        path = out / name
        if not path.is_file():
            lines.append(f"{name}: missing")
        elif line := _first_difference(path.read_bytes(), content.encode()):
            lines.append(f"{name}: stale from line {line}")
    return lines


def _first_difference(found: bytes, expected: bytes) -> int | None:
    pairs = zip_longest(found.split(b"\n"), expected.split(b"\n"))
    for line, (old, new) in enumerate(pairs, 1):
        if old != new:
            return line
    return None
