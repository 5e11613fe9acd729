"""What every task shares: which questions an item needs, and the files that hold the answers."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from judge_lib.client.failures import Failure, FailureKind
from judge_lib.client.reply import Reply
from judge_lib.data.proofs import Proof, problem_id_of
from judge_lib.data.thinking import proof_without_thinking, strip_thinking
from judge_lib.files import write_text
from judge_lib.parse import ParseError, QuotedGradeError
from judge_lib.run import attribution
from judge_lib.run.attempt import BILLED
from judge_lib.run.folder import InputItem, RunFolder, Setup
from judge_lib.run.ledger import Answer, Ledger
from judge_lib.run.prompts import Template
from judge_lib.run.question import PanelMember, Question
from judge_lib.scores import (
    DEFAULT_MAX_POINTS,
    JudgeEntry,
    Manifest,
    RunKey,
    benchmark_samples,
    out_of_seven,
    run_file,
    write_manifest,
    write_scores,
)
from judge_lib.text import csv_line, digest

AnyItem = TypeVar("AnyItem", bound=InputItem)
Answers = Mapping[PanelMember, Answer]  # of the seats that were asked about one item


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
    """A failed question is asked again; `in_rounds` of batch files, only a few times."""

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

    def question(self, seat: PanelMember, item: AnyItem) -> Question:
        read = partial(score_or_failure, self.read, item)
        name = self.ledger.same_as.get(item.id, item.id)
        return Question(seat, name, vars(item), read, self._keys)

    def questions(self, item: AnyItem) -> list[Question]:
        """All that can be asked about the item so far."""
        return [self.question(seat, item) for seat in self.setup.members]

    def needed_questions(self, item: AnyItem, given_up: Collection[str] = ()) -> list[Question]:
        """The questions that are certain to be needed, but for those whose keys are `given_up`."""
        return [
            question for question in self.questions(item) if self.is_pending(question, given_up)
        ]

    def next_calls(self, item: AnyItem, given_up: Collection[str]) -> list[Question]:
        """Those of the wanted questions that a live run asks now."""
        return self.needed_questions(item, given_up)

    def forecast(self, item: AnyItem) -> list[tuple[Question, float]]:
        """Each call that the item may still need, with the chance that it will."""
        return [(question, 1.0) for question in self.needed_questions(item)]

    def is_pending(self, question: Question, given_up: Collection[str] = ()) -> bool:
        if given_up and question.key in given_up:
            return False
        answer = self.ledger.answer(question)
        if not answer:
            return True
        if attribution.is_an_answer(answer.failure):
            return False
        limit = question.member.model.token_limit
        return not (self._in_rounds and attribution.has_had_its_rounds(answer, limit))

    def is_done(self, item: AnyItem) -> bool:
        return all(map(self.ledger.is_answered, self.questions(item)))

    def answers(self, item: AnyItem, seats: Sequence[PanelMember]) -> Answers:
        asked = ((seat, self.ledger.answer(self.question(seat, item))) for seat in seats)
        return {seat: answer for seat, answer in asked if answer}

    def vote(self, seat: PanelMember, answer: Answer) -> Vote:
        reasons = strip_thinking(self.ledger.text(answer))
        error = answer.failure.message if answer.failure else ""
        cost = None if answer.unknown_costs else answer.cost or 0.0
        return Vote(*seat.key, answer.score, reasons, error, cost)

    def publish(self, folder: RunFolder, items: Iterable[AnyItem]) -> None:
        """Write every file but the journal. Earlier commands' answers about the items stay."""
        folder.typed.collect(folder.offsets)
        setup, size, others = self.setup, folder.size, folder.earlier_members(self.setup)
        seats = [*setup.members, *(seat for seat, has_answered in others.items() if has_answered)]
        self._write_files(folder, ((item, self.answers(item, seats)) for item in items), seats)
        judges: dict[tuple[str, str], JudgeEntry] = {}
        for seat in seats:
            entry = JudgeEntry(*seat.key[:2], seat.settings_hash, seat.settings, [])
            entry = judges.setdefault(seat.key[:2], entry)
            entry.conditional_runs.extend([seat.run] if seat.conditional else [])
        manifest = Manifest(setup.task, setup.label, [*judges.values()], setup.panel, setup.shard)
        write_manifest(folder.path, manifest, size)

    def _write_files(
        self,
        folder: RunFolder,
        answered: Iterable[tuple[AnyItem, Answers]],
        seats: list[PanelMember],
    ) -> None:
        self.write(folder.path, answered)


class GradingTask(Task[Proof]):
    """A task whose answers are scores of proofs, so that its folder is a score folder too."""

    item_type = Proof
    scores_out_of_seven = True  # whatever the human's scale

    def questions(self, item: Proof) -> list[Question]:
        return super().questions(item) if item.candidate else []

    def _write_files(
        self, folder: RunFolder, answered: Iterable[tuple[Proof, Answers]], seats: list[PanelMember]
    ) -> None:
        instances: list[dict[str, object]] = []
        calls: dict[RunKey, list[str]] = {seat.key: [] for seat in seats}

        def noted() -> Iterator[tuple[Proof, Answers]]:
            billed = set()
            for proof, answers in answered:
                instances.append(self._instance(proof, folder))
                asked_as = self.ledger.same_as.get(proof.id, proof.id)
                is_repeat = asked_as in billed
                billed.add(asked_as)
                for seat, answer in answers.items():
                    own = _free_of_charge(answer) if is_repeat else answer
                    calls[seat.key].append(_call_line(proof, seat, own))
                yield proof, answers

        self.write(folder.path, noted())
        write_scores(folder.path, instances, calls)
        for seat in folder.earlier_members(self.setup):
            if seat.key not in calls:  # it never answered, as a mistyped model does not
                run_file(folder.path, seat.key).unlink(missing_ok=True)

    def _instance(self, proof: Proof, folder: RunFolder) -> dict[str, object]:
        score, most, proof_hash = proof.human_score, proof.max_points, digest(proof.candidate)
        if self.scores_out_of_seven:
            score, most = score and out_of_seven(score, most), DEFAULT_MAX_POINTS
        return {
            "sample": benchmark_samples().get(proof.id),
            **proof.labels,
            "grading_id": proof.id,
            "problem_id": proof.problem_id,
            "human_score": score,
            "human_verdict": proof.human_verdict,
            "max_points": most,
            "solver": proof.solver or None,
            "empty_proof": None if proof.candidate else "yes",
            "proof_hash": proof_hash,
            "problem_hash": problem_id_of(proof.problem) if proof.problem else None,
            **folder.typed.of(proof.id, proof_hash),
        }


def _free_of_charge(answer: Answer) -> Answer:
    """An answer that several rows share is billed in the first, so that the column adds up."""
    return Answer(answer.score, provider=answer.provider, cost=0.0, cost_basis=BILLED)


def _call_line(proof: Proof, seat: PanelMember, answer: Answer) -> str:
    cost = None if answer.cost is None else round(answer.cost, 12)
    basis = "partial" if cost is not None and answer.unknown_costs else answer.cost_basis
    tokens = (answer.prompt_tokens, answer.completion_tokens, answer.reasoning_tokens)
    about = (answer.provider, answer.finish_reason, answer.first_failure)
    return csv_line((proof.id, *seat.key, answer.score, *tokens, cost, basis, *about))


def score_or_failure(
    read: Callable[[Reply, Any], float | None], about: Any, reply: Reply
) -> float | Failure | None:
    """Turn a parser's `ParseError` into the failure that tells the runner whether to try again."""
    try:
        return read(reply, about)
    except ParseError as reason:
        kind = FailureKind.TRUNCATED if reply.hit_token_limit else FailureKind.NO_SCORE
        return Failure(
            FailureKind.QUOTED if isinstance(reason, QuotedGradeError) else kind, str(reason), True
        )


def write_json_lines(path: Path, records: Iterable[Mapping[str, object]]) -> None:
    write_text(path, (json.dumps(record) + "\n" for record in records))


def prepared_proof(proof: Proof, template: Template) -> Proof:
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
            f"the human score {proof.human_score:g} is outside 0 to {proof.max_points:g}; give its "
            "scale in a max_points column"
        )
    candidate = proof_without_thinking(proof.candidate)
    return proof if candidate == proof.candidate else replace(proof, candidate=candidate)
