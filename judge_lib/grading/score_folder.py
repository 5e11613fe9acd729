"""Writing a run as a score folder, in the layout of the paper's."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from judge_lib.data.manifest import JudgeEntry, Manifest, write_manifest
from judge_lib.data.proofs import Proof
from judge_lib.data.records import fold
from judge_lib.data.samples import benchmark_samples
from judge_lib.data.scores import (
    DEFAULT_MAX_POINTS,
    INSTANCE_COLUMNS,
    OPTIONAL_COLUMNS,
    RUN_COLUMNS,
    RunKey,
)
from judge_lib.files import write_text
from judge_lib.grading.questions import Seat
from judge_lib.grading.task import Contents, Task
from judge_lib.text import csv_line, digest, file_name


def write_score_folder(task: Task, contents: Contents, dropped: Iterable[RunKey]) -> None:
    """`dropped` are earlier seats that never gave a score, such as a mistyped model."""

    def run_file(key: RunKey) -> Path:
        return contents.path / "runs" / f"{'_'.join(map(file_name, key))}.csv"

    write_text(contents.path / "instances.csv", _instances(contents))
    for seat in contents.seats:
        write_text(run_file(seat.key), _calls(task, seat, contents))
    for key in dropped:
        run_file(key).unlink(missing_ok=True)


def write_run_json(task: Task, contents: Contents, label: str) -> None:
    judges: dict[tuple[str, str], JudgeEntry] = {}
    for seat in contents.seats:
        entry = JudgeEntry(seat.judge.name, seat.judge.effort, seat.fingerprint, seat.settings, [])
        entry = judges.setdefault(seat.key[:2], entry)
        entry.conditional_runs.extend([seat.run] if seat.conditional else [])
    write_manifest(contents.path, Manifest(task.name, label, list(judges.values()), task.panel))


def _instance(proof: Proof) -> dict[str, object]:
    verdict = proof.human_verdict
    return {
        "sample": benchmark_samples().get(proof.id),
        **proof.labels,
        "grading_id": proof.id,
        "problem_id": proof.problem_id,
        "human_score": proof.human_score,
        "human_verdict": None if verdict is None else "pass" if verdict else "fail",
        "max_points": proof.max_points,
        "solver": proof.solver or None,
        "empty_proof": None if proof.candidate else "yes",
        "proof_hash": digest(proof.candidate),
    }


def _instances(contents: Contents) -> Iterator[str]:
    proofs = contents.proofs
    used = {
        "human_verdict": any(proof.human_verdict is not None for proof in proofs),
        "max_points": any(proof.max_points != DEFAULT_MAX_POINTS for proof in proofs),
        "solver": any(proof.solver for proof in proofs),
        "empty_proof": not all(proof.candidate for proof in proofs),
    }
    ours = [*INSTANCE_COLUMNS, *(column for column in OPTIONAL_COLUMNS if used.get(column, True))]
    taken = set(map(fold, (*INSTANCE_COLUMNS, *OPTIONAL_COLUMNS)))
    theirs = dict.fromkeys(column for proof in proofs for column in proof.labels)
    columns = ours + sorted(column for column in theirs if fold(column) not in taken)
    yield csv_line(columns)
    yield from (csv_line(map(_instance(proof).get, columns)) for proof in proofs)


def _calls(task: Task, seat: Seat, contents: Contents) -> Iterator[str]:
    yield csv_line(RUN_COLUMNS)
    for proof in contents.proofs:
        for _, outcome in task.outcomes(proof, [seat], contents.ledger):
            cost = None if outcome.cost is None else round(outcome.cost, 12)
            basis = "partial" if cost is not None and outcome.unknown_costs else outcome.cost_basis
            tokens = (outcome.prompt_tokens, outcome.completion_tokens, outcome.reasoning_tokens)
            about = (outcome.provider, outcome.finish_reason, outcome.first_failure)
            yield csv_line((proof.id, *seat.key, outcome.score, *tokens, cost, basis, *about))
