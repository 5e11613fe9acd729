"""The gradebook: the judges' scores, with the teacher's overrides and remarks.

Each update is a three-way merge. The journal keeps every version of every row that was written, and
a cell of the saved file is an edit only if it differs from the version that its row names. So an
old copy of the file has no edits, however much the scores have changed since. Edits are journaled
before the file is replaced, and each is applied only once.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from judge_lib.classroom.gradebook_file import (
    FIXED_COLUMNS,
    GRADEBOOK,
    GradebookRow,
    SavedRow,
    back_up,
    gradebook_text,
    read_gradebook,
    score_text,
    write_gradebook,
)
from judge_lib.data.journal import JOURNAL, Journal, read_journal
from judge_lib.data.records import column_key
from judge_lib.errors import InputError
from judge_lib.files import read_text
from judge_lib.text import digest

_RECORD = "gradebook"


class JudgedScore(NamedTuple):
    """The judges' score for one student and problem, and the key of any override of it."""

    score: float | None
    override_key: str


class StudentScores(NamedTuple):
    """What the judges made of one submission."""

    student: str
    scores: dict[str, JudgedScore]  # by problem id
    why_not_graded: str


class _Edit(NamedTuple):
    """A cell that the teacher changed, in one version of a row."""

    version: str
    column: str
    text: str


class Gradebook:
    """A run folder's gradebook. Only `update` writes anything."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / GRADEBOOK
        self._written: dict[str, GradebookRow] = {}  # by version
        self._current: dict[str, GradebookRow] = {}  # by student; the latest row, until edited
        self._applied: set[_Edit] = set()
        self._overrides: dict[str, str] = {}  # by override key; "" once removed
        self._remarks: dict[str, dict[str, str]] = defaultdict(dict)  # by student and column
        self._file_hashes: set[str] = set()  # of each text that was written
        if (folder / JOURNAL).is_file():
            self._replay(folder / JOURNAL)

    def _replay(self, journal: Path) -> None:
        for _, record in read_journal(journal, only=_RECORD):
            if record is None:
                continue
            for edit in record["edits"]:
                if edit["version"] in self._written:  # Its row's line may have been damaged.
                    self._apply(_Edit(**edit))
            for row in record["rows"]:
                self._remember(GradebookRow(**row))
            self._file_hashes.add(record["file_hash"])

    def override(self, key: str) -> float | None:
        """The teacher's score under this override key, if there is one."""
        text = self._overrides.get(key)
        return float(text) if text else None

    def check(self, problem_ids: Collection[str]) -> None:
        """Raise `InputError` now, before any call is paid for, if `update` could not merge."""
        for name in problem_ids:
            if column_key(name) in FIXED_COLUMNS:
                raise InputError(f"the gradebook has its own column {name}; rename that problem")
        for row in read_gradebook(self._path, self._written):
            for column, text in row.cells.items():
                if text and column in problem_ids and column not in row.written.scores:
                    raise InputError(
                        f"{self._path}: your column {column} has the name of a problem; rename it"
                    )

    def update(
        self, journal: Journal, students: Sequence[StudentScores], max_score: int
    ) -> tuple[list[GradebookRow], list[str]]:
        """Merge the saved file and rewrite it. Return its rows, and what to tell the teacher."""
        saved = read_gradebook(self._path, self._written)
        outdated = [row for row in saved if row.written != self._current.get(row.written.student)]
        edits = [edit for row in saved for edit in self._new_edits(row)]
        for edit in edits:
            self._apply(edit)

        rows = [self._row(scores, max_score) for scores in students]
        new_rows = [row for row in rows if row.version not in self._written]
        for row in new_rows:
            self._remember(row)
        text = gradebook_text(rows)
        notices = [
            *self._changed_overrides(edits, rows),
            *self._expired_overrides(saved, rows),
            *self._dropped_remarks(saved, rows),
            *self._ignored_cells(outdated, rows),
        ]

        if edits or new_rows or digest(text) not in self._file_hashes:
            record = {
                "type": _RECORD,
                "edits": [edit._asdict() for edit in edits],
                "rows": [row._asdict() for row in new_rows],
                "file_hash": digest(text),
            }
            journal.append(record)
        if self._path.exists() and digest(read_text(self._path)) not in self._file_hashes:
            notices.append(f"The gradebook as you saved it is kept in {back_up(self._path)}")
        write_gradebook(self._path, text)
        self._file_hashes.add(digest(text))
        return rows, notices

    def _new_edits(self, row: SavedRow) -> Iterator[_Edit]:
        written = row.written.cells
        for column, text in row.cells.items():
            edit = _Edit(row.written.version, column, text)
            if text != written.get(column, "") and edit not in self._applied:
                yield edit

    def _apply(self, edit: _Edit) -> None:
        row = self._written[edit.version]
        if edit.column in row.override_keys:
            self._overrides[row.override_keys[edit.column]] = edit.text
        else:
            self._remarks[row.student][edit.column] = edit.text
        self._applied.add(edit)
        self._current.pop(row.student, None)  # With a new version, the same edit can be made again.

    def _remember(self, row: GradebookRow) -> None:
        self._written[row.version] = row
        self._current[row.student] = row

    def _row(self, judged: StudentScores, max_score: int) -> GradebookRow:
        """The student's row, which keeps its version if nothing in it has changed."""
        scores = {}
        notes = [f"not graded: {judged.why_not_graded}"] if judged.why_not_graded else []
        for problem, (score, key) in judged.scores.items():
            override = self._overrides.get(key)
            scores[problem] = override or score_text(score)
            prefix = f"problem {problem}: " if len(judged.scores) > 1 else ""
            if override:
                notes.append(f"{prefix}override (judges: {score_text(score) or 'no score'})")
            elif score is None and not judged.why_not_graded:
                notes.append(f"{prefix}undecided")
        keys = {problem: key for problem, (_, key) in judged.scores.items()}
        typed = self._remarks[judged.student]
        remarks = {column: text for column, text in typed.items() if text and column not in scores}
        row = GradebookRow(judged.student, scores, keys, max_score, "; ".join(notes), remarks)
        current = self._current.get(judged.student)
        if current and row._replace(version=current.version) == current:
            return row._replace(version=current.version)
        return row._replace(version=self._new_version(row))

    def _new_version(self, row: GradebookRow) -> str:
        """An id that no other row or run has. The letter keeps it from looking like a number."""
        run = self._path.resolve().parent.name
        return "v" + digest(run, str(len(self._written)), json.dumps(row))[:10]

    # What the teacher is told

    def _changed_overrides(
        self, edits: Sequence[_Edit], rows: Sequence[GradebookRow]
    ) -> Iterator[str]:
        shown = _scores_by_key(rows)
        for edit in edits:
            row = self._written[edit.version]
            if row.override_keys.get(edit.column) in shown:
                change = f"is now {edit.text}" if edit.text else "is removed"
                yield f"The override for {_cell_name(row, edit.column)} {change}."

    def _expired_overrides(
        self, saved: Sequence[SavedRow], rows: Sequence[GradebookRow]
    ) -> Iterator[str]:
        shown = _scores_by_key(rows)
        for row, _ in saved:
            for problem, key in row.override_keys.items():
                if self._overrides.get(key) and key not in shown:
                    yield (
                        f"The override of {self._overrides[key]} for {_cell_name(row, problem)} "
                        "no longer applies: the submission has changed, or it or the problem "
                        "was removed."
                    )

    def _dropped_remarks(
        self, saved: Sequence[SavedRow], rows: Sequence[GradebookRow]
    ) -> Iterator[str]:
        """A student's row goes when their file is removed or renamed, and takes their remarks."""
        students = {row.student for row in rows}
        for row, _ in saved:
            for column, text in self._remarks[row.student].items():
                if text and row.student not in students:
                    yield (
                        f"{row.student} is no longer in the class, so their row is removed. "
                        f'Under {column} you had written "{text}".'
                    )

    def _ignored_cells(
        self, outdated: Sequence[SavedRow], rows: Sequence[GradebookRow]
    ) -> Iterator[str]:
        """An old copy cannot show whether the teacher meant to undo a later edit, so say so."""
        shown = _scores_by_key(rows)
        for row, cells in outdated:
            for column, text in cells.items():
                if column in row.override_keys:
                    key = row.override_keys[column]
                    typed, kept = self._overrides.get(key), shown.get(key)
                else:
                    typed = kept = self._remarks[row.student].get(column)
                if typed is None or kept is None:
                    continue
                if text not in (typed, kept):
                    yield (
                        f"{GRADEBOOK} was an old copy, with {_quoted(text)} for "
                        f"{_cell_name(row, column)}. Your later edit is kept, so the cell has "
                        f"{_quoted(kept)}. To change it, reopen the file first."
                    )


def _quoted(cell: str) -> str:
    return f'"{cell}"' if cell else "a blank"


def _scores_by_key(rows: Sequence[GradebookRow]) -> Mapping[str, str]:
    return {key: row.scores[problem] for row in rows for problem, key in row.override_keys.items()}


def _cell_name(row: GradebookRow, column: str) -> str:
    if column not in row.scores:
        return f"{row.student} under {column}"
    return f"{row.student} on problem {column}" if len(row.scores) > 1 else row.student
