"""Files of human grades: a spot check's sheets, and grades picked by hand."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from judge_lib.annotation.record import SampleRecord, item_number, proof_id
from judge_lib.data import values
from judge_lib.data.records import Fields, read_records
from judge_lib.errors import InputError, row_error
from judge_lib.files import write_bytes, write_text
from judge_lib.text import csv_line, unescape_formula

SHEET = "grades.csv"
_SHEET_COLUMNS = ("item", "human_score", "note", "draw")
_GRADE_COLUMNS = ("human_score", "human_verdict")
_ID_COLUMNS = ("id", "grading_id")
_PAGE_COLUMNS = ("grader", "saved", "as_saved")  # See graders.py.
_KNOWN_COLUMNS = (*_SHEET_COLUMNS, *_PAGE_COLUMNS, "human_verdict", *_ID_COLUMNS)
_SPREADSHEETS = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".numbers")
_PLAIN_TEXTS = (".txt", "")  # Mail programs and phones rename a sheet so, but most are no sheets.
Grade = float | bool  # points, or a verdict where none were given


@dataclass(frozen=True)
class GradeFile:
    """A file's rows, each after its number. What they mean depends on whose file it is."""

    path: Path
    rows: Sequence[tuple[int, Fields]]

    @property
    def draw_id(self) -> str:
        """The spot check that the file names, if it names one."""
        return next(filter(None, (_draw_of(fields) for _, fields in self.rows)), "")

    @property
    def is_sheet(self) -> bool:
        """Whether it knows proofs by a spot check's item numbers, and not by their ids."""
        columns = self.rows[0][1].keys() if self.rows else set()
        if "item" not in columns:
            return False
        return bool(self.draw_id) or columns.isdisjoint(_ID_COLUMNS)


def read_grade_file(path: Path) -> GradeFile:
    """Read a sheet, or a file of grades by id."""
    return GradeFile(path, list(read_records(path, _KNOWN_COLUMNS)))


def sheets_in(folder: Path) -> tuple[list[GradeFile], list[str]]:
    """Return a spot check's sheets, whatever their names, and why any others cannot be read."""
    sheets, faults = [], []
    for path in sorted(folder.iterdir()):
        is_stray = path.name.startswith((".", "~$"))  # macOS and Excel leave such files.
        suffix = path.suffix.lower()
        if path.name == SHEET:
            sheets.append(read_grade_file(path))
        elif suffix in _SPREADSHEETS + _PLAIN_TEXTS and path.is_file() and not is_stray:
            is_meant_as_one = suffix in _SPREADSHEETS
            try:
                if _looks_like_a_sheet(path):
                    is_meant_as_one = True
                    sheets.append(read_grade_file(path))
            except InputError as error:
                if is_meant_as_one:
                    faults.append(str(error))
    return sheets, faults


def _looks_like_a_sheet(path: Path) -> bool:
    for _, fields in read_records(path, _KNOWN_COLUMNS):
        return "item" in fields and not fields.keys().isdisjoint(_GRADE_COLUMNS)
    return False


def rows_by_item(sheet: GradeFile, draw: SampleRecord) -> dict[int, Fields]:
    """Return each item's row. A sheet of another spot check is refused."""
    by_item: dict[int, Fields] = {}
    for row, fields in sheet.rows:
        if _draw_of(fields) not in ("", draw.id):
            raise InputError(
                f"{sheet.path} is from another draw, {values.shown(_draw_of(fields))}, so its item "
                "numbers mean other proofs; give it with the folder that its page came from"
            )
        try:
            values.require(fields, ["item"])
            _require_either(fields, _GRADE_COLUMNS)
            number = item_number(fields["item"])
            if number not in draw.items:
                raise ValueError(f"the spot check has no item {number}")
            if number in by_item:
                raise ValueError(f"item {number} is there twice")
        except ValueError as error:
            raise row_error(sheet.path, row, error) from None
        by_item[number] = fields
    return by_item


def grades_by_id(file: GradeFile, max_points: Mapping[str, float]) -> dict[str, Grade]:
    """Return the grade of each graded proof. `max_points` has every id that the file may name."""
    grades = {}
    first_row: dict[str, int] = {}
    for row, fields in file.rows:
        try:
            _require_either(fields, _ID_COLUMNS)
            _require_either(fields, _GRADE_COLUMNS)
            name = proof_id(fields.get("id", fields.get("grading_id")))
            if name not in max_points:
                raise ValueError(f"the id {values.shown(name)} is not in the scores")
            values.claim_id(first_row, name, row)
            grade = grade_in(fields, max_points[name])
        except ValueError as error:
            raise row_error(file.path, row, error) from None
        if grade is not None:
            grades[name] = grade
    return grades


def combined_grade(grades: Sequence[Grade]) -> Grade:
    """Return the mean of several graders' points, or without points whether most of them passed.

    >>> combined_grade([7.0, 6.0, False]), combined_grade([True, True, False]), combined_grade([True, False])
    (6.5, True, False)
    """
    points = [grade for grade in grades if not isinstance(grade, bool)]
    if points:
        return math.fsum(points) / len(points)
    return grades.count(True) > grades.count(False)


def grade_in(fields: Fields, max_points: float) -> Grade | None:
    """Return a row's points, or else its verdict."""
    points = values.number(fields.get("human_score"), "human_score", max_points)
    verdict = values.verdict(fields.get("human_verdict"), "human_verdict")
    return verdict if points is None else points


def _require_either(fields: Fields, columns: Sequence[str]) -> None:
    if fields.keys().isdisjoint(columns):
        values.require(fields, columns)


def _draw_of(fields: Fields) -> str:
    cell = fields.get("draw")
    return "" if values.is_missing(cell) else str(cell).strip().lower()


def write_sheet(
    folder: Path, draw: SampleRecord, asked: Collection[int], retired: Collection[int]
) -> None:
    """Give the sheet a row for each item that is asked, and take out retired items' blank rows."""
    path = folder / SHEET
    old = rows_by_item(read_grade_file(path), draw) if path.exists() else {}
    rows = {n: fields for n, fields in old.items() if n not in retired or _has_typing(fields)}
    rows |= {number: {"item": number} for number in asked if number not in old}
    if rows.keys() == old.keys():
        return
    if old:
        # Cells under a heading are carried over as typed. The copy keeps everything else.
        write_bytes(folder / f"{SHEET}.{max(old)}.bak", [path.read_bytes()])
    headings = list(dict.fromkeys([*_SHEET_COLUMNS, *next(iter(rows.values()), ())]))
    lines = [csv_line(map(unescape_formula, headings))]
    for fields in rows.values():
        cells = {**fields, "draw": draw.id}
        lines.append(csv_line(unescape_formula(str(cells.get(name, ""))) for name in headings))
    write_text(path, lines)


def _has_typing(fields: Fields) -> bool:
    typed = (cell for name, cell in fields.items() if name not in ("item", "draw"))
    return not all(map(values.is_missing, typed))
