"""What a task gives the runner. To add an evaluation, copy `solve.py`, the shortest."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from judge_lib.client.chat import Reply
from judge_lib.data.manifest import PanelEntry
from judge_lib.data.proofs import Proof
from judge_lib.data.scores import DEFAULT_MAX_POINTS, out_of_seven
from judge_lib.grading.ledger import Ledger, Outcome
from judge_lib.grading.prompts import Template
from judge_lib.grading.questions import Job, Question, Seat, single
from judge_lib.grading.thinking import strip_thinking
from judge_lib.text import digest


@dataclass(frozen=True)
class Contents:
    """What a run folder's files cover: this command's work, and earlier ones' on the same input."""

    path: Path
    proofs: Sequence[Proof]
    seats: Sequence[Seat]
    ledger: Ledger


@dataclass(frozen=True)
class Vote:
    """One judge's answer. Without a score, `error` says why. An unknown `cost` is None."""

    judge: str
    reasoning: str
    run: str
    score: float | None
    reasons: str
    error: str
    cost: float | None


class Task(ABC):
    name: str
    outputs: tuple[str, ...]  # its own files in the run folder
    grades_proofs = True  # so that the folder is a score folder too
    panel: PanelEntry | None = None

    def __init__(self, seats: Sequence[Seat]) -> None:
        self.seats = list(seats)
        self._hash_of = cache(digest)  # a text goes into many questions

    @property
    def callers(self) -> list[Seat]:
        """Every seat that makes calls, with those whose answers are no scores of proofs."""
        return self.seats

    @abstractmethod
    def read(self, reply: Reply, proof: Proof, question: Question) -> float:
        """The reply's score. Raises `Unscored`."""

    @abstractmethod
    def write(self, contents: Contents) -> None:
        """Write `outputs`."""

    def question(self, seat: Seat, proof: Proof) -> Question:
        def read(reply: Reply, asked: Question) -> float:
            return self.read(reply, proof, asked)

        return Question(seat, proof.id, vars(proof), read, self._hash_of)

    def jobs(self, proof: Proof, ledger: Ledger) -> Iterator[Job]:
        """The work that is left on one proof."""
        if proof.candidate or not self.grades_proofs:
            questions = (self.question(seat, proof) for seat in self.seats)
            yield from (
                single(question) for question in questions if ledger.score(question) is None
            )

    def outcomes(
        self, proof: Proof, seats: Sequence[Seat], ledger: Ledger
    ) -> Iterator[tuple[Seat, Outcome]]:
        """What each seat that was asked about the proof has answered."""
        for seat in seats:
            if outcome := ledger.outcome(self.question(seat, proof)):
                yield seat, outcome


def vote_of(seat: Seat, outcome: Outcome, ledger: Ledger) -> Vote:
    reasons = strip_thinking(ledger.reply(outcome))
    cost = None if outcome.unknown_costs else outcome.cost or 0.0
    return Vote(*seat.key, outcome.score, reasons, outcome.error, cost)


def ready_to_grade(proof: Proof, template: Template) -> Proof:
    """The proof without its thinking. Raises ValueError if it lacks what the template needs."""
    cures = {
        "reference": "; add one, or grade without it (--no-reference)",
        "guidelines": "; add them, or leave --with-guidelines out",
    }
    for slot in template.slots:
        if slot != "candidate" and not getattr(proof, slot):
            raise ValueError(f"the proof has no {slot}{cures.get(slot, '')}")
    if (proof.human_score or 0) > proof.max_points:
        raise ValueError(
            f"the human score {proof.human_score:g} is outside 0 to {proof.max_points:g}"
        )
    candidate = strip_thinking(proof.candidate)
    return proof if candidate == proof.candidate else replace(proof, candidate=candidate)


def on_seven_point_scale(proof: Proof) -> Proof:
    """For judges that score out of 7, whatever the human's scale."""
    if proof.max_points == DEFAULT_MAX_POINTS:
        return proof
    score = proof.human_score and out_of_seven(proof.human_score, proof.max_points)
    return replace(proof, human_score=score, max_points=DEFAULT_MAX_POINTS)
