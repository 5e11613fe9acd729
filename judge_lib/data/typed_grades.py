"""Human grades and notes that someone has typed into a run's instances.csv.

That file is written anew by every command, so what was typed is first copied into the journal.
"""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from judge_lib.data import values
from judge_lib.data.journal import Journal, Record, bytes_in_files
from judge_lib.data.records import read_records
from judge_lib.errors import row_error
from judge_lib.scores import (
    DEFAULT_MAX_POINTS,
    HUMAN_COLUMNS,
    INSTANCE_COLUMNS,
    OPTIONAL_COLUMNS,
    out_of_seven,
)
from judge_lib.text import digest, unescape_formula

_OUR_COLUMNS = (*INSTANCE_COLUMNS, *OPTIONAL_COLUMNS)


class TypedCells:
    """The typed cells. Each lasts until its proof is edited, or the input gives another grade."""

    def __init__(self, folder: Path, journal: Journal) -> None:
        self._file = folder / "instances.csv"
        self._journal = journal
        self._typed: dict[tuple[str, str], dict[str, object]] = {}  # by id and proof hash
        # By id and column, the input's grades that the file may show.
        self._from_input: dict[tuple[str, str], set[object]] = defaultdict(set)
        self._written = bytes_in_files(folder)
        self._input_columns = set(_OUR_COLUMNS)
        self._collected: int | None = None  # a hash of the file as it was last read

    def of(self, name: str, proof_hash: str) -> dict[str, object]:
        """The cells typed for this version of a proof, by column."""
        return self._typed.get((name, proof_hash), {})

    def load(self, record: Record) -> None:
        """Take in a `typed` record of the journal."""
        self._typed[record["id"], record["proof_hash"]] = record["cells"]

    def note_input(self, proof: Record, offset: int) -> None:
        """Learn from a proof in the journal which cells came from the input, and were not typed."""
        self._input_columns.update(proof.get("labels", ()))
        for column in HUMAN_COLUMNS:
            if proof.get(column) is None:
                continue
            name = proof["id"]
            grade = _on_one_scale(proof[column], proof["max_points"])
            known = self._from_input[name, column]
            if grade in known:
                continue
            if offset < (self._written or 0):  # the file has been written since
                known.clear()
            known.add(grade)
            if self._typed:
                self.of(name, _hash_of(proof)).pop(column, None)

    def collect(self, offsets: Mapping[str, int]) -> None:
        """Journal what has been typed. `offsets` locates each proof in the journal."""
        content = self._file.read_bytes() if self._file.is_file() else b""
        if not content or hash(content) == self._collected:
            return
        for row, fields in read_records(self._file, _OUR_COLUMNS):
            name = unescape_formula(fields.get("grading_id", "").strip())
            try:
                cells = self._typed_in(name, fields)
                if cells == self.of(name, fields.get("proof_hash", "")):
                    continue
                if name not in offsets:
                    raise ValueError(f"this run has no id {values.shown(name)}; put its id back")
            except ValueError as error:
                raise row_error(self._file, row, error) from None
            proof_hash = _hash_of(self._journal.read(offsets[name])["proof"])
            record = {"type": "typed", "id": name, "proof_hash": proof_hash, "cells": cells}
            if self._journal.is_open:
                self._journal.append(record)
            self.load(record)
        self._collected = hash(content)

    def _typed_in(self, name: str, fields: Mapping[str, str]) -> dict[str, object]:
        max_points = values.positive(fields.get("max_points"), "max_points") or DEFAULT_MAX_POINTS
        grades = {
            "human_score": values.number(fields.get("human_score"), "human_score", max_points),
            "human_verdict": values.verdict(fields.get("human_verdict"), "human_verdict"),
        }
        cells: dict[str, object] = {}
        for column, grade in grades.items():
            from_input = self._from_input.get((name, column), ())
            if grade is not None and _on_one_scale(grade, max_points) not in from_input:
                cells[column] = grade
        for column, cell in fields.items():
            if cell.strip() and unescape_formula(column) not in self._input_columns:
                cells[unescape_formula(column)] = unescape_formula(cell)
        return cells


def _on_one_scale(grade: float | bool, max_points: float) -> float | bool:
    """The grade out of 7, rounded, since the file may show it on the prompt's scale."""
    return grade if isinstance(grade, bool) else round(out_of_seven(grade, max_points), 6)


def _hash_of(proof: Record) -> str:
    return digest(proof.get("candidate", ""))
