"""The task of `critique`: a critic reads a proof unaided, and a rater marks what it found."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from judge_lib.client.chat import Reply
from judge_lib.client.judge import Judge
from judge_lib.data.proofs import Proof
from judge_lib.data.results import RESULTS, Critique, write_json_lines
from judge_lib.grading.ledger import Ledger, Outcome
from judge_lib.grading.prompts import bundled_template
from judge_lib.grading.questions import Ask, Job, Question, Seat, Step, seats_for
from judge_lib.grading.replies import POINTS, RATING
from judge_lib.grading.task import (
    Contents,
    Task,
    on_seven_point_scale,
    ready_to_grade,
    vote_of,
)
from judge_lib.stats.consensus import PASS_MARK
from judge_lib.text import digest

SHORT_KEY = 6  # words; an answer key of no more gives the rater little to match
_USUAL_CRITIQUE = "x" * 2000  # stands in for one not yet written, in estimates


def is_flawed(proof: Proof) -> bool:
    """A human's grade decides; where there is none, having an answer key does."""
    if proof.human_score is not None:
        return proof.human_score < PASS_MARK
    return not proof.human_verdict


def has_short_key(proof: Proof) -> bool:
    return is_flawed(proof) and len(proof.expert_critique.split()) <= SHORT_KEY


class CritiqueTask(Task):
    name = "critique"
    outputs = (RESULTS, "summary.csv", "by_solver.csv")

    def __init__(self, critics: Sequence[Judge], rater: Judge, samples: int) -> None:
        self._template = bundled_template("critic")
        super().__init__(seats_for(critics, self._template, samples))
        self._rater = Seat(rater, bundled_template("rater"), "rating")

    @property
    def callers(self) -> list[Seat]:
        return [*self.seats, self._rater]

    def check(self, proof: Proof) -> Proof:
        proof = on_seven_point_scale(ready_to_grade(proof, self._template))
        if is_flawed(proof) and not proof.expert_critique:
            raise ValueError(
                "a flawed proof needs its expert_critique; mark a correct one with a human_score "
                "of 7, or a human_verdict of pass"
            )
        return (
            replace(proof, human_verdict=not is_flawed(proof))
            if proof.human_score is None
            else proof
        )

    def read(self, reply: Reply, proof: Proof, question: Question) -> float:
        return POINTS.read(reply, question.texts.values())

    def _rating_of(self, critique: Question, proof: Proof, ledger: Ledger) -> Question:
        outcome = ledger.outcome(critique)
        text = _USUAL_CRITIQUE
        if outcome and outcome.score is not None:
            text = vote_of(critique.seat, outcome, ledger).reasons
        return Question(
            self._rater,
            f"{proof.id} {digest(critique.key)[:8]}",  # two samples may well be the same text
            vars(proof) | {"critique": text},
            lambda reply, asked: RATING.read(reply, asked.texts.values()),
        )

    def jobs(self, proof: Proof, ledger: Ledger) -> Iterator[Job]:
        for seat in self.seats if proof.candidate else ():
            critique = self.question(seat, proof)
            questions = (
                [critique, self._rating_of(critique, proof, ledger)]
                if is_flawed(proof)
                else [critique]
            )

            def run(ask: Ask, critique: Question = critique) -> bool:
                if ask(critique) is None:
                    return False
                return (
                    not is_flawed(proof)
                    or ask(self._rating_of(critique, proof, ledger)) is not None
                )

            if steps := [
                Step(question) for question in questions if ledger.score(question) is None
            ]:
                yield Job(steps, run)

    def _rated(
        self, proof: Proof, contents: Contents
    ) -> Iterator[tuple[Seat, Outcome, Outcome | None]]:
        ledger = contents.ledger
        for seat, outcome in self.outcomes(proof, contents.seats, ledger):
            rating = None
            if is_flawed(proof):
                rating = ledger.outcome(self._rating_of(self.question(seat, proof), proof, ledger))
            yield seat, outcome, rating

    def critiques(self, contents: Contents) -> Iterator[Critique]:
        for proof in contents.proofs:
            about = (proof.id, proof.solver, is_flawed(proof), has_short_key(proof))
            for seat, outcome, rating in self._rated(proof, contents):
                yield Critique(
                    seat.judge.title, *about, outcome.score, rating.score if rating else None
                )

    def write(self, contents: Contents) -> None:
        def result(proof: Proof) -> dict[str, object]:
            votes = [
                vars(vote_of(seat, outcome, contents.ledger))
                | {"rating": rating and vars(vote_of(self._rater, rating, contents.ledger))}
                for seat, outcome, rating in self._rated(proof, contents)
            ]
            flags = {"flawed": is_flawed(proof), "short_key": has_short_key(proof)}
            return {"id": proof.id, **flags, "votes": votes}

        write_json_lines(contents.path / RESULTS, map(result, contents.proofs))
