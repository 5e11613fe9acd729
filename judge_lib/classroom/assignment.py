"""Pairs each student's submission with each problem, as the proofs that the judges grade."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from judge_lib.classroom.submissions import Submission
from judge_lib.data.journal import journaled_proofs
from judge_lib.data.problems import Problem
from judge_lib.data.proofs import Proof, problem_id_of
from judge_lib.errors import InputError
from judge_lib.run.prompts import Template
from judge_lib.tasks.task import prepared_proof
from judge_lib.text import digest

# This is part of each question's key, so rewording it would make stored runs pay again.
_ONE_OF_SEVERAL = (
    "{statement}\n\n"
    "Note to the grader: this is {label} of a problem set, and the work to be graded is a "
    "student's whole submission, which may answer several problems. Grade only its answer to this "
    "problem, and read its other answers only where that answer relies on them. If it has no "
    "answer to this problem, give 0."
)


@dataclass(frozen=True)
class Assignment:
    """A class's problems and submissions."""

    problems: dict[str, Problem]
    submissions: list[Submission]
    problem_file: Path | None  # `--problem`; None for a problem set

    @property
    def has_references(self) -> bool:
        return any(problem.reference for problem in self.problems.values())

    def proofs(self, template: Template) -> dict[tuple[str, str], Proof]:
        """The proofs to grade, by student and problem id."""
        if not self.problem_file:
            self._check_problem_set(template)
        proofs = {}
        for submission in self.submissions:
            for problem in self.problems.values() if not submission.errors else ():
                try:
                    proof = prepared_proof(self._proof(submission, problem), template)
                except ValueError as error:
                    where = self.problem_file or f"problem {problem.id}"
                    raise InputError(f"{where}: {error}") from None
                proofs[submission.student, problem.id] = proof
        return proofs

    def _check_problem_set(self, template: Template) -> None:
        if "problem" not in template.slots:
            raise InputError("with --problems the prompt needs a {problem} slot; add one")
        for problem in self.problems.values():
            if "reference" in template.slots and not problem.reference:
                raise InputError(
                    f"problem {problem.id} has no reference solution; add one (in a folder, as "
                    f"solutions/{problem.id}.md), or grade without any (--no-reference)"
                )

    def _proof(self, submission: Submission, problem: Problem) -> Proof:
        proof = Proof(
            problem=problem.problem,
            problem_id=problem.id,
            reference=problem.reference,
            guidelines=problem.guidelines,
            candidate=submission.text,
        )
        if self.problem_file:
            return replace(proof, id=submission.file_id, file=submission.file)
        has_own_id = problem.id != problem_id_of(problem.problem)
        label = f'problem "{problem.id}"' if has_own_id else "one problem"
        return replace(
            proof,
            id=f"{submission.student}/{problem.id}",
            solver=submission.student,
            problem=_ONE_OF_SEVERAL.format(statement=problem.problem, label=label),
        )

    def override_key(self, submission: Submission, problem_id: str, proof: Proof | None) -> str:
        """What an override belongs to: this version of a student's work, on this problem.

        The id of a `--problem` changes with any typo that is fixed in it, so its file's name is
        used instead.
        """
        problem = self.problem_file.stem if self.problem_file else problem_id
        return digest(proof.id if proof else submission.student, problem, submission.content_hash)


def with_stored_ids(
    proofs: dict[tuple[str, str], Proof], folder: Path
) -> dict[tuple[str, str], Proof]:
    """Give each proof the id under which the run folder has already graded its text.

    An id has as many of its path's folders as it takes to be unique, so it changes when a file of
    the same name comes or goes. Answers are stored by id, and must not be paid for again.
    """
    ids_by_text = _stored_ids_by_text(folder)
    taken = {proof.id for proof in proofs.values()}
    renamed = dict(proofs)
    for key, proof in proofs.items():
        stored = ids_by_text.get(proof.candidate, [])
        free = [name for name in stored if name not in taken and _end_alike(name, proof.id)]
        if free and proof.id not in stored:
            taken.add(free[0])
            renamed[key] = replace(proof, id=free[0])
    return renamed


def _stored_ids_by_text(folder: Path) -> dict[str, list[str]]:
    ids = defaultdict(list)
    for proof in journaled_proofs(folder):
        ids[str(proof.get("candidate", ""))].append(proof["id"])
    return ids


def _end_alike(one: str, other: str) -> bool:
    """Whether one id is the other with more of its folders."""
    return one.endswith(f"/{other}") or other.endswith(f"/{one}")
