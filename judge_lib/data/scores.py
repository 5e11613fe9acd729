"""Reading a score folder, or a flat sheet, into columns."""

import json
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from judge_lib.data import values
from judge_lib.data.manifest import Manifest, read_manifest
from judge_lib.data.records import Fields, read_records
from judge_lib.errors import InputError, row_error
from judge_lib.text import unguard_formula

DEFAULT_MAX_POINTS = 7.0
INSTANCE_COLUMNS = ("grading_id", "problem_id", "problem_source", "sample", "human_score")
OPTIONAL_COLUMNS = ("human_verdict", "max_points", "solver", "empty_proof", "proof_hash")
RUN_COLUMNS = (
    *("grading_id", "judge", "reasoning", "run", "score"),
    *("prompt_tokens", "completion_tokens", "reasoning_tokens", "cost_usd", "cost_basis"),
    *("provider", "finish_reason", "first_attempt_failure"),
)
_NOT_LABELS = {"id", "grading_id", "human_score", "human_verdict", "max_points"}
_SUMMARY_ROWS = {"total", "totals", "sum", "mean", "average", "median"}
_SHEET_COLUMNS = ("id", "human_score", *INSTANCE_COLUMNS, *OPTIONAL_COLUMNS, "problem")


def out_of_seven(score: float, max_points: float) -> float:
    """Rounded, so that six sevenths of any maximum is exactly the pass mark."""
    return score if max_points == 7 else round(score * 7 / max_points, 9)


class RunKey(NamedTuple):
    judge: str
    reasoning: str
    run: str


@dataclass
class Instances:
    """The proofs that were graded. Every list has one entry an instance."""

    position: dict[str, int] = field(default_factory=dict)
    human: list[float | None] = field(default_factory=list)
    verdict: list[bool | None] = field(default_factory=list)  # where people gave no points
    max_points: list[float] = field(default_factory=list)
    labels: dict[str, dict[int, str]] = field(default_factory=dict)  # the other columns, sparse


@dataclass
class Run:
    """One judge's calls. Every list has one entry a call."""

    file: str
    row_of: dict[int, int] = field(default_factory=dict)  # instance -> its row in the file
    score: list[float | None] = field(default_factory=list)
    cost: list[float | None] = field(default_factory=list)
    cost_basis: list[str] = field(default_factory=list)
    prompt_tokens: list[float | None] = field(default_factory=list)
    completion_tokens: list[float | None] = field(default_factory=list)
    reasoning_tokens: list[float | None] = field(default_factory=list)
    provider: list[str] = field(default_factory=list)
    finish_reason: list[str] = field(default_factory=list)
    first_attempt_failure: list[str] = field(default_factory=list)

    @classmethod
    def of_scores(cls, file: str, scores: dict[int, float | None]) -> "Run":
        """A run of which only the scores are known."""
        none: list[float | None] = [None] * len(scores)
        blank = [""] * len(scores)
        rows, score = dict.fromkeys(scores, 0), list(scores.values())
        return cls(file, rows, score, none, blank, none, none, none, blank, blank, blank)


@dataclass
class ScoreFolder:
    path: Path
    instances: Instances
    runs: dict[RunKey, Run]
    manifest: Manifest | None = None


def read_scores(path: Path, label: str | None = None) -> ScoreFolder:
    return read_folder(path) if path.is_dir() else read_sheet(path, label)


def read_folder(path: Path, run_files: str = "*") -> ScoreFolder:
    if not (path / "instances.csv").is_file():
        raise InputError(f"{path}: not a score folder, since it has no instances.csv")
    manifest = read_manifest(path)
    instances, source = Instances(), path / "instances.csv"
    first_row: dict[str, int] = {}
    for row, fields in read_records(source, INSTANCE_COLUMNS + OPTIONAL_COLUMNS):
        try:
            values.require(fields, ("grading_id", "human_score"))
            _add_instance(instances, fields, fields, first_row, row)
        except ValueError as error:
            raise row_error(source, row, error) from None
    runs: dict[RunKey, Run] = {}
    for file in sorted((path / "runs").glob(f"{run_files}.csv")):
        if not file.name.startswith((".", "~$")):  # left by macOS and by Excel
            _read_run_file(file, instances, runs)
    return ScoreFolder(path, instances, runs, manifest)


def _text(fields: Fields, column: str) -> str:
    return unguard_formula(values.identifier(fields.get(column), column))


def _add_instance(
    instances: Instances, fields: Fields, labels: Iterable[str], first_row: dict[str, int], row: int
) -> int:
    name = _text(fields, "grading_id") or _text(fields, "id")
    if not name:
        raise ValueError("the id is missing; each row needs one, in a column named id")
    values.claim_id(first_row, name, row)
    index = instances.position[name] = len(instances.position)
    most = values.positive(fields.get("max_points"), "max_points") or DEFAULT_MAX_POINTS
    instances.max_points.append(most)
    instances.human.append(values.number(fields.get("human_score"), "human_score", most))
    instances.verdict.append(values.verdict(fields.get("human_verdict"), "human_verdict"))
    for column in labels:
        if column not in _NOT_LABELS and (label := _text(fields, column)):
            instances.labels.setdefault(unguard_formula(column), {})[index] = sys.intern(label)
    return index


def _read_run_file(path: Path, instances: Instances, runs: dict[RunKey, Run]) -> None:
    run_of: dict[tuple[str, str, str], Run] = {}
    for row, fields in read_records(path, RUN_COLUMNS):
        try:
            if not run_of:
                values.require(fields, RUN_COLUMNS)
            spelled = (fields["judge"], fields["reasoning"], fields["run"])
            if spelled not in run_of:
                key = RunKey(*(_text(fields, column) for column in RunKey._fields))
                if not key.judge or not key.run:
                    raise ValueError("the judge or the run is empty")
                run_of[spelled] = runs.setdefault(key, Run(f"runs/{path.name}"))
            _add_call(run_of[spelled], instances, fields, row)
        except ValueError as error:
            raise row_error(path, row, error) from None


def _add_call(run: Run, instances: Instances, fields: Fields, row: int) -> None:
    name = unguard_formula(fields["grading_id"].strip())
    index = instances.position.get(name)
    if index is None:
        raise ValueError(f"the id {values.shown(name)} is not in instances.csv")
    if index in run.row_of:
        where = f"row {run.row_of[index]} of {run.file}"
        raise ValueError(f"{values.shown(name)} is doubled: this judge and run have it on {where}")
    run.row_of[index] = row
    run.score.append(values.number(fields["score"], "score", instances.max_points[index]))
    run.cost.append(values.number(fields["cost_usd"], "cost_usd"))
    for column in ("prompt_tokens", "completion_tokens", "reasoning_tokens"):
        getattr(run, column).append(values.number(fields[column], column))
    for column in ("cost_basis", "provider", "finish_reason", "first_attempt_failure"):
        getattr(run, column).append(sys.intern(unguard_formula(fields[column].strip())))


def read_sheet(path: Path, label: str | None = None) -> ScoreFolder:
    """A flat sheet: `id`, `human_score`, and a column for each judge.

    The column `label`, and any with no number in it, is a label for `--by`. One that mixes numbers
    and text is refused, since a mistyped score would otherwise hide a whole judge.
    """
    instances, rows = Instances(), dict[str, int]()
    scores: dict[str, dict[int, float | None]] = {}
    first_text: dict[str, InputError] = {}
    known = (label, *_SHEET_COLUMNS) if label else _SHEET_COLUMNS
    for row, fields in read_records(path, known):
        try:
            if _text(fields, "id").lower() in _SUMMARY_ROWS:
                raise ValueError("this looks like a summary of the rows above; remove it")
            labels = [column for column in fields if column in known]
            index = _add_instance(instances, fields, labels, rows, row)
        except ValueError as error:
            raise row_error(path, row, error) from None
        for column, cell in fields.items():
            if column in known or column.startswith("Unnamed: "):  # pandas' row numbers
                continue
            try:
                score = values.number(cell, column, instances.max_points[index])
                scores.setdefault(column, {})[index] = score
            except ValueError as error:
                if isinstance(error, values.OutOfRange):
                    raise row_error(
                        path, row, f"{error}; if it is no judge, remove it or name it with --by"
                    ) from None
                first_text.setdefault(column, row_error(path, row, error))
                text = cell.strip() if isinstance(cell, str) else json.dumps(cell)
                instances.labels.setdefault(column, {})[index] = text
    runs = {}
    for column, cells in sorted(scores.items()):
        has_numbers = any(score is not None for score in cells.values())
        if column in first_text and has_numbers:
            raise first_text[column]
        if column not in first_text:
            runs[RunKey(unguard_formula(column), "", "orig")] = Run.of_scores(path.name, cells)
    if not runs:
        raise InputError(f"{path}: no judge; give each judge a column of scores from 0 to 7")
    if "problem" in instances.labels:
        instances.labels.setdefault("problem_id", instances.labels.pop("problem"))
    return ScoreFolder(path, instances, runs)
