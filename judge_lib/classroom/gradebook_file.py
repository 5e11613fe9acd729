"""Reads and writes gradebook.csv, which a spreadsheet may have saved in between.

Rows are matched by their `version`, so they may be sorted or deleted. Cells are compared by value,
so delimiters, decimal commas and number formats make no difference.
"""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from judge_lib.data import values
from judge_lib.data.records import Fields, column_key, read_records
from judge_lib.errors import InputError, row_error
from judge_lib.files import write_bytes, write_text
from judge_lib.text import csv_line, unescape_formula

GRADEBOOK = "gradebook.csv"
STUDENT, TOTAL, NOTE, VERSION = FIXED_COLUMNS = ("student", "total", "note", "version")
_NOTE_SEPARATOR = " | "
_NEGATIVE_NUMBER = re.compile(r"-\d+(?:[.,]\d+)?")
_START_AGAIN = (
    "Nothing was overwritten. Fix the file, or move it away: a new one is then written, without "
    "the edits that you made since the last run"
)


class GradebookRow(NamedTuple):
    """A row as it was written. The journal keeps every version of every row."""

    student: str
    scores: dict[str, str]  # by problem id; "" if there is none
    override_keys: dict[str, str]  # by problem id
    max_score: int
    note: str  # the part that we wrote
    remarks: dict[str, str]  # the teacher's own text: their part of the note, and added columns
    version: str = ""

    @property
    def total(self) -> float | None:
        """The sum of the scores, or None if any is missing."""
        return _sum(self.scores.values()) if all(self.scores.values()) else None

    @property
    def cells(self) -> dict[str, str]:
        """The cells that a teacher may edit, by column."""
        return self.remarks | self.scores


class SavedRow(NamedTuple):
    """A row as it was written, and its editable cells as the file has them now."""

    written: GradebookRow
    cells: dict[str, str]


def score_text(score: float | None) -> str:
    """One spelling for each score, so that equal scores are equal cells."""
    return "" if score is None else f"{abs(score):.10g}"


def gradebook_text(rows: Sequence[GradebookRow]) -> str:
    """The content of gradebook.csv."""
    problems = list(rows[0].scores)
    added = list(dict.fromkeys(name for row in rows for name in row.remarks if name != NOTE))
    lines = [csv_line([STUDENT, *problems, TOTAL, NOTE, *added, VERSION])]
    for row in rows:
        note = _NOTE_SEPARATOR.join(filter(None, (row.note, row.remarks.get(NOTE))))
        remarks = [_as_cell(row.remarks.get(name, "")) for name in added]
        scores = [*row.scores.values(), score_text(row.total)]
        lines.append(csv_line([row.student, *scores, note, *remarks, row.version]))
    return "".join(lines)


def write_gradebook(path: Path, text: str) -> None:
    """Excel garbles accents, in names and in notes, unless the file has a byte-order mark."""
    mark = "" if text.isascii() else "\ufeff"
    write_text(path, [mark, text])


def _as_cell(remark: str) -> str | float:
    """A penalty such as -1 must stay a number. As text it would be escaped like a formula."""
    return float(remark.replace(",", ".")) if _NEGATIVE_NUMBER.fullmatch(remark) else remark


def back_up(path: Path) -> Path:
    """Copy a file that the teacher saved, before it is rewritten. Return the copy's path."""
    copy = path.with_name(f"{path.name}.bak")
    write_bytes(copy, [path.read_bytes()])
    return copy


def read_gradebook(path: Path, written: Mapping[str, GradebookRow]) -> list[SavedRow]:
    """Match the file's rows to those `written`, by version. Raises `InputError` if it cannot."""
    if not path.exists():
        return []
    students = {_label_key(row.student) for row in written.values()}
    saved = []
    first_row: dict[str, int] = {}
    try:
        for number, fields in read_records(path, FIXED_COLUMNS):
            cells = {_text(column): _text(cell) for column, cell in fields.items()}
            try:
                row = _written_row(cells, written, students)
                if first_row.setdefault(row.student, number) != number:
                    raise ValueError(f"{row.student} is also on row {first_row[row.student]}")
                saved.append(SavedRow(row, _editable_cells(cells, row)))
            except ValueError as error:
                raise row_error(path, number, error) from None
    except InputError as error:
        raise InputError(f"{error}. {_START_AGAIN}") from None
    return saved


def _text(cell: object) -> str:
    return unescape_formula(str(cell).strip()).strip()


def _written_row(
    cells: Fields, written: Mapping[str, GradebookRow], students: Collection[str]
) -> GradebookRow:
    values.require(cells, (STUDENT, VERSION))
    name, version = cells[STUDENT], cells[VERSION]
    if not version:
        raise ValueError(
            f"{values.shown(name) if name else 'this row'} has no version, and rows cannot be "
            "added here. To add a student, put a file with their name in the class's folder"
        )
    row = written.get(version.lower())
    if row is None:
        raise ValueError(
            f"{values.shown(name)} has the version {values.shown(version)}, so this run did not "
            "write that row"
        )
    if _label_key(name) == _label_key(row.student):
        return row
    # A spreadsheet may rewrite a name that looks like a date or a long number, or is not ASCII.
    is_plain_word = row.student.isascii() and any(map(str.isalpha, row.student))
    if is_plain_word or _label_key(name) in students:
        raise ValueError(f"this row was written for {row.student}, and not {values.shown(name)}")
    return row


def _editable_cells(cells: dict[str, str], row: GradebookRow) -> dict[str, str]:
    """The row's scores in one spelling, and its remarks. A deleted column of remarks is blank."""
    others = dict(cells)
    scores = {}
    for problem in sorted(row.scores, key=lambda name: name not in cells):  # exact headings first
        scores[problem] = _score(others.pop(_heading(problem, others)), problem, row.max_score)
    _check_total(others.get(TOTAL, ""), row, scores)
    remarks = {column: cell for column, cell in others.items() if column not in FIXED_COLUMNS}
    remarks[NOTE] = others.get(NOTE, "").replace(row.note, "", 1).strip(_NOTE_SEPARATOR)
    return dict.fromkeys(row.remarks, "") | remarks | scores


def _heading(problem: str, headings: Collection[str]) -> str:
    """The heading of a problem's column. A spreadsheet saves 01 as 1."""
    if problem in headings:
        return problem
    for heading in headings:
        if _label_key(heading) == _label_key(problem):
            return heading
    raise ValueError(f"the column of problem {values.shown(problem)} is missing or renamed")


def _label_key(label: str) -> str:
    """A name or heading, whatever its case, spacing or number format."""
    try:
        number = values.number(label, "")
    except ValueError:
        number = None
    return column_key(label) if number is None else repr(number)


def _score(cell: str, problem: str, max_score: int) -> str:
    score = values.number(cell, f"the score for problem {problem}", max_score)
    if score is None and cell:
        raise ValueError(
            f"the score for problem {problem} is {values.shown(cell)}; type a number, or blank it"
        )
    return score_text(score)


def _check_total(cell: str, row: GradebookRow, scores: Mapping[str, str]) -> None:
    """A total may be as it was written, or recomputed. Any other would be an edit that is lost."""
    total = values.number(cell, TOTAL)
    allowed = (None, row.total, _sum(scores.values()))
    if score_text(total) not in map(score_text, allowed):
        raise ValueError(
            f"the total is computed, so it cannot be set to {cell}; edit a problem's score, and "
            "blank the total"
        )


def _sum(scores: Iterable[str]) -> float:
    return math.fsum(float(score) for score in scores if score)
