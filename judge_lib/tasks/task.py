"""What every task shares: which questions an item needs, and the files that hold the answers."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from judge_lib.client.failures import SERVER_NOT_READY, Failure, FailureKind
from judge_lib.client.reply import Reply
from judge_lib.data.columns import MissingColumn
from judge_lib.data.proofs import Proof, problem_id_of
from judge_lib.data.thinking import proof_without_thinking, strip_thinking
from judge_lib.files import write_text
from judge_lib.parse import ParseError, QuotedGradeError
from judge_lib.run import retries
from judge_lib.run.attempt import BILLED
from judge_lib.run.folder import InputItem, RunFolder, Setup
from judge_lib.run.ledger import Answer, Ledger
from judge_lib.run.prompts import Template
from judge_lib.run.question import PanelMember, Question
from judge_lib.scores import (
    DEFAULT_MAX_POINTS,
    STEP,
    JudgeEntry,
    Manifest,
    RunKey,
    benchmark_samples,
    out_of_seven,
    run_file,
    write_manifest,
    write_scores,
)
from judge_lib.stats.consensus import PASS_MARK
from judge_lib.text import csv_line, digest

AnyItem = TypeVar("AnyItem", bound=InputItem)
Answers = Mapping[PanelMember, Answer]  # of the members that were asked about one item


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


class Task(ABC, Generic[AnyItem]):
    """Turns items into questions, and their answers into files.

    `in_rounds` is true for batch files, where a failed question is exported only a few times.
    """

    outputs: tuple[str, ...]  # its own files in the run folder
    item_type: Any  # its `from_record` reads an item back from the journal

    def __init__(self, setup: Setup, ledger: Ledger, in_rounds: bool = False) -> None:
        self.setup = setup
        self.ledger = ledger
        self._in_rounds = in_rounds
        self._keys: dict[tuple[PanelMember, str], str] = {}

    @abstractmethod
    def read(self, reply: Reply, item: AnyItem) -> float | None:
        """The score in a reply, if the task has scores. Raises `ParseError`."""

    @abstractmethod
    def write(self, folder: Path, answered: Iterable[tuple[AnyItem, Answers]]) -> None:
        """Write `outputs`."""

    def question(self, member: PanelMember, item: AnyItem) -> Question:
        """What this member is asked about the item."""
        read = partial(score_or_failure, self.read, item)
        name = self.ledger.same_as.get(item.id, item.id)
        return Question(member, name, vars(item), read, self._keys)

    def questions(self, item: AnyItem) -> list[Question]:
        """All that can be asked about the item so far."""
        return [self.question(member, item) for member in self.setup.members]

    def needed_questions(self, item: AnyItem, given_up: Collection[str] = ()) -> list[Question]:
        """The questions that are certain to be needed, but for those whose keys are `given_up`."""
        return [
            question for question in self.questions(item) if self.is_pending(question, given_up)
        ]

    def next_calls(self, item: AnyItem, given_up: Collection[str]) -> list[Question]:
        """Those of the needed questions that a live run asks now."""
        return self.needed_questions(item, given_up)

    def forecast(self, item: AnyItem) -> list[tuple[Question, float]]:
        """Each call that the item may still need, with the probability that it will."""
        return [(question, 1.0) for question in self.needed_questions(item)]

    def is_pending(self, question: Question, given_up: Collection[str] = ()) -> bool:
        """Whether the question is still to be asked."""
        if given_up and question.key in given_up:
            return False
        answer = self.ledger.answer(question)
        if not answer:
            return True
        if retries.is_answer(answer.failure):
            return False
        limit = question.member.model.token_limit
        return not (self._in_rounds and _has_used_its_rounds(answer, limit))

    def is_done(self, item: AnyItem) -> bool:
        """Whether the item has every answer that it needs."""
        return all(map(self.ledger.is_answered, self.questions(item)))

    def answers(self, item: AnyItem, members: Sequence[PanelMember]) -> Answers:
        """The answers of those members that have been asked about the item."""
        asked = ((member, self.ledger.answer(self.question(member, item))) for member in members)
        return {member: answer for member, answer in asked if answer}

    def vote(self, member: PanelMember, answer: Answer) -> Vote:
        """The answer as the Python API and results.jsonl show it."""
        reasons = strip_thinking(self.ledger.text(answer))
        error = answer.failure.message if answer.failure else ""
        cost = None if answer.unknown_costs else answer.cost or 0.0
        return Vote(*member.key, answer.score, reasons, error, cost)

    def publish(self, folder: RunFolder, items: Iterable[AnyItem]) -> None:
        """Write every file but the journal. Earlier commands' answers about the items stay."""
        folder.typed.collect(folder.offsets)
        setup = self.setup
        journal_size = folder.size
        earlier = folder.earlier_members(setup)
        members = [*setup.members, *(member for member in earlier if earlier[member])]
        self._write_files(folder, ((item, self.answers(item, members)) for item in items), members)
        judges: dict[tuple[str, str], JudgeEntry] = {}
        for member in members:
            entry = JudgeEntry(*member.key[:2], member.settings_hash, member.settings, [])
            entry = judges.setdefault(member.key[:2], entry)
            entry.conditional_runs.extend([member.run] if member.conditional else [])
        manifest = Manifest(setup.task, setup.label, [*judges.values()], setup.panel, setup.shard)
        write_manifest(folder.path, manifest, journal_size)

    def _write_files(
        self,
        folder: RunFolder,
        answered: Iterable[tuple[AnyItem, Answers]],
        members: list[PanelMember],
    ) -> None:
        self.write(folder.path, answered)


class GradingTask(Task[Proof]):
    """A task whose answers are scores of proofs, so that its folder is a score folder too."""

    item_type = Proof
    scores_out_of_seven = True  # whatever the human's scale

    def questions(self, item: Proof) -> list[Question]:
        """An empty proof fails without a call."""
        return super().questions(item) if item.candidate else []

    def _write_files(
        self,
        folder: RunFolder,
        answered: Iterable[tuple[Proof, Answers]],
        members: list[PanelMember],
    ) -> None:
        instances: list[dict[str, object]] = []
        calls: dict[RunKey, list[str]] = {member.key: [] for member in members}

        def collecting_rows() -> Iterator[tuple[Proof, Answers]]:
            billed = set()
            for proof, answers in answered:
                instances.append(self._instance(proof, folder))
                asked_as = self.ledger.same_as.get(proof.id, proof.id)
                is_repeat = asked_as in billed
                billed.add(asked_as)
                for member, answer in answers.items():
                    own = _free_of_charge(answer) if is_repeat else answer
                    calls[member.key].append(_call_line(proof, member, own))
                yield proof, answers

        self.write(folder.path, collecting_rows())
        write_scores(folder.path, instances, calls)
        for member in folder.earlier_members(self.setup):
            if member.key not in calls:  # it never answered, as a mistyped model does not
                run_file(folder.path, member.key).unlink(missing_ok=True)

    def _instance(self, proof: Proof, folder: RunFolder) -> dict[str, object]:
        score, max_points = proof.human_score, proof.max_points
        if self.scores_out_of_seven:
            score = score and out_of_seven(score, max_points)
            max_points = DEFAULT_MAX_POINTS
        proof_hash = digest(proof.candidate)
        row: dict[str, object] = {
            "sample": benchmark_samples().get(proof.id),
            **proof.labels,
            "grading_id": proof.id,
            "problem_id": proof.problem_id,
            "human_score": score,
            "human_verdict": proof.human_verdict,
            "max_points": max_points,
            "solver": proof.solver or None,
            "empty_proof": None if proof.candidate else "yes",
            "proof_hash": proof_hash,
            "problem_hash": problem_id_of(proof.problem) if proof.problem else None,
        }
        if STEP in proof.labels:
            row["candidate_chars"] = len(proof.candidate)
        return {**row, **folder.typed.of(proof.id, proof_hash)}


def _has_used_its_rounds(answer: Answer, token_limit: int) -> bool:
    """Whether a batch service has tried a question often enough, at this token limit.

    Failures of the service itself, such as a batch that expires, do not count.
    """
    of_the_service = {*retries.TRANSIENT, *SERVER_NOT_READY, FailureKind.FATAL}
    at_this_limit = [kind for kind, limit in answer.failures if limit == token_limit]
    own_failures = [kind for kind in at_this_limit if kind not in of_the_service]
    return len(own_failures) >= retries.MAX_BILLED_ATTEMPTS


def _free_of_charge(answer: Answer) -> Answer:
    """An answer that several rows share is billed in the first, so that the column adds up."""
    return Answer(answer.score, provider=answer.provider, cost=0.0, cost_basis=BILLED)


def _call_line(proof: Proof, member: PanelMember, answer: Answer) -> str:
    cost = None if answer.cost is None else round(answer.cost, 12)
    basis = "partial" if cost is not None and answer.unknown_costs else answer.cost_basis
    tokens = (answer.prompt_tokens, answer.completion_tokens, answer.reasoning_tokens)
    about = (answer.provider, answer.finish_reason, answer.first_failure)
    return csv_line((proof.id, *member.key, answer.score, *tokens, cost, basis, *about))


def score_or_failure(
    read: Callable[[Reply, Any], float | None], about: Any, reply: Reply
) -> float | Failure | None:
    """Turn a parser's `ParseError` into the failure that tells the runner whether to try again."""
    try:
        return read(reply, about)
    except ParseError as reason:
        kind = FailureKind.TRUNCATED if reply.hit_token_limit else FailureKind.NO_SCORE
        if isinstance(reason, QuotedGradeError):
            kind = FailureKind.QUOTED
        return Failure(kind, str(reason), may_be_billed=True)


def write_json_lines(path: Path, records: Iterable[Mapping[str, object]]) -> None:
    """Write one JSON object a line."""
    write_text(path, (json.dumps(record) + "\n" for record in records))


def human_passes(proof: Proof) -> bool | None:
    """Whether the human passed the proof, if one graded it. A score overrules a verdict."""
    if proof.human_score is None:
        return proof.human_verdict
    return out_of_seven(proof.human_score, proof.max_points) >= PASS_MARK


def prepared_proof(proof: Proof, template: Template) -> Proof:
    """The proof without its thinking. Raises ValueError if it lacks what the template needs."""
    fixes = {
        "reference": "; add one, or grade without it (--no-reference)",
        "guidelines": "; add them, or leave --with-guidelines out",
    }
    for slot in template.slots:
        if slot != "candidate" and not getattr(proof, slot):
            raise MissingColumn(f"the proof has no {slot}{fixes.get(slot, '')}", slot)
    if (proof.human_score or 0) > proof.max_points:
        raise ValueError(
            f"the human score {proof.human_score:g} is outside 0 to {proof.max_points:g}; give its "
            "scale in a max_points column"
        )
    candidate = proof_without_thinking(proof.candidate)
    return proof if candidate == proof.candidate else replace(proof, candidate=candidate)
