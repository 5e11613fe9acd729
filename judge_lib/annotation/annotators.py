"""Whose grade each row of a spot check's sheets is, and which rows count.

Of one grader's rows for an item, the latest counts. Different graders' rows all count.

Beside each grade the page writes its `grader`, when it was `saved`, and the grade `as_saved`, which
shows a later correction by hand. A row that was typed has none of these. Its file is its grader,
and it is older than any change that was made to it on the page.

A page may come with earlier grades. It saves them again under their own graders, as copies, so that
its file is whole. A copy counts only where its original is not read.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from judge_lib.annotation.labels import Grade, GradeFile, grade_in, rows_by_item
from judge_lib.annotation.record import SampleRecord
from judge_lib.data import values
from judge_lib.data.records import Fields
from judge_lib.errors import InputError
from judge_lib.text import digest, unescape_formula

_SAVED = re.compile(r"(graded|copied) (\d{4}-\S+Z)")


@dataclass(frozen=True)
class Entry:
    """One row of a sheet that holds something, or from which the page took a grade away."""

    grader: str  # It goes on the page, so it is no name.
    grade: Grade | None  # on the item's own scale
    note: str
    fault: str  # why its grade cannot be read
    saved: str = ""  # when; the page's times sort as text
    is_copy: bool = False
    is_corrected: bool = False  # by hand, after the page saved it

    @property
    def recency(self) -> tuple[bool, str, bool]:
        """What orders one grader's rows for an item."""
        return not self.is_copy, self.saved, self.is_corrected


@dataclass(frozen=True)
class Sheet:
    """Those rows of a file that count, by item."""

    path: Path
    entries: dict[int, Entry]
    outdated: int  # how many of its own grades gave way to another file's

    def grades(self) -> dict[int, Grade]:
        """Return the grade of each graded item, or refuse one that cannot be read."""
        grades = {}
        for number, entry in self.entries.items():
            if entry.fault:
                raise InputError(f"{self.path}, item {number}: {entry.fault}")
            if entry.grade is not None:
                grades[number] = entry.grade
        return grades


class Given(NamedTuple):
    """What one grader gave an item, as a page can show it."""

    grader: str
    points: float | None
    note: str = ""


def as_they_count(files: Sequence[GradeFile], draw: SampleRecord) -> list[Sheet]:
    """Return each file with only the rows that count."""
    read = [_entries(file, draw) for file in files]
    latest: dict[tuple[int, str], tuple[bool, str, bool]] = {}
    for entries in read:
        for number, entry in entries.items():
            key = (number, entry.grader)
            latest[key] = max(entry.recency, latest.get(key, entry.recency))

    sheets = []
    counted = set()
    for file, entries in zip(files, read, strict=True):
        counting, outdated = {}, 0
        for number, entry in entries.items():
            # Two typed rows that are alike may be two people's. Two that one save made are not.
            row = (number, entry.grader, entry.saved, entry.grade)
            is_doubled = bool(entry.saved) and row in counted
            if entry.recency == latest[number, entry.grader] and not is_doubled:
                counting[number] = entry
                counted.add(row)
            elif entry.grade is not None and not entry.is_copy:
                outdated += 1
        sheets.append(Sheet(file.path, counting, outdated))
    return sheets


def given_so_far(sheets: Sequence[Sheet]) -> dict[int, list[Given]]:
    """Return what each item has been given, with the graders who gave it points first."""
    given: dict[int, list[Given]] = {}
    for sheet in sheets:
        for number, entry in sheet.entries.items():
            points = None if isinstance(entry.grade, bool) else entry.grade
            if points is not None or entry.note:
                given.setdefault(number, []).append(Given(entry.grader, points, entry.note))
    for of_item in given.values():
        of_item.sort(key=lambda each: each.points is None)
    return given


def _entries(file: GradeFile, draw: SampleRecord) -> dict[int, Entry]:
    typist = f"sheet-{digest(file.path.name)[:8]}"
    entries = {}
    for number, fields in rows_by_item(file, draw).items():
        entry = _entry(fields, draw.items[number].max_points, typist)
        if entry.grade is not None or entry.note or entry.saved or entry.fault:
            entries[number] = entry
    return entries


def _entry(fields: Fields, max_points: float, typist: str) -> Entry:
    grade, as_saved, fault = None, None, ""
    stamp = _SAVED.fullmatch(_text(fields, "saved"))
    try:
        grade = grade_in(fields, max_points)
        as_saved = values.number(fields.get("as_saved"), "as_saved")
    except ValueError as error:
        fault = str(error)
    note = unescape_formula(str(fields.get("note") or "")).strip()
    if not stamp:
        return Entry(typist, grade, note, fault)
    how, saved = stamp.groups()
    is_corrected = bool(fault) or grade != as_saved
    is_copy = how == "copied" and not is_corrected
    return Entry(_text(fields, "grader"), grade, note, fault, saved, is_copy, is_corrected)


def _text(fields: Fields, column: str) -> str:
    cell = fields.get(column)
    return "" if values.is_missing(cell) else str(cell).strip()
