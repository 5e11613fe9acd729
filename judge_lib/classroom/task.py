"""The scoring task of a class, which also writes the gradebook and the feedback."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from judge_lib import cli
from judge_lib.classroom.assignment import Assignment
from judge_lib.classroom.feedback import Feedback, ProblemFeedback, write_feedback
from judge_lib.classroom.gradebook import Gradebook, JudgedScore, StudentScores
from judge_lib.classroom.gradebook_file import GRADEBOOK, GradebookRow, back_up
from judge_lib.classroom.submissions import Submission
from judge_lib.data.proofs import Proof
from judge_lib.data.records import read_records
from judge_lib.errors import InputError
from judge_lib.run.folder import RunFolder, Setup
from judge_lib.run.ledger import Ledger
from judge_lib.scores import HUMAN_COLUMNS, RESULTS
from judge_lib.tasks.score import DECISIONS, Result, ScoreTask
from judge_lib.text import digest, unescape_formula

_DECISION_COLUMNS = ("grading_id", "decision", "file")


class ClassTask(ScoreTask):
    """`proofs` are the assignment's, by student and problem id."""

    def __init__(
        self,
        assignment: Assignment,
        proofs: Mapping[tuple[str, str], Proof],
        setup: Setup,
        ledger: Ledger,
        in_rounds: bool = False,
    ) -> None:
        super().__init__(setup, ledger, in_rounds)
        self._assignment = assignment
        self.proofs = proofs
        self.rows: list[GradebookRow] = []  # as last published
        self.overrides: dict[tuple[str, str], float] = {}  # by student and problem id

    def publish(self, folder: RunFolder, items: Iterable[Proof]) -> None:
        submissions = self._assignment.submissions
        results = {key: self.result_of(proof) for key, proof in self.proofs.items()}
        scores = [self._scores(submission, results) for submission in submissions]
        # The file is read again now, since the teacher may have saved it while the judges worked.
        gradebook = Gradebook(folder.path)
        self.rows, notices = gradebook.update(folder.journal, scores, self.max_score)
        for notice in notices:
            cli.note(notice)
        self.overrides = {
            (row.student, problem): override
            for row in self.rows
            for problem, key in row.override_keys.items()
            if (override := gradebook.override(key)) is not None
        }
        if _decisions_were_edited(folder.path):
            cli.note(
                f"Edits to {DECISIONS} change no grade; to override a score, edit {GRADEBOOK}. "
                f"Your file is kept in {back_up(folder.path / DECISIONS)}"
            )
        super().publish(folder, items)
        if self._has_grade_typed_elsewhere(folder):
            cli.note(
                "Grades typed into instances.csv are human grades for `report`, and change no "
                f"student's score; to override one, edit {GRADEBOOK}."
            )
        pairs = zip(submissions, self.rows, strict=True)
        write_feedback(folder.path, [self._feedback(each, row, results) for each, row in pairs])

    def _has_grade_typed_elsewhere(self, folder: RunFolder) -> bool:
        """Whether instances.csv has a typed grade for a proof that has no override."""
        for cell, proof in self.proofs.items():
            typed = folder.typed.of(proof.id, digest(proof.candidate))
            if cell not in self.overrides and typed.keys() & HUMAN_COLUMNS:
                return True
        return False

    def _scores(
        self, submission: Submission, results: Mapping[tuple[str, str], Result]
    ) -> StudentScores:
        scores = {}
        for problem in self._assignment.problems:
            cell = (submission.student, problem)
            key = self._assignment.override_key(submission, problem, self.proofs.get(cell))
            scores[problem] = JudgedScore(_deciding_score(results.get(cell)), key)
        return StudentScores(submission.student, scores, submission.why_not_graded)

    def _feedback(
        self, submission: Submission, row: GradebookRow, results: Mapping[tuple[str, str], Result]
    ) -> Feedback:
        problems = {}
        text = ""
        for problem in self._assignment.problems:
            cell = (submission.student, problem)
            result = results.get(cell, Result("", "undecided"))
            problems[problem] = self._problem_feedback(result, self.overrides.get(cell))
            text = self.proofs[cell].candidate if cell in self.proofs else ""
        is_named_after_file = self._assignment.problem_file and submission.file
        source = submission.file if is_named_after_file else f"{submission.student}/"
        return Feedback(source, text, problems, row.total, submission.why_not_graded)

    def _problem_feedback(self, result: Result, override: float | None) -> ProblemFeedback:
        """If no judge decided, the student gets the reasons of each one that gave a score."""
        scored = [vote for vote in result.votes if vote.score is not None]
        reasons = result.feedback
        if result.decision == "undecided":
            reasons = "\n\n---\n\n".join(map(self.reasons_of, scored))
        scores = [vote.score for vote in result.votes if vote.score is not None]
        return ProblemFeedback(result.decision, scores, reasons, override, self.max_score)


def _deciding_score(result: Result | None) -> float | None:
    """An empty submission fails without a vote, and scores 0."""
    if result is None or result.decision == "undecided":
        return None
    return result.deciding_vote.score if result.deciding_vote else 0


def _decisions_were_edited(folder: Path) -> bool:
    """Whether decisions.csv says anything that results.jsonl, written with it, does not."""
    if not (folder / DECISIONS).is_file() or not (folder / RESULTS).is_file():
        return False
    try:
        decided = {row["id"]: row["decision"] for _, row in read_records(folder / RESULTS, ())}
        for _, row in read_records(folder / DECISIONS, _DECISION_COLUMNS):
            has_added_cells = any(row[column] for column in row if column not in _DECISION_COLUMNS)
            if has_added_cells or decided[unescape_formula(row["grading_id"])] != row["decision"]:
                return True
    except (InputError, KeyError):
        return True
    return False
