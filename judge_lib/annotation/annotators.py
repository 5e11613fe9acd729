"""Which rows of a spot check's sheets count: each annotator's latest grade and note of an item.

Beside each score, the annotation page saves these columns:

    grader         the annotator's name
    saved          "graded TIME" or "cleared TIME": when the annotator last changed the score
    as_saved       the score again, which shows whether the file was edited afterwards
    note_saved     "noted TIME": when the annotator last changed the note
    former_grader  the random id under which 0.3.0's page saved this annotator's grades

A typed sheet has none of them. Its file name stands for its annotator, and its rows count as older
than any that has a time. A blank row says nothing: only a row that the page cleared removes a
grade. Two rows of one annotator that are equally recent must agree.

0.3.0's page also saved the grades that it came with, as "copied TIME". Such a row counts only if
its original is not read.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from judge_lib.annotation.labels import (
    GradeFile,
    HumanGrade,
    grade_in,
    is_same_grade,
    note_in,
    rows_by_item,
    text_in,
)
from judge_lib.annotation.record import SampleRecord
from judge_lib.data import values
from judge_lib.data.records import Fields
from judge_lib.errors import InputError
from judge_lib.text import digest

_TIMESTAMP = re.compile(r"(graded|cleared|noted|copied) (\d{4}-\S+Z)")
# The parts of a file's name that do not name its annotator.
_NAME_AFFIXES = re.compile(
    r"""
    ^copy\ of\                             # Copy of grades.csv
    | ( \ ?\(\d+\)                         # grades (1).csv
      | \ \([^()]*\bcopy\b[^()]*\)         # grades (another copy).csv
      | [ _-]+(copy|old|backup)(\ \d+)?    # grades copy 2.csv, grades_old.csv
      | \.(csv|tsv|txt)
      )+$
    """,
    re.IGNORECASE | re.VERBOSE,
)
_COPY_NUMBER = re.compile(r"[ -]\d{1,2}$")  # Finder's grades 2.csv, and Safari's grades-2.csv


class Label(NamedTuple):
    """One annotator's grade of one item, on the item's own scale, and the file that has it."""

    annotator: str
    item: int
    grade: HumanGrade
    path: Path


class Note(NamedTuple):
    """What an annotator wrote about a proof."""

    annotator: str
    text: str


@dataclass
class Annotations:
    """The grades and notes that count, from all the sheets of one spot check."""

    labels: list[Label] = field(default_factory=list)
    notes: dict[int, list[Note]] = field(default_factory=dict)  # by item
    errors: list[str] = field(default_factory=list)  # one for each grade that cannot be read
    # The items of each typed sheet on which its annotator's work on the page counts instead.
    superseded: dict[Path, list[int]] = field(default_factory=dict)


class _Recency(NamedTuple):
    """Sorts one annotator's rows for an item, oldest first."""

    is_original: bool  # rather than copied by 0.3.0's page
    time: str  # ISO 8601 in UTC, which sorts as text
    is_edited: bool = False  # by hand, after the page saved it


_TYPED = _Recency(is_original=True, time="")


class _Entry(NamedTuple):
    """A row's grade and note. A recency is None where the row says nothing about that field."""

    path: Path
    grade: HumanGrade | None
    grade_recency: _Recency | None
    note: str
    note_recency: _Recency | None


def latest_annotations(sheets: Sequence[GradeFile], record: SampleRecord) -> Annotations:
    """Return each annotator's latest grade and note of each item."""
    # A grade that is in several files is credited to the first: the latest save, and not a copy.
    sheets = sorted(sheets, key=lambda sheet: (len(sheet.path.name), sheet.path))
    sheets.sort(key=_last_change, reverse=True)
    annotators = _Annotators(sheets)
    annotations = Annotations()
    entries: dict[tuple[int, str], list[_Entry]] = {}
    for sheet in sheets:
        for item, fields in rows_by_item(sheet, record).items():
            try:
                entry = _entry(sheet.path, fields, record.items[item].max_points)
            except ValueError as error:
                annotations.errors.append(f"{sheet.path}, item {item}: {error}")
                continue
            if entry.grade_recency or entry.note_recency:
                entries.setdefault((item, annotators.of_row(sheet.path, fields)), []).append(entry)

    for (item, annotator), own in sorted(entries.items()):
        latest = _latest_grade(item, own)
        if latest.grade is not None:
            annotations.labels.append(Label(annotator, item, latest.grade, latest.path))
        for entry in own:
            if entry.grade_recency == _TYPED and not is_same_grade(entry.grade, latest.grade):
                annotations.superseded.setdefault(entry.path, []).append(item)
        for text in _latest_notes(own):
            annotations.notes.setdefault(item, []).append(Note(annotator, text))
    return annotations


def _last_change(sheet: GradeFile) -> str:
    """Return the latest time in a sheet, or "" for a typed one."""
    columns = ("saved", "note_saved")
    recencies = [_recency(fields, column) for _, fields in sheet.rows for column in columns]
    return max((recency.time for recency in recencies if recency), default="")


def _latest_grade(item: int, entries: Sequence[_Entry]) -> _Entry:
    """Return the entry with the latest grade or Clear. An equally recent one must agree."""
    recency = max((entry.grade_recency for entry in entries if entry.grade_recency), default=None)
    first, *others = [entry for entry in entries if entry.grade_recency == recency]
    for other in others:
        if not is_same_grade(first.grade, other.grade):
            raise InputError(
                f"{first.path} and {other.path} disagree on item {item}, and seem to be copies of "
                "one annotator's sheet. Remove the outdated one or, if they are from two "
                "annotators, name each file after its annotator"
            )
    return first


def _latest_notes(entries: Sequence[_Entry]) -> list[str]:
    """Return the most recent note, or each of several that are equally recent."""
    recency = max((entry.note_recency for entry in entries if entry.note_recency), default=None)
    notes = [entry.note for entry in entries if entry.note and entry.note_recency == recency]
    return list(dict.fromkeys(notes))


def _entry(path: Path, fields: Fields, max_points: float) -> _Entry:
    grade = grade_in(fields, max_points)
    note = note_in(fields)
    note_column = "note_saved" if "note_saved" in fields else "saved"  # 0.3.0 has only `saved`.
    note_recency = _recency(fields, note_column) or (_TYPED if note else None)
    return _Entry(path, grade, _grade_recency(fields, grade), note, note_recency)


def _grade_recency(fields: Fields, grade: HumanGrade | None) -> _Recency | None:
    """Return how recent a row's grade or Clear is, or None if the row is only blank."""
    saved = _recency(fields, "saved")
    if saved is None:
        return None if grade is None else _TYPED
    if is_same_grade(grade, values.number(fields.get("as_saved"), "as_saved")):
        return saved
    # The cell was edited after the page saved it. Emptying it is not a Clear.
    return None if grade is None else _Recency(is_original=True, time=saved.time, is_edited=True)


def _recency(fields: Fields, column: str) -> _Recency | None:
    """Return the recency that a timestamp column gives, or None if it has no timestamp."""
    match = _TIMESTAMP.fullmatch(text_in(fields, column))
    return _Recency(is_original=match[1] != "copied", time=match[2]) if match else None


class _Annotators:
    """Gives every row of one annotator the same name, whatever its case and spacing."""

    def __init__(self, sheets: Sequence[GradeFile]) -> None:
        self._file_keys = _file_keys([sheet.path for sheet in sheets])
        self._names: dict[str, str] = {}  # the name to show, by key
        self._former_ids: dict[str, str] = {}  # the key, by the id that 0.3.0's page used
        for sheet in sheets:
            for _, fields in sheet.rows:
                if name := text_in(fields, "grader"):
                    self._names.setdefault(_key(name), name)
                    if former := text_in(fields, "former_grader"):
                        self._former_ids[former] = _key(name)
        for path, key in self._file_keys.items():
            self._names.setdefault(key, str(path))
            self._former_ids.setdefault(f"sheet-{digest(path.name)[:8]}", key)

    def of_row(self, path: Path, fields: Fields) -> str:
        """Return the name of a row's annotator. A typed sheet's is the path of its original."""
        key = _key(text_in(fields, "grader")) or self._file_keys[path]
        return self._names[self._former_ids.get(key, key)]


def _file_keys(paths: Sequence[Path]) -> dict[Path, str]:
    """Return the annotator that each file's name stands for. A copy has its original's.

    A number marks a copy only beside its original, since "rater 1" and "rater 2" are two people.
    Files with the very same name, such as ann/grades.csv and bo/grades.csv, differ by folder.
    """
    stems = {path: _key(_NAME_AFFIXES.sub("", path.name)) for path in paths}
    originals = set(stems.values())
    for path, stem in stems.items():
        if (unnumbered := _COPY_NUMBER.sub("", stem)) in originals:
            stems[path] = unnumbered
    name_counts = Counter(path.name for path in paths)
    ambiguous = {stems[path] for path in paths if name_counts[path.name] > 1}
    return {
        path: str(path.parent.resolve() / stem) if stem in ambiguous else stem
        for path, stem in stems.items()
    }


def _key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
