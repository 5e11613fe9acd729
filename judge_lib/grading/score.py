"""The task of `call` and of the Python API: score each proof out of 7, and decide."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from judge_lib.client.chat import Reply
from judge_lib.data.manifest import PanelEntry
from judge_lib.data.proofs import Proof
from judge_lib.data.results import RESULTS, write_json_lines
from judge_lib.files import write_text
from judge_lib.grading.ledger import Ledger
from judge_lib.grading.panel import Panel
from judge_lib.grading.pricing import reach
from judge_lib.grading.prompts import Template
from judge_lib.grading.questions import Ask, Job, Question, Step, seats_for
from judge_lib.grading.replies import POINTS
from judge_lib.grading.task import (
    Contents,
    Task,
    Vote,
    on_seven_point_scale,
    ready_to_grade,
    vote_of,
)
from judge_lib.stats import consensus
from judge_lib.stats.agreement import mean
from judge_lib.text import csv_line

Decision = Literal["pass", "fail", "undecided"]
_DECISIONS: dict[bool | None, Decision] = {True: "pass", False: "fail", None: "undecided"}


@dataclass(frozen=True)
class Result:
    """What became of one proof.

    `mean_score` is None unless every vote was taken: a mean of early-stopped votes is biased.
    `cost` is in dollars, and None if any call's is unknown. `reason` says why a proof is
    undecided, or failed without a call.
    """

    id: str
    decision: Decision
    votes: tuple[Vote, ...] = ()
    mean_score: float | None = None
    cost: float | None = 0.0
    reason: str = ""

    @property
    def passed(self) -> bool:
        """False for an undecided proof too."""
        return self.decision == "pass"


def _passes(score: float | None) -> bool | None:
    return None if score is None else score >= consensus.PASS_MARK


class ScoreTask(Task):
    """Without `has_rule`, every judge grades everything, and only agreement among them decides."""

    name = "call"
    outputs = ("decisions.csv", RESULTS)

    def __init__(self, panel: Panel, template: Template, has_rule: bool = True) -> None:
        self._template, self._needed, self._has_rule = template, panel.needed, has_rule
        self._early = has_rule and not panel.every_vote and panel.size > 1
        certain = consensus.always_asked(panel.size, panel.needed) if self._early else panel.size
        seats = seats_for(panel.judges, template, panel.repeats)
        super().__init__([replace(seat, conditional=n >= certain) for n, seat in enumerate(seats)])
        if has_rule and panel.size > 1:
            order: list[tuple[str, str, str]] = [seat.key for seat in seats]
            self.panel = PanelEntry(panel.title, order, str(panel.rule), panel.needed, self._early)

    def check(self, proof: Proof) -> Proof:
        return on_seven_point_scale(ready_to_grade(proof, self._template))

    def read(self, reply: Reply, proof: Proof, question: Question) -> float:
        return POINTS.read(reply, question.texts.values())

    @cached_property
    def _reach(self) -> list[tuple[float, float]]:
        return reach([seat.judge for seat in self.seats], self._needed)

    def jobs(self, proof: Proof, ledger: Ledger) -> Iterator[Job]:
        if not self._early or not proof.candidate:
            yield from super().jobs(proof, ledger)
            return
        questions = [self.question(seat, proof) for seat in self.seats]
        known = [_passes(ledger.score(question)) for question in questions]

        def run(ask: Ask) -> bool:
            decision = consensus.ask_in_order(
                known, self._needed, lambda n: _passes(ask(questions[n]))
            )
            return decision is not None

        if consensus.decide(known, self._needed) is None:
            left = [
                (q, *r)
                for q, r, vote in zip(questions, self._reach, known, strict=True)
                if vote is None
            ]
            so_far = left[0][1] or 1.0  # the next vote is certain, however few proofs get this far
            yield Job(
                [Step(q, chance / so_far, weight / so_far) for q, chance, weight in left], run
            )

    def result(self, proof: Proof, ledger: Ledger) -> Result:
        if not proof.candidate:
            return Result(
                proof.id, "fail", reason="the proof is empty, or only unfinished thinking"
            )
        votes = tuple(vote_of(*each, ledger) for each in self.outcomes(proof, self.seats, ledger))
        scores = [vote.score for vote in votes if vote.score is not None]
        unasked = len(self.seats) - len(scores)
        decision = self._decide([*map(_passes, scores), *[None] * unasked])
        errors = "; ".join(f"{vote.judge}: {vote.error}" for vote in votes if vote.error)
        open_because = errors or (
            "not graded yet" if unasked else "the judges disagree, and there is no rule"
        )
        costs = [vote.cost for vote in votes if vote.cost is not None]
        return Result(
            proof.id,
            _DECISIONS[decision],
            votes,
            None if unasked else mean(scores),
            math.fsum(costs) if len(costs) == len(votes) else None,
            open_because if decision is None else "",
        )

    def _decide(self, votes: Sequence[bool | None]) -> bool | None:
        if self._has_rule:
            return consensus.decide(votes, self._needed)
        return votes[0] if len(set(votes)) == 1 else None

    def write(self, contents: Contents) -> None:
        decisions = [csv_line(("grading_id", "decision"))]

        def records() -> Iterator[dict[str, object]]:
            for proof in contents.proofs:
                result = self.result(proof, contents.ledger)
                decisions.append(csv_line((proof.id, result.decision)))
                yield vars(result) | {"votes": list(map(vars, result.votes))}

        write_json_lines(contents.path / RESULTS, records())
        write_text(contents.path / "decisions.csv", decisions)
