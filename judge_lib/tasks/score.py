"""The task of `call` and of the Python API: score each proof, and decide.

The prompt is prompts/judge.md, and the score is the reply's `<points>` tag. Scores stay on the
scale that the prompt asks for, and a pass is six sevenths of its maximum.
"""

import json
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from judge_lib.client.reply import Reply
from judge_lib.data.proofs import Proof
from judge_lib.files import write_text
from judge_lib.parse import TagParser, pass_mark_for, points_parser
from judge_lib.run.folder import RunFolder, Setup
from judge_lib.run.ledger import Answer
from judge_lib.run.prices import recorded_run
from judge_lib.run.prompts import DEFAULT_MAX_SCORE, Template
from judge_lib.run.question import Question, panel_members
from judge_lib.scores import RESULTS, PanelEntry
from judge_lib.stats import consensus
from judge_lib.tasks.feedback import first_gap
from judge_lib.tasks.panel import Panel
from judge_lib.tasks.task import Answers, GradingTask, Vote, write_json_lines
from judge_lib.text import csv_line

DECISIONS = "decisions.csv"
Decision = Literal["pass", "fail", "undecided"]
_DECISION_OF: dict[bool | None, Decision] = {True: "pass", False: "fail", None: "undecided"}
_EMPTY = "the proof is empty, or only unfinished thinking"


@dataclass(frozen=True)
class Result:
    """The verdict on one proof, with its votes. It is truthy only if the proof passed.

    `mean_score` is None unless every vote was taken: a mean of early-stopped votes is biased.
    `cost` is in dollars, and None if any call's is unknown. `reason` says why a proof is
    undecided, or failed without a call. `feedback` is the deciding judge's reasons. Scores are out
    of `max_points`.
    """

    id: str
    decision: Decision
    votes: tuple[Vote, ...] = ()
    mean_score: float | None = None
    cost: float | None = 0.0
    reason: str = ""
    feedback: str = ""
    max_points: int = DEFAULT_MAX_SCORE

    @property
    def passed(self) -> bool:
        """False for an undecided proof too."""
        return self.decision == "pass"

    @property
    def deciding_vote(self) -> Vote | None:
        """The last vote on the winning side, which is the one that fixed the decision."""
        return _deciding_vote(self.votes, self.decision, self.max_points)

    @property
    def first_gap(self) -> str:
        """For a fail, the first paragraph of the deciding judge's reasons after its score."""
        vote = self.deciding_vote
        return first_gap(vote.reasons) if vote and not self.passed else ""

    def __bool__(self) -> bool:
        return self.passed

    def as_dict(self) -> dict[str, Any]:
        """The result as it is written to results.jsonl."""
        return vars(self) | {"votes": [dict(vars(vote)) for vote in self.votes]}

    def to_json(self) -> str:
        return json.dumps(self.as_dict())


def score_setup(panel: Panel, template: Template, has_rule: bool = True) -> Setup:
    """The setup of a `call` run. Without a rule, all judges vote and only unanimity decides."""
    members = panel_members(panel.judges, template, panel.repeats)
    if not has_rule or panel.size == 1:
        return Setup("call", members)
    always_asked = (
        panel.size if panel.every_vote else consensus.min_votes_to_decide(panel.size, panel.needed)
    )
    order = [member.key for member in members]
    return Setup(
        "call",
        [
            replace(member, conditional=index >= always_asked)
            for index, member in enumerate(members)
        ],
        panel=PanelEntry(panel.title, order, str(panel.rule), panel.needed, not panel.every_vote),
    )


def _passes(answer: Answer | Vote | None, max_score: int) -> bool | None:
    if answer is None or answer.score is None:
        return None
    return answer.score >= pass_mark_for(max_score)


def _deciding_vote(votes: Sequence[Vote], decision: Decision, max_score: int) -> Vote | None:
    if decision == "undecided":
        return None
    winning = [vote for vote in votes if _DECISION_OF[_passes(vote, max_score)] == decision]
    return winning[-1] if winning else None


def _why_undecided(votes: Sequence[Vote], ballots: Sequence[bool | None]) -> str:
    if errors := [f"{vote.judge}: {vote.error}" for vote in votes if vote.error]:
        return "; ".join(errors)
    return "not graded yet" if None in ballots else "the judges disagree, and there is no rule"


def _rescaled(proof: Proof, max_score: int) -> Proof:
    """The proof with its human score rescaled, since all scores in a row share one scale."""
    if proof.max_points == max_score:
        return proof
    # `out_of_seven` keeps nine decimals, and must still find a pass at exactly 6.
    score = proof.human_score and round(proof.human_score * max_score / proof.max_points, 12)
    return replace(proof, human_score=score, max_points=max_score)


class ScoreTask(GradingTask):
    """Asks the panel's members in order, and stops as soon as the decision is fixed."""

    outputs = (DECISIONS, RESULTS)

    @property
    def max_score(self) -> int:
        return self.setup.members[0].template.max_score

    @property
    def _parser(self) -> TagParser:
        return points_parser(self.max_score)

    def read(self, reply: Reply, item: Proof) -> float:
        shown = [getattr(item, slot) for slot in self.setup.members[0].template.slots]
        return self._parser.read(reply, shown)

    def publish(self, folder: RunFolder, items: Iterable[Proof]) -> None:
        """Write the score folder, with human scores on the prompt's scale."""
        self.scores_out_of_seven = self.max_score == DEFAULT_MAX_SCORE
        if not self.scores_out_of_seven:
            items = (_rescaled(proof, self.max_score) for proof in items)
        super().publish(folder, items)

    def _votes_to_ask(self, questions: Sequence[Question]) -> int:
        """A panel that stops early asks only the votes that it is certain to need."""
        panel = self.setup.panel
        if not panel or not panel.stopped_early:
            return sum(not self.ledger.is_answered(question) for question in questions)
        votes = [_passes(self.ledger.answer(question), self.max_score) for question in questions]
        return consensus.votes_to_ask(votes, panel.needed) if questions else 0

    def needed_questions(self, item: Proof, given_up: Collection[str] = ()) -> list[Question]:
        questions = self.questions(item)
        pending = [question for question in questions if self.is_pending(question, given_up)]
        return pending[: self._votes_to_ask(questions)]

    def next_calls(self, item: Proof, given_up: Collection[str]) -> list[Question]:
        in_order = self.setup.panel and self.setup.panel.stopped_early
        return self.needed_questions(item, given_up)[: 1 if in_order else None]

    def can_pass_without(self, item: Proof, lost: Collection[str]) -> bool:
        """Whether enough votes are left for a pass, once the questions with these keys are lost."""
        questions = self.questions(item)
        needed = self.setup.panel.needed if self.setup.panel else len(questions)
        passes = sum(bool(_passes(self.ledger.answer(q), self.max_score)) for q in questions)
        pending = sum(self.is_pending(question, lost) for question in questions)
        return passes + pending >= needed

    def is_done(self, item: Proof) -> bool:
        return not self._votes_to_ask(self.questions(item))

    def forecast(self, item: Proof) -> list[tuple[Question, float]]:
        """Each pending question, with the probability that early stopping will reach it."""
        questions = self.questions(item)
        if not self._votes_to_ask(questions):
            return []
        left = [
            pair
            for pair in zip(questions, self._ask_rates, strict=True)
            if self.is_pending(pair[0])
        ]
        # The rates are conditional on reaching the next vote, which is certain to be asked.
        return [(question, min(1.0, rate / (left[0][1] or 1))) for question, rate in left]

    @cached_property
    def _ask_rates(self) -> list[float]:
        """The share of the paper's proofs on which each member would be asked, or else 1."""
        panel = self.setup.panel
        presets = [member.model.preset for member in self.setup.members]
        if not panel or not panel.stopped_early or None in presets:
            return [1.0] * len(presets)
        runs = [recorded_run(preset) for preset in presets]
        scores = [dict(zip(run.row_of, run.score, strict=True)) for run in runs]
        proofs = set(scores[0]).intersection(*scores)
        asked = [0] * len(presets)
        for proof in proofs:
            votes = [(own[proof] or 0) >= consensus.PASS_MARK for own in scores]
            for position in consensus.positions_asked(votes, panel.needed):
                asked[position] += 1
        return [count / len(proofs) for count in asked]

    def result(self, name: str, answers: Answers, is_empty: bool = False) -> Result:
        """The result that one proof's answers amount to, under the id `name`."""
        members = self.setup.members
        max_score = self.max_score
        if is_empty:
            feedback = f"{_EMPTY.capitalize()}."
            return Result(name, "fail", reason=_EMPTY, feedback=feedback, max_points=max_score)
        votes = tuple(self.vote(member, answers[member]) for member in members if member in answers)
        ballots = [_passes(answers.get(member), max_score) for member in members]
        decision = self._decide(ballots)
        deciding = _deciding_vote(votes, decision, max_score)
        scores = [vote.score for vote in votes if vote.score is not None]
        mean_score = None if None in ballots else math.fsum(scores) / len(scores)
        costs = [vote.cost for vote in votes if vote.cost is not None]
        cost = math.fsum(costs) if len(costs) == len(votes) else None
        if deciding:
            reason, feedback = "", self.reasons_of(deciding)
        else:
            reason, feedback = _why_undecided(votes, ballots), ""
        return Result(name, decision, votes, mean_score, cost, reason, feedback, max_score)

    def result_of(self, proof: Proof) -> Result:
        """The proof's result, from the answers that the ledger has so far."""
        return self.result(proof.id, self.answers(proof, self.setup.members), not proof.candidate)

    def decision_of(self, proof: Proof) -> Decision:
        """The same as `result_of(proof).decision`, without reading the replies from disk."""
        if not proof.candidate:
            return "fail"
        answers = map(self.ledger.answer, self.questions(proof))
        return self._decide([_passes(answer, self.max_score) for answer in answers])

    def reasons_of(self, vote: Vote) -> str:
        """A vote's reasons, without the score's tag."""
        return self._parser.without_tag(vote.reasons)

    def _decide(self, ballots: Sequence[bool | None]) -> Decision:
        if self.setup.panel:
            return _DECISION_OF[consensus.decide(ballots, self.setup.panel.needed)]
        all_agree = len(set(ballots)) == 1
        return _DECISION_OF[ballots[0]] if all_agree else "undecided"

    def write(self, folder: Path, answered: Iterable[tuple[Proof, Answers]]) -> None:
        decisions = []

        def records() -> Iterator[dict[str, Any]]:
            for proof, answers in answered:
                result = self.result(proof.id, answers, not proof.candidate)
                decisions.append((proof.id, result.decision, proof.file))
                yield result.as_dict()

        write_json_lines(folder / RESULTS, records())
        # A class gets the third column, since an id need not have the student's folder in it.
        columns = 3 if any(file for _, _, file in decisions) else 2
        rows = [("grading_id", "decision", "file"), *decisions]
        write_text(folder / DECISIONS, (csv_line(row[:columns]) for row in rows))
