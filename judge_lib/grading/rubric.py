"""The task of `rubric`: points for each category of a marking scheme, summed here."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from judge_lib.client.chat import Reply
from judge_lib.client.judge import Judge
from judge_lib.data.proofs import Proof, problem_id_of
from judge_lib.data.results import RESULTS, write_json_lines
from judge_lib.data.scores import DEFAULT_MAX_POINTS
from judge_lib.data.values import shown
from judge_lib.files import write_text
from judge_lib.grading.prompts import bundled_template
from judge_lib.grading.questions import Question, Seat, seats_for
from judge_lib.grading.rubric_replies import read_rubric
from judge_lib.grading.task import Contents, Task, Vote, ready_to_grade, vote_of
from judge_lib.text import csv_line

UNNAMED = "(unnamed)"
_CATEGORY_COLUMNS = (
    "grading_id",
    "solver",
    "problem_id",
    "judge",
    "title",
    "points",
    "max_points",
    "desc",
)


class RubricTask(Task):
    name = "rubric"
    outputs = ("categories.csv", RESULTS, "totals.csv")

    def __init__(self, judges: Sequence[Judge], problems: Mapping[str, Proof]) -> None:
        self._template = bundled_template("rubric")
        super().__init__(seats_for(judges, self._template, 1))
        self._problems = {problem_id_of(p.problem): p for p in problems.values()} | dict(problems)
        self._offered = ", ".join(list(problems)[:12])

    def check(self, proof: Proof) -> Proof:
        """The proof with its problem's statement, reference and scheme."""
        problem = self._problems.get(proof.problem_id) or self._problems.get(
            problem_id_of(proof.problem)
        )
        if problem is None:
            cause = f"the problem_id {shown(proof.problem_id)} is none of {self._offered}"
            raise ValueError(f"{cause}; give its problems with --problems")
        if _different_problems(proof.problem, problem.problem):
            cause = f"its problem does not read like problem {problem.id} of the marking scheme"
            raise ValueError(f"{cause}; give its problems with --problems")
        if (
            proof.human_score and proof.max_points != DEFAULT_MAX_POINTS
        ):  # the row has its own scale
            scaled = proof.human_score * problem.max_points / proof.max_points
            proof = replace(proof, human_score=round(scaled, 9))
        shared = ("problem_id", "problem", "reference", "guidelines", "scheme", "max_points")
        whole = replace(proof, **{name: getattr(problem, name) for name in shared})
        return ready_to_grade(whole, self._template)

    def read(self, reply: Reply, proof: Proof, question: Question) -> float:
        grading = read_rubric(reply, proof.scheme, proof.candidate)
        return min(round(math.fsum(category.points for category in grading), 9), proof.max_points)

    def points(self, contents: Contents) -> Iterator[tuple[str, str, str, float | None]]:
        """Judge, solver, problem and points of each proof. An empty proof has earned 0."""
        for proof in contents.proofs:
            for seat in contents.seats:
                score = (
                    contents.ledger.score(self.question(seat, proof)) if proof.candidate else 0.0
                )
                yield seat.judge.title, proof.solver or UNNAMED, proof.problem_id, score

    def write(self, contents: Contents) -> None:
        write_json_lines(
            contents.path / RESULTS, (self._result(p, contents) for p in contents.proofs)
        )
        write_text(contents.path / "categories.csv", self._category_rows(contents))

    def _votes(
        self, proof: Proof, contents: Contents
    ) -> Iterator[tuple[Seat, Vote, list[dict[str, object]]]]:
        for seat, outcome in self.outcomes(proof, contents.seats, contents.ledger):
            vote, details = vote_of(seat, outcome, contents.ledger), []
            if vote.score is not None:
                grading = read_rubric(
                    Reply(contents.ledger.reply(outcome), finish_reason="stop"),
                    proof.scheme,
                    proof.candidate,
                )
                details = [
                    {
                        "title": given.title,
                        "points": given.points,
                        "max_points": most.points,
                        "desc": given.desc,
                    }
                    for given, most in zip(grading, proof.scheme, strict=True)
                ]
            yield seat, vote, details

    def _result(self, proof: Proof, contents: Contents) -> dict[str, object]:
        votes = [
            vars(vote) | {"details": details} for _, vote, details in self._votes(proof, contents)
        ]
        return {
            "id": proof.id,
            "solver": proof.solver,
            "problem_id": proof.problem_id,
            "votes": votes,
        }

    def _category_rows(self, contents: Contents) -> Iterator[str]:
        yield csv_line(_CATEGORY_COLUMNS)
        for proof in contents.proofs:
            for seat, _, details in self._votes(proof, contents):
                about = (proof.id, proof.solver, proof.problem_id, seat.judge.title)
                yield from (csv_line((*about, *category.values())) for category in details)


def _different_problems(given: str, expected: str) -> bool:
    """Every contest has a problem 1. Copies of one statement share most of their longer words."""
    if given == expected:
        return False
    ours, theirs = (
        set(re.findall(r"(?<![\\\w])[a-z]{4,}", text.lower())) for text in (given, expected)
    )
    return len(ours) >= 6 and len(ours & theirs) < 0.6 * min(len(ours), len(theirs))
