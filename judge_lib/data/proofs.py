"""Proofs to grade, from a file or from a mapping."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from judge_lib.data import values
from judge_lib.data.layouts import KNOWN_COLUMNS, layout_of
from judge_lib.data.records import Fields, read_records
from judge_lib.data.scores import DEFAULT_MAX_POINTS
from judge_lib.errors import InputError, row_error
from judge_lib.text import digest

STARTER = Path(__file__).with_name("starter.jsonl")
_MAX_LABEL = 200


class Category(NamedTuple):
    """One step of a marking scheme."""

    title: str
    points: float
    desc: str


@dataclass(frozen=True)
class Proof:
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

    def as_record(self) -> dict[str, Any]:
        """The fields that are set, as they are after a trip through JSON."""
        record = {**vars(self), "scheme": list(map(list, self.scheme))}
        return {name: value for name, value in record.items() if value not in ("", None, [], {})}


Check = Callable[[Proof], Proof]


def problem_id_of(problem: str) -> str:
    return "P-" + digest(*unicodedata.normalize("NFC", problem).split())[:8]


def read_proofs(path: Path, check: Check) -> list[Proof]:
    """Every proof of a file. `check` completes a proof, or refuses it with a ValueError."""
    first_row: dict[str, int] = {}
    copies: Counter[str] = Counter()

    def proofs() -> Iterator[Proof]:
        for row, fields in read_records(path, KNOWN_COLUMNS):
            try:
                proof = proof_from(fields)
                if not proof.id:
                    name = f"{proof.problem_id}/{digest(proof.solver, proof.candidate)[:8]}"
                    copies[name] += 1
                    proof = replace(
                        proof, id=name if copies[name] == 1 else f"{name}-{copies[name]}"
                    )
                values.claim_id(first_row, proof.id, row)
                yield check(proof)
            except ValueError as error:
                raise row_error(path, row, error) from None

    read = list(proofs())
    if not read:
        raise InputError(f"{path}: there is a header but no proof")
    return read


def proof_from(fields: Fields) -> Proof:
    layout = layout_of(tuple(fields))
    if "candidate" not in layout:
        raise ValueError("there is no column for the proof to grade; name it candidate")
    cells = {name: fields[column] for name, column in layout.items()}

    def text(name: str, read: Callable[[object, str], str] = values.prose) -> str:
        return "" if values.is_missing(cells.get(name)) else read(cells[name], name)

    problem, solver = text("problem"), text("solver", values.identifier)
    problem_id = text("problem_id", values.identifier) or (problem and problem_id_of(problem))
    name, attempt = values.identifier(cells.get("id"), "id"), text("attempt", values.identifier)
    graders = ("human_score",) if "human_score" in cells else ("grader_1", "grader_2")
    points = [values.number(cells.get(g), layout.get(g, g)) for g in graders]
    given = [score for score in points if score is not None]
    return Proof(
        id=name or (f"{problem_id}/{solver}/{attempt}" if attempt else ""),
        problem=problem,
        reference=text("reference"),
        candidate=values.prose(cells["candidate"], "candidate"),
        problem_id=problem_id,
        human_score=sum(given) / len(given) if given else None,
        human_verdict=_verdict(cells),
        max_points=values.positive(cells.get("max_points"), "max_points") or DEFAULT_MAX_POINTS,
        guidelines=text("guidelines", _guidelines),
        solver=solver,
        expert_critique=text("expert_critique"),
        labels=_labels({k: cell for k, cell in fields.items() if k not in layout.values()}),
    )


def _verdict(cells: Fields) -> bool | None:
    """One verdict, or the Open Proof Corpus's list of them: none where its graders disagree."""
    if "verdicts" not in cells:
        return values.verdict(cells.get("human_verdict"), "human_verdict")
    given = cells["verdicts"]
    each = given if isinstance(given, list) else re.split("[,;]", str(given).strip("[] "))
    verdicts = {values.verdict(one, "score") for one in each} - {None}
    return verdicts.pop() if len(verdicts) == 1 else None


def _guidelines(cell: object, column: str) -> str:
    parts = cell if isinstance(cell, list) else [cell]
    lines = (
        part if isinstance(part, str) else json.dumps(part, ensure_ascii=False) for part in parts
    )
    return values.prose("\n".join(lines), column)


def _labels(cells: Fields) -> dict[str, str]:
    short = {
        values.identifier(column, "a column's name"): values.identifier(cell, column)
        for column, cell in cells.items()
        if isinstance(cell, str | int | float) and len(str(cell)) <= _MAX_LABEL
    }
    return {column: label for column, label in short.items() if column and label}
