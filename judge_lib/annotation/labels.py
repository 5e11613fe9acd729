"""Reading and writing files of human grades.

A sheet belongs to a spot check, and refers to proofs by item number. Any other file of grades
refers to them by proof id, and is not taken for a random sample.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from judge_lib.annotation.record import SampleRecord, item_number, proof_id
from judge_lib.data import values
from judge_lib.data.records import Fields, read_records
from judge_lib.errors import InputError, row_error
from judge_lib.files import write_bytes, write_text
from judge_lib.scores import HUMAN_COLUMNS
from judge_lib.text import csv_line, unescape_formula

SHEET = "grades.csv"  # the blank sheet that `spotcheck` writes
_SHEET_COLUMNS = ("item", "human_score", "note", "draw")
_ID_COLUMNS = ("id", "grading_id")
_PAGE_COLUMNS = ("grader", "saved", "as_saved", "note_saved", "former_grader")  # See annotators.py.
_KNOWN_COLUMNS = (*_SHEET_COLUMNS, *_PAGE_COLUMNS, "human_verdict", *_ID_COLUMNS)
_SPREADSHEET_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".numbers")
_TEXT_SUFFIXES = (".txt", "")  # Mail programs and phones may rename a sheet like this.
HumanGrade = float | bool  # a score, or a verdict where no score was given


@dataclass(frozen=True)
class GradeFile:
    """A file of human grades, as its row numbers and rows."""

    path: Path
    rows: Sequence[tuple[int, Fields]]

    @property
    def check_id(self) -> str:
        """The id of the spot check that the file names, or "" if it names none."""
        return next(filter(None, (_check_id(fields) for _, fields in self.rows)), "")

    @property
    def is_sheet(self) -> bool:
        """Whether it refers to proofs by a spot check's item numbers, rather than by id."""
        columns = self.rows[0][1].keys() if self.rows else set()
        if "item" not in columns:
            return False
        return bool(self.check_id) or columns.isdisjoint(_ID_COLUMNS)


def read_grade_file(path: Path) -> GradeFile:
    """Read a sheet, or a file of grades by proof id."""
    return GradeFile(path, list(read_records(path, _KNOWN_COLUMNS)))


def sheets_in(folder: Path) -> tuple[list[GradeFile], list[str]]:
    """Return the sheets in a folder, and an error message for each that cannot be read."""
    sheets, errors = [], []
    for path in sorted(folder.iterdir()):
        is_temporary = path.name.startswith((".", "~$"))  # macOS and Excel leave such files.
        suffix = path.suffix.lower()
        if path.name == SHEET:
            sheets.append(read_grade_file(path))
        elif (
            suffix in _SPREADSHEET_SUFFIXES + _TEXT_SUFFIXES and path.is_file() and not is_temporary
        ):
            is_sheet = False
            try:
                is_sheet = _has_sheet_columns(path)
                if is_sheet:
                    sheets.append(read_grade_file(path))
            except InputError as error:
                if is_sheet or suffix in _SPREADSHEET_SUFFIXES:  # Most text files are not sheets.
                    errors.append(str(error))
    return sheets, errors


def _has_sheet_columns(path: Path) -> bool:
    for _, fields in read_records(path, _KNOWN_COLUMNS):
        return "item" in fields and not fields.keys().isdisjoint(HUMAN_COLUMNS)
    return False


def rows_by_item(sheet: GradeFile, record: SampleRecord) -> dict[int, Fields]:
    """Return a sheet's rows by item number. A sheet of another spot check is an error."""
    by_item: dict[int, Fields] = {}
    for row, fields in sheet.rows:
        if _check_id(fields) not in ("", record.id):
            raise InputError(
                f"{sheet.path} is from another spot check, {values.shown(_check_id(fields))}, so "
                "its item numbers mean other proofs; give it with that spot check's folder"
            )
        try:
            values.require(fields, ["item"])
            _require_any(fields, HUMAN_COLUMNS)
            number = item_number(fields["item"])
            if number not in record.items:
                raise ValueError(f"the spot check has no item {number}")
            if number in by_item:
                raise ValueError(f"item {number} appears twice")
        except ValueError as error:
            raise row_error(sheet.path, row, error) from None
        by_item[number] = fields
    return by_item


def grades_and_notes_by_id(
    file: GradeFile, max_points: Mapping[str, float]
) -> tuple[dict[str, HumanGrade], dict[str, str]]:
    """Return a file's grades and its notes, by proof id. `max_points` has every valid id."""
    grades, notes = {}, {}
    first_row: dict[str, int] = {}
    for row, fields in file.rows:
        try:
            _require_any(fields, _ID_COLUMNS)
            _require_any(fields, HUMAN_COLUMNS)
            name = proof_id(fields.get("id", fields.get("grading_id")))
            if name not in max_points:
                raise ValueError(f"the id {values.shown(name)} is not in the scores")
            values.claim_id(first_row, name, row)
            grade = grade_in(fields, max_points[name])
        except ValueError as error:
            raise row_error(file.path, row, error) from None
        if grade is not None:
            grades[name] = grade
        if note := note_in(fields):
            notes[name] = note
    return grades, notes


def grade_in(fields: Fields, max_points: float) -> HumanGrade | None:
    """Return a row's score, or its verdict if it has no score, or None if it has neither."""
    score = values.number(fields.get("human_score"), "human_score", max_points)
    verdict = values.verdict(fields.get("human_verdict"), "human_verdict")
    return verdict if score is None else score


def text_in(fields: Fields, column: str) -> str:
    """Return a cell as text. Words such as "Na" and "None" stay, since they may be names."""
    return unescape_formula(str(fields.get(column) or "")).strip()


def note_in(fields: Fields) -> str:
    """Return a row's note. R and other tools write "NA" where there is none."""
    return "" if values.is_missing(fields.get("note")) else text_in(fields, "note")


def is_same_grade(a: HumanGrade | None, b: HumanGrade | None) -> bool:
    """Whether two grades are equal. Unlike `==`, this tells a score of 1 from a pass."""
    return isinstance(a, bool) == isinstance(b, bool) and a == b


def combined_grade(grades: Sequence[HumanGrade]) -> HumanGrade:
    """Return the mean of several annotators' scores or, with no score, their majority verdict.

    >>> combined_grade([7.0, 6.0, False])
    6.5
    >>> combined_grade([True, True, False]), combined_grade([True, False])
    (True, False)
    """
    scores = [grade for grade in grades if not isinstance(grade, bool)]
    if scores:
        return math.fsum(scores) / len(scores)
    return grades.count(True) > grades.count(False)


def _require_any(fields: Fields, columns: Sequence[str]) -> None:
    if fields.keys().isdisjoint(columns):
        values.require(fields, columns)


def _check_id(fields: Fields) -> str:
    cell = fields.get("draw")
    return "" if values.is_missing(cell) else str(cell).strip().lower()


def write_sheet(
    folder: Path, record: SampleRecord, shown: Collection[int], retired: Collection[int]
) -> None:
    """Add a row to `grades.csv` for each `shown` item, and remove `retired` items' blank rows.

    Whatever was typed under a heading is kept, and the file as it was is copied to a `.bak`.
    """
    path = folder / SHEET
    old = rows_by_item(read_grade_file(path), record) if path.exists() else {}
    rows = {n: fields for n, fields in old.items() if n not in retired or not _is_blank(fields)}
    rows |= {number: {"item": number} for number in shown if number not in old}
    if rows.keys() == old.keys():
        return
    if old:
        write_bytes(folder / f"{SHEET}.{max(old)}.bak", [path.read_bytes()])
    first_row = next(iter(rows.values()), {})
    headings = list(dict.fromkeys([*_SHEET_COLUMNS, *first_row]))
    lines = [csv_line(map(unescape_formula, headings))]
    for fields in rows.values():
        cells = {**fields, "draw": record.id}
        lines.append(csv_line(unescape_formula(str(cells.get(name, ""))) for name in headings))
    write_text(path, lines)


def _is_blank(fields: Fields) -> bool:
    cells = (cell for name, cell in fields.items() if name not in ("item", "draw"))
    return all(map(values.is_missing, cells))
