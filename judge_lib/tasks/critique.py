"""The task of `critique`: a critic reads a proof unaided, and a rater rates what it found.

The critic gets prompts/critic.md and gives `<points>`. The rater gets prompts/rater.md, with the
answer key, and gives a `<rating>`.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from judge_lib.client.model import Model
from judge_lib.client.reply import Reply
from judge_lib.data.proofs import Proof
from judge_lib.parse import POINTS, RATING
from judge_lib.run.folder import Setup
from judge_lib.run.ledger import Answer
from judge_lib.run.prompts import bundled_template
from judge_lib.run.question import PanelMember, Question, panel_members
from judge_lib.scores import RESULTS
from judge_lib.tasks.task import (
    Answers,
    GradingTask,
    human_passes,
    prepared_proof,
    score_or_failure,
    write_json_lines,
)
from judge_lib.text import digest

SHORT_KEY = 6  # words; an answer key of no more gives the rater little to match
_USUAL_CRITIQUE = "x" * 2000  # stands in for one not yet written, in estimates


def critique_setup(critics: Sequence[Model], rater: Model, samples: int) -> Setup:
    members = panel_members(critics, bundled_template("critic"), samples)
    return Setup("critique", members, [PanelMember(rater, bundled_template("rater"), "rating")])


def is_flawed(proof: Proof) -> bool:
    """A human's grade decides; where there is none, having an answer key does."""
    return not human_passes(proof)


def has_short_answer_key(proof: Proof) -> bool:
    return is_flawed(proof) and len(proof.expert_critique.split()) <= SHORT_KEY


def ready_to_critique(proof: Proof) -> Proof:
    """The proof with its human verdict. Raises ValueError if it is flawed and has no key."""
    proof = prepared_proof(proof, bundled_template("critic"))
    if is_flawed(proof) and not proof.expert_critique:
        raise ValueError(
            "a flawed proof needs its expert_critique; mark a correct one with a human_score "
            "of 7, or a human_verdict of pass"
        )
    if proof.human_score is None:
        return replace(proof, human_verdict=not is_flawed(proof))
    return proof


class CritiqueTask(GradingTask):
    outputs = (RESULTS, "summary.csv", "by_solver.csv")
    # Each critique that was written: its critic, proof, score and rating.
    written: list[tuple[str, Proof, float | None, float | None]]

    def read(self, reply: Reply, item: Proof) -> float:
        return POINTS.read(reply, (item.problem, item.candidate))

    def _rating(self, critique: Question, proof: Proof, answer: Answer | None) -> Question:
        text = self.vote(critique.member, answer).reasons if answer else _USUAL_CRITIQUE
        shown = (proof.problem, proof.candidate, proof.expert_critique, text)
        return Question(
            self.setup.raters[0],
            f"{proof.id} {digest(critique.key)[:8]}",  # two samples may well be the same text
            vars(proof) | {"critique": text},
            partial(score_or_failure, RATING.read, shown),
        )

    def questions(self, item: Proof) -> list[Question]:
        """The critiques, and a rating for each one of a flawed proof that has been written."""
        critiques = super().questions(item)
        answers = ((critique, self.ledger.answer(critique)) for critique in critiques)
        return critiques + [
            self._rating(critique, item, answer)
            for critique, answer in answers
            if answer and answer.usable and is_flawed(item)
        ]

    def forecast(self, item: Proof) -> list[tuple[Question, float]]:
        needed = self.needed_questions(item)
        to_rate = (q for q in needed if is_flawed(item) and q.member not in self.setup.raters)
        ratings = [self._rating(critique, item, None) for critique in to_rate]
        return [(question, 1.0) for question in needed + ratings]

    def write(self, folder: Path, answered: Iterable[tuple[Proof, Answers]]) -> None:
        self.written = []
        records = (
            {
                "id": proof.id,
                "flawed": is_flawed(proof),
                "short_key": has_short_answer_key(proof),
                "votes": list(self._votes(proof, answers)),
            }
            for proof, answers in answered
        )
        write_json_lines(folder / RESULTS, records)

    def _votes(self, proof: Proof, answers: Answers) -> Iterator[dict[str, object]]:
        for member, answer in answers.items():
            rating = None
            if answer.usable and is_flawed(proof):
                rating = self.ledger.answer(
                    self._rating(self.question(member, proof), proof, answer)
                )
            rating_score = rating.score if rating else None
            self.written.append((member.model.title, proof, answer.score, rating_score))
            rater_vote = rating and vars(self.vote(self.setup.raters[0], rating))
            yield vars(self.vote(member, answer)) | {"rating": rater_vote}
