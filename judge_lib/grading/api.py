"""The Python API: the runner and the task of `call`, with no files and no budget."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from judge_lib.client.judge import Judge
from judge_lib.data.layouts import KNOWN_COLUMNS, TEXT_COLUMNS
from judge_lib.data.proofs import Proof, proof_from
from judge_lib.data.records import renamer
from judge_lib.errors import InputError
from judge_lib.grading.ledger import Ledger
from judge_lib.grading.panel import DEFAULT_PANEL, PANELS, Panel
from judge_lib.grading.prompts import judge_template
from judge_lib.grading.runner import MAX_WORKERS, WORKERS, Runner
from judge_lib.grading.score import Result, ScoreTask

_rename = renamer(KNOWN_COLUMNS)


def grade(
    problem: str,
    reference: str | None,
    candidate: str,
    judge: Judge | Panel | str = DEFAULT_PANEL,
    *,
    guidelines: str | None = None,
    prompt: str | os.PathLike[str] | None = None,
) -> Result:
    """Grade one proof, as `grade_batch` does. A `reference` of None grades without one."""
    proof = {
        "problem": problem,
        "reference": reference,
        "candidate": candidate,
        "guidelines": guidelines,
    }
    [result] = grade_batch(
        [proof],
        judge,
        use_reference=reference is not None,
        use_guidelines=guidelines is not None,
        prompt=prompt,
    )
    return result


def grade_batch(
    proofs: Iterable[Mapping[str, Any]],
    judge: Judge | Panel | str = DEFAULT_PANEL,
    *,
    use_reference: bool = True,
    use_guidelines: bool = False,
    prompt: str | os.PathLike[str] | None = None,
    workers: int = WORKERS,
) -> list[Result]:
    """Grade proofs in parallel, and return one result each, in order.

    Each proof has `problem`, `reference` and `candidate`, and optionally an `id`. `judge` may be
    the name of a model or of one of the paper's panels; `prompt` is a template file. A bad proof
    or a failed call gives an undecided result with its reason. Only bad settings, such as a
    missing key, raise `InputError`, and they do so before any call.
    """
    if isinstance(proofs, Mapping | str):
        raise InputError("proofs must be a list of mappings; grade() takes a single proof")
    if not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"workers must be from 1 to {MAX_WORKERS}")
    if not isinstance(judge, Panel):
        judge = (
            Panel.preset(judge) if isinstance(judge, str) and judge in PANELS else Panel([judge])
        )
    template = judge_template(Path(prompt) if prompt else None, use_reference, use_guidelines)
    task, ledger = ScoreTask(judge, template), Ledger()
    runner = Runner(task.seats, ledger, workers)
    checked = [_checked(task, position, given) for position, given in enumerate(proofs)]
    runner.run([job for _, p in checked if isinstance(p, Proof) for job in task.jobs(p, ledger)])

    def result(name: str, proof: Proof | ValueError) -> Result:
        if not isinstance(proof, Proof):
            return Result(name, "undecided", reason=str(proof))
        graded = replace(task.result(proof, ledger), id=name)
        stopped = graded.decision == "undecided" and runner.control.reason
        return replace(graded, reason=stopped) if stopped else graded

    return [result(*each) for each in checked]


def _checked(task: ScoreTask, position: int, given: object) -> tuple[str, Proof | ValueError]:
    """The caller's id, and the proof under its position, since the caller's ids may repeat."""
    if not isinstance(given, Mapping):
        return str(position), ValueError(f"a proof must be a mapping, not {type(given).__name__}")
    fields = {_rename(str(key)): value for key, value in given.items()}
    name = str(fields.get("id", fields.get("grading_id", position)))
    texts = {key: fields[key] for key in fields if key in TEXT_COLUMNS}  # the rest is the caller's
    try:
        return name, task.check(replace(proof_from(texts), id=str(position)))
    except ValueError as error:
        return name, error
