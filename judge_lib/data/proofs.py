"""Proofs to grade: from a file of rows, or from a mapping."""

import json
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from judge_lib.data import values
from judge_lib.data.columns import Columns, MissingColumn, missing_column_advice, read_with_columns
from judge_lib.data.completions import CHAT_COLUMNS, REFERENCE_COLUMNS, from_chat_row
from judge_lib.data.records import Fields, renamer
from judge_lib.errors import InputError, row_error
from judge_lib.scores import DEFAULT_MAX_POINTS, HUMAN_COLUMNS
from judge_lib.text import digest

STARTER = Path(__file__).with_name("starter.jsonl")
_MAX_LABEL = 200
# What each field is called, here and in public benchmarks. Our name is first, and wins.
COLUMN_NAMES = {
    "id": ("id", "grading_id"),
    "problem": ("problem", "problem_statement", "question", "statement"),
    "reference": ("reference", "reference_solution", "ground_truth_solution", "ground_truth"),
    "candidate": ("candidate", "response", "model_solution", "candidate_solution", "proof"),
    "problem_id": ("problem_id", "problem_idx"),
    "human_score": ("human_score", "points", "expert_rating"),
    "human_verdict": ("human_verdict",),
    "max_points": ("max_points", "max_points_judge_1"),
    "guidelines": ("guidelines", "grading_guidelines", "marking_scheme"),
    "solver": ("solver", "generator", "model_name", "model_id"),
    "expert_critique": ("expert_critique",),
    "attempt": ("response_number", "idx_answer"),
    "annotator_1": ("points_judge_1",),
    "annotator_2": ("points_judge_2",),
}
_COLUMNS = (
    *(names[0] for names in COLUMN_NAMES.values()),
    *(name for names in COLUMN_NAMES.values() for name in names[1:]),
    *("solution", "answer", "score", "problem_source", "sample"),
    *CHAT_COLUMNS,
)
_FROM_MAPPINGS = {"solution", "answer", "solver"}.union(
    *(
        COLUMN_NAMES[name]
        for name in ("problem", "reference", "candidate", "guidelines", "problem_id")
    )
)
_rename = renamer(_COLUMNS)
_FINAL_ANSWER = re.compile(r"(?=.*\d)(?:\\[a-z]+(?![a-z])|[a-z](?![a-z])|[\d\s.,+*/^(){}$=-])+")


class Category(NamedTuple):
    """One step of a marking scheme."""

    title: str
    points: float
    desc: str


@dataclass(frozen=True)
class Proof:
    """One attempt at a problem, with what is known about it."""

    id: str = ""
    problem: str = ""
    reference: str = ""
    candidate: str = ""
    problem_id: str = ""
    human_score: float | None = None
    human_verdict: bool | None = None  # where people said pass or fail, and gave no points
    max_points: float = DEFAULT_MAX_POINTS
    guidelines: str = ""
    solver: str = ""
    expert_critique: str = ""
    scheme: tuple[Category, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)  # the file's other short columns
    file: str = ""  # its path in a class's folder, if it is a file of its own

    def as_record(self) -> dict[str, Any]:
        """The fields that are set, as they are after a trip through JSON."""
        record = {**vars(self), "scheme": list(map(list, self.scheme))}
        return {name: value for name, value in record.items() if value not in ("", None, [], {})}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Proof":
        """The proof whose `as_record` this is."""
        scheme = tuple(Category(*category) for category in record.get("scheme", ()))
        return cls(**{**record, "scheme": scheme})


ProofValidator = Callable[[Proof], Proof]


@lru_cache(maxsize=256)  # Many proofs share a problem.
def problem_id_of(problem: str) -> str:
    """An id that a statement keeps however it is spaced."""
    return "P-" + digest(*unicodedata.normalize("NFC", problem).split())[:8]


def read_proofs(path: Path, check: ProofValidator, columns: Columns | None = None) -> list[Proof]:
    """Every proof of a file of rows. `check` completes a proof, or rejects it with a ValueError."""
    if path.suffix.lower() in (".tex", ".md") or path.is_dir():
        raise InputError(
            f"{path}: --input takes one file of rows. To grade proofs in files of their own, "
            f"run call --problem FILE --reference FILE {path}"
        )
    proofs = []
    first_row: dict[str, int] = {}
    copies: Counter[str] = Counter()
    for row, given in read_with_columns(path, _COLUMNS, columns):
        try:
            fields = _chat_as_proof(given) if _is_chat_row(tuple(given)) else given
            proof = _proof_from(fields)
            if not proof.id:
                name = f"{proof.problem_id}/{digest(proof.solver, proof.candidate)[:8]}"
                copies[name] += 1
                proof = replace(proof, id=name if copies[name] == 1 else f"{name}-{copies[name]}")
            values.claim_id(first_row, proof.id, row)
            proofs.append(check(proof))
        except MissingColumn as error:
            advice = missing_column_advice(given, error.names)
            raise row_error(path, row, f"{error}; {advice}") from None
        except ValueError as error:
            raise row_error(path, row, error) from None
    if not proofs:
        raise InputError(f"{path}: there is a header but no proof")
    scores = [proof.human_score for proof in proofs if proof.human_score is not None]
    has_scale = {"max_points", "annotator_1"} & _layout_of(tuple(fields)).keys()
    if not has_scale and len(scores) >= 6 and max(scores) <= 1 and set(scores) - {0, 1}:
        raise InputError(
            f"{path}: the human scores all lie between 0 and 1; "
            "add a column max_points that says whether they are out of 1 or of 7"
        )
    return proofs


def proof_from_mapping(mapping: object) -> Proof:
    """A proof from Python: its texts and ids, and its solver. Raises ValueError."""
    if not isinstance(mapping, Mapping):
        raise ValueError(f"a proof must be a mapping, not {type(mapping).__name__}")
    fields = {_rename(str(key)): value for key, value in mapping.items()}
    for key in (
        "solver",
        *COLUMN_NAMES["problem_id"],
    ):  # A loop may keep its own objects under these.
        if not isinstance(fields.get(key, ""), str | int | float):
            fields[key] = None
    proof = _proof_from({key: fields[key] for key in fields if key in _FROM_MAPPINGS})
    return replace(proof, id=str(fields.get("id", fields.get("grading_id", ""))), labels={})


@lru_cache(maxsize=64)
def _is_chat_row(columns: tuple[str, ...]) -> bool:
    """Whether the proof is in `messages` or `completion`. A column of its own comes first."""
    present = set(columns)
    has_own_column = present & set(COLUMN_NAMES["candidate"]) or _is_matharena(present)
    is_open_proof_corpus = {"solution", "ground_truth_solution"} <= present
    return bool(present & {"messages", "completion"}) and not (
        has_own_column or is_open_proof_corpus
    )


def _is_matharena(columns: Collection[str]) -> bool:
    has_its_indices = {"problem_idx", "idx_answer"}.intersection(columns)
    return "answer" in columns and bool(has_its_indices)


def _chat_as_proof(fields: Fields) -> Fields:
    """A chat row with a proof's columns. Its `question`, for example, counts as its `problem`."""
    fields = dict(fields)
    for ours in ("problem", "reference"):
        for name in COLUMN_NAMES[ours]:
            if name in fields and name not in REFERENCE_COLUMNS and ours not in fields:
                fields[ours] = fields.pop(name)
    return from_chat_row(fields)


@lru_cache(maxsize=64)
def _layout_of(columns: tuple[str, ...]) -> dict[str, str]:
    """The column for each field that the row has. Raises ValueError where it could be either."""
    layout = {}
    for ours, names in COLUMN_NAMES.items():
        present = [name for name in names if name in columns]
        if len(present) > 1 and present[0] != ours:
            raise ValueError(
                f"both {' and '.join(present)} could be the {ours}; "
                f"choose one, as with --column {ours}={present[0]}"
            )
        if present:
            layout[ours] = present[0]
    if _is_matharena(columns):
        layout.setdefault("candidate", "answer")
    if "solution" in columns:
        # It is the reference in IMO-GradingBench, and the candidate in the Open Proof Corpus.
        vacant = [name for name in ("reference", "candidate") if name not in layout]
        if len(vacant) == 2:
            raise ValueError(
                "the column 'solution' could be the reference or the proof to grade; "
                "give --column reference=solution or --column candidate=solution"
            )
        layout |= dict.fromkeys(vacant, "solution")
    if "score" in columns and layout.keys().isdisjoint(HUMAN_COLUMNS):
        if layout.get("candidate") != "solution" or "ground_truth_solution" not in columns:
            raise ValueError(
                "the column 'score' could hold points or verdicts; give --column human_score=score "
                "(points out of 7), --column human_verdict=score (1 or 0), or --column "
                "other=score if no person gave it"
            )
        layout["verdicts"] = "score"
    return layout


def _proof_from(fields: Fields) -> Proof:
    layout = _layout_of(tuple(fields))
    if "candidate" not in layout:
        missing = [name for name in ("problem", "reference", "candidate") if name not in layout]
        raise MissingColumn("there is no candidate, the proof to grade", *missing)
    if isinstance(candidate := fields[layout["candidate"]], list | dict):
        raise MissingColumn(f"candidate is {values.shown(candidate)}; it must be text", "candidate")
    if layout["candidate"] == "answer" and not {"attempt", "solver"} & layout.keys():
        answer = values.prose(fields["answer"], "answer")
        if len(answer) < _MAX_LABEL and _FINAL_ANSWER.fullmatch(answer):
            raise ValueError(
                f"the file holds no proofs: {values.shown(answer)} is a final answer; have proofs "
                "written by solve --problems, or give their column with --column candidate=PATH"
            )
    cells = {name: fields[column] for name, column in layout.items()}

    def text(name: str) -> str:
        return values.prose(cells.get(name), name)

    def word(name: str) -> str:
        return "" if values.is_missing(cells.get(name)) else values.identifier(cells[name], name)

    problem, solver, attempt = text("problem"), word("solver"), word("attempt")
    problem_id = word("problem_id") or (problem and problem_id_of(problem))
    name = values.identifier(cells.get("id"), "id")
    if attempt and not name:
        name = f"{problem_id}/{solver}/{attempt}"
    annotators = ("human_score",) if "human_score" in cells else ("annotator_1", "annotator_2")
    points = [values.number(cells.get(g), layout.get(g, g)) for g in annotators]
    given = [score for score in points if score is not None]
    human_score = math.fsum(given) / len(given) if given else None
    other_cells = {column: cell for column, cell in fields.items() if column not in layout.values()}
    return Proof(
        id=name,
        problem=problem,
        reference=text("reference"),
        candidate=text("candidate"),
        problem_id=problem_id,
        human_score=human_score,
        human_verdict=_verdict(cells),
        max_points=values.positive(cells.get("max_points"), "max_points") or DEFAULT_MAX_POINTS,
        guidelines=guidelines_from(cells.get("guidelines")),
        solver=solver,
        expert_critique=text("expert_critique"),
        labels=_labels(other_cells),
    )


def _verdict(cells: Fields) -> bool | None:
    """One verdict, or the Open Proof Corpus's list of them: none where its annotators disagree."""
    if "verdicts" not in cells:
        return values.verdict(cells.get("human_verdict"), "human_verdict")
    given = cells["verdicts"]
    each = given if isinstance(given, list) else re.split("[,;]", str(given).strip("[] "))
    verdicts = {values.verdict(one, "score") for one in each} - {None}
    return verdicts.pop() if len(verdicts) == 1 else None


def guidelines_from(cell: object) -> str:
    """A marking scheme as text, whether it was written as text or as JSON."""
    if not isinstance(cell, list | dict):
        return values.prose(cell, "guidelines")
    parts = cell if isinstance(cell, list) else [cell]
    lines = (
        part if isinstance(part, str) else json.dumps(part, ensure_ascii=False) for part in parts
    )
    return values.prose("\n".join(lines), "guidelines")


def _labels(cells: Fields) -> dict[str, str]:
    short = {
        values.identifier(column, "a column's name"): values.identifier(cell, column)
        for column, cell in cells.items()
        if isinstance(cell, str | int | float) and len(str(cell)) <= _MAX_LABEL
    }
    return {column: label for column, label in short.items() if column and label}
