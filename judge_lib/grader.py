"""The Python API: `Grader`, its reward functions, and the one-off `grade` and `grade_batch`."""

import asyncio
import math
import os
import pickle
import threading
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, NoReturn

from judge_lib.client.model import Judge
from judge_lib.data.completions import rows_of_completions, steps_of_completions
from judge_lib.data.proofs import Proof, proof_from_mapping
from judge_lib.data.records import renamer
from judge_lib.errors import GradingError, InputError
from judge_lib.presets import DEFAULT_PANEL, PANELS
from judge_lib.run.attribution import FaultAttribution
from judge_lib.run.budget import DEFAULT_BUDGET, Budget, OverBudget
from judge_lib.run.congestion import MAX_WORKERS
from judge_lib.run.folder import Setup
from judge_lib.run.jobs import NextQuestions, Outcome
from judge_lib.run.ledger import Ledger
from judge_lib.run.prompts import judge_template
from judge_lib.run.question import Question
from judge_lib.run.runner import Runner, Stopped, wait_for
from judge_lib.scores import STEP
from judge_lib.tasks.loop import LoopFolder
from judge_lib.tasks.panel import Panel
from judge_lib.tasks.score import Result, ScoreTask, score_setup
from judge_lib.tasks.task import Answers, prepared_proof
from judge_lib.text import digest

_ID_COLUMNS = ("id", "grading_id")
_id_column = renamer(_ID_COLUMNS)
# Messages name command-line options, and these are their Python equivalents.
_IN_PYTHON = {
    "--price IN,OUT": "the Judge a price=(IN, OUT)",
    "--budget none": "budget=None",
    "--budget": "the budget",
    "--max-tokens": "max_tokens",
    "--no-reference": "use_reference=False",
    "--with-guidelines": "use_guidelines",
}


class _Slots(NamedTuple):
    """Which optional slots the prompt has, besides the problem and the proof."""

    reference: bool
    guidelines: bool


@dataclass(slots=True)
class _Submitted:
    """One caller's proof. It has no `proof` to work on if it is invalid, or already decided."""

    name: str
    task: ScoreTask
    proof: Proof | None = None
    input_hash: str = ""  # a hash of the proof as it was given, to find it again quickly
    answers: Answers = field(default_factory=dict)
    input_error: str = ""


class Grader:
    """Grades proofs for any number of threads and coroutines, and pays for none of them twice.

    `judge` may be the name of a model or of one of the paper's panels. `budget` is in dollars, or
    None for no limit. `out` is a run folder, in which answers and spending outlast a restart.
    `workers` is the maximum concurrency; by default it grows to 512 while the server keeps up.
    `prompt` is a template file. Bad settings, such as a missing key, raise `InputError` here.
    """

    def __init__(
        self,
        judge: Judge | Panel | str = DEFAULT_PANEL,
        budget: float | None = DEFAULT_BUDGET,
        out: str | os.PathLike[str] | None = None,
        workers: int | None = None,
        *,
        use_reference: bool = True,
        use_guidelines: bool = False,
        prompt: str | os.PathLike[str] | None = None,
    ) -> None:
        _check_limits(budget, workers)
        self._panel = _as_panel(judge)
        self._prompt = Path(prompt) if prompt else None
        self._slots = _Slots(use_reference, use_guidelines)
        setup = self._setup(self._slots)
        self._folder = LoopFolder(Path(out), setup) if out else None
        task = self._folder.task if self._folder else ScoreTask(setup, Ledger())
        self._ledger = task.ledger
        self._tasks = {self._slots: task}
        self._decided: dict[str, Answers] = {}  # by input_hash
        spending_limit = Budget(math.inf if budget is None else budget, self._ledger)
        answered = self._folder.recently_answered() if self._folder else ()
        self._runner = Runner(task.setup, self._ledger, spending_limit, workers, answered)
        self._attribution = FaultAttribution(self._runner, self._panel.size)
        self._closing = threading.Lock()  # The first call of `close` takes it, for good.
        self._process = os.getpid()

    @property
    def spent(self) -> float:
        """The dollars that are known to be billed; with `out`, over all restarts."""
        return self._ledger.billed

    def grade(
        self, problem: str, reference: str | None, candidate: str, *, guidelines: str | None = None
    ) -> Result:
        """Grade one proof. A `reference` of None grades without one."""
        [result] = self._grade([self._single(problem, reference, candidate, guidelines)])
        return result

    async def agrade(
        self, problem: str, reference: str | None, candidate: str, *, guidelines: str | None = None
    ) -> Result:
        """As `grade`, without blocking the loop. Once cancelled, it makes no further call."""
        request = self._single(problem, reference, candidate, guidelines)
        try:
            if request.proof:
                await asyncio.wrap_future(self._submit([request]))
        except (Stopped, OverBudget) as stop:
            return self._result(request, stop)
        return self._result(request)

    def grade_batch(self, proofs: Iterable[Mapping[str, Any]]) -> list[Result]:
        """Grade proofs side by side, and return one result each, in order.

        Each proof has `problem`, `reference` and `candidate`, and optionally an `id`. A bad proof
        or a failed call gives an undecided result with its reason.
        """
        if isinstance(proofs, Mapping | str):
            raise InputError("proofs must be a list of mappings; grade() takes a single proof")
        return self._grade([self._request(given, n, self._slots) for n, given in enumerate(proofs)])

    def reward(
        self, prompts: Sequence[Any] | None = None, completions: Sequence[Any] = (), **columns: Any
    ) -> list[float]:
        """1 for each completion that passes and 0 for each that does not, as TRL's trainers ask.

        The problem comes from the column `problem`, or else the prompt. A proof that is ungradable
        through its own fault earns 0. An outage, a gateway's time-out, a dropped connection or a
        spent budget raises `GradingError`, unless the other votes have fixed the verdict.
        """
        results = self._reward_results(prompts, completions, columns)
        return [float(result.passed) for result in results]

    def graded_reward(
        self, prompts: Sequence[Any] | None = None, completions: Sequence[Any] = (), **columns: Any
    ) -> list[float]:
        """As `reward`, but each completion earns the mean of the votes taken, from 0 to 1."""
        results = self._reward_results(prompts, completions, columns)
        return list(map(_mean_vote, results))

    def close(self) -> None:
        """Wait for the calls in flight, and write the run folder's files. `with` calls this."""
        if self._process != os.getpid() or not self._closing.acquire(blocking=False):
            return
        closed = Stopped("the Grader was closed")
        if not self._folder:  # Nothing would keep the answers.
            self._runner.stop(closed)
            return
        try:
            self._runner.drain(closed)
        finally:
            self._folder.close()

    def __enter__(self) -> "Grader":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise pickle.PicklingError(
            "a Grader cannot be sent to another process, since its copy would spend the budget a "
            "second time. Send a module-level function that makes the Grader when it is first "
            "called, and then calls its reward; docs/rewards.md has one"
        )

    def _setup(self, slots: _Slots) -> Setup:
        template = judge_template(self._prompt, slots.reference, slots.guidelines)
        return score_setup(self._panel, template)

    def _task(self, slots: _Slots) -> ScoreTask:
        if slots not in self._tasks:
            if self._folder:
                raise InputError(
                    "a run folder holds one prompt; make the Grader with "
                    f"use_reference={slots.reference} and use_guidelines={slots.guidelines}"
                )
            self._tasks[slots] = ScoreTask(self._setup(slots), self._ledger)
        return self._tasks[slots]

    def _single(
        self, problem: str, reference: str | None, candidate: str, guidelines: str | None
    ) -> _Submitted:
        given = {"problem": problem, "reference": reference, "candidate": candidate}
        has_reference = self._slots.reference and reference is not None
        has_guidelines = self._slots.guidelines or guidelines is not None
        slots = _Slots(has_reference, has_guidelines)
        return self._request(given | {"guidelines": guidelines}, 0, slots)

    def _request(self, given: object, position: int, slots: _Slots, step: str = "") -> _Submitted:
        if self._closing.locked():
            raise InputError("this Grader has been closed")
        if self._process != os.getpid():
            raise InputError("a Grader cannot be shared with a forked process; make one in each")
        request = _Submitted(str(position), self._task(slots))
        flags = str(tuple(slots))
        texts = [flags, step]
        for key, cell in given.items() if isinstance(given, Mapping) else ():
            if _id_column(str(key)) in _ID_COLUMNS:
                request.name = str(cell)
            else:
                texts += (str(key), cell if isinstance(cell, str) else f"\0{cell!r}")
        request.input_hash = digest(*texts)
        if request.input_hash in self._decided:
            request.answers = self._decided[request.input_hash]
            return request
        template = request.task.setup.members[0].template
        try:
            proof = prepared_proof(proof_from_mapping(given), template)
        except ValueError as error:
            request.input_error = str(error)
            return request
        # It is named by all that the judge sees, so that equal proofs share their calls.
        name = digest(flags, *(getattr(proof, slot) for slot in template.slots))
        request.proof = replace(proof, id=name, labels={STEP: step} if step else {})
        return request

    def _items(self, requests: Sequence[_Submitted]) -> dict[str, NextQuestions]:
        return {
            request.proof.id: partial(self._next_calls, request.task, request.proof)
            for request in requests
            if request.proof
        }

    def _next_calls(
        self, task: ScoreTask, proof: Proof, given_up: Collection[str]
    ) -> Sequence[Question]:
        """The proof's next questions. Those that failed through its own fault are not repeated."""
        own_faults = self._attribution.own_faults(proof.id)
        if own_faults and not task.can_pass_without(proof, own_faults):
            return []
        return task.next_calls(proof, {*given_up, *own_faults})

    def _submit(self, requests: Sequence[_Submitted]) -> "Future[Outcome]":
        if self._folder:
            self._folder.add_batch(request.proof for request in requests if request.proof)
        return self._runner.submit(self._items(requests))

    def _grade(self, requests: Sequence[_Submitted]) -> list[Result]:
        try:
            if any(request.proof for request in requests):
                wait_for(self._submit(requests))
        except (Stopped, OverBudget) as stop:
            return [self._result(request, stop) for request in requests]
        return list(map(self._result, requests))

    def _reward_results(
        self, prompts: Sequence[Any] | None, completions: Sequence[Any], columns: Mapping[str, Any]
    ) -> list[Result]:
        """Each completion's result. Raises unless every undecided one is its proof's own fault."""
        rows = rows_of_completions(prompts, completions, columns)
        steps = steps_of_completions(len(rows), columns) if self._folder else [""] * len(rows)
        requests = [self._request(row, n, self._slots, steps[n]) for n, row in enumerate(rows)]
        for request in requests:
            if request.input_error:
                raise InputError(f"completion {request.name}: {_in_python(request.input_error)}")
        by_name = {request.proof.id: request for request in requests if request.proof}
        stop = None
        try:
            outcome = wait_for(self._submit(requests))
            self._attribution.attribute(
                outcome, self._items(requests), lambda name: self._is_unsettled(by_name[name])
            )
        except (Stopped, OverBudget) as cause:
            stop = cause
        # Another caller's work may answer a question at any moment, so this is read first.
        were_unsettled = list(map(self._is_unsettled, requests))
        results = [self._result(request, stop) for request in requests]
        for request, result, was_unsettled in zip(requests, results, were_unsettled, strict=True):
            if was_unsettled and result.decision == "undecided":
                raise GradingError(f"completion {request.name} has no verdict: {result.reason}")
        return results

    def _is_unsettled(self, request: _Submitted) -> bool:
        """Whether a vote that could still matter is missing, through no fault of the proof."""
        return bool(request.proof and self._next_calls(request.task, request.proof, ()))

    def _result(self, request: _Submitted, stop: Exception | None = None) -> Result:
        task, proof = request.task, request.proof
        if request.input_error:
            return Result(request.name, "undecided", reason=_in_python(request.input_error))
        if proof is None:
            return task.result(request.name, request.answers)
        answers = task.answers(proof, task.setup.members)
        result = task.result(request.name, answers, is_empty=not proof.candidate)
        if result.decision == "undecided":
            return replace(result, reason=_in_python(str(stop or result.reason)))
        if proof.candidate and all(answer.usable for answer in answers.values()):
            self._decided[request.input_hash] = answers
        return result


def _check_limits(budget: object, workers: object) -> None:
    is_count = isinstance(workers, int) and 1 <= workers <= MAX_WORKERS
    if workers is not None and not is_count:
        raise InputError(f"workers must be a whole number from 1 to {MAX_WORKERS}")
    is_money = isinstance(budget, int | float) and budget >= 0
    if budget is not None and not is_money:
        raise InputError("the budget must be a number of dollars, or None for no limit")


def _as_panel(judge: Judge | Panel | str) -> Panel:
    """The panel, once every member's key and effort have been checked."""
    if isinstance(judge, str) and judge in PANELS:
        judge = Panel.preset(judge)
    panel = judge if isinstance(judge, Panel) else Panel([judge])
    for member in panel.judges:
        member.key()
        member.check_effort()
    return panel


def _in_python(message: str) -> str:
    for option, keyword in _IN_PYTHON.items():
        message = message.replace(option, keyword)
    return message


def _mean_vote(result: Result) -> float:
    """An ungradable proof earns 0, or else a policy would gain by silencing its strictest judge."""
    scores = [vote.score for vote in result.votes if vote.score is not None]
    if result.decision == "undecided" or not scores:
        return 0.0
    return fmean(scores) / result.max_points


def grade(
    problem: str,
    reference: str | None,
    candidate: str,
    judge: Judge | Panel | str = DEFAULT_PANEL,
    *,
    guidelines: str | None = None,
    prompt: str | os.PathLike[str] | None = None,
) -> Result:
    """Grade one proof with a `Grader` of its own, which has no budget and writes no file."""
    uses = {"use_reference": reference is not None, "use_guidelines": guidelines is not None}
    with Grader(judge, budget=None, out=None, workers=None, prompt=prompt, **uses) as grader:
        return grader.grade(problem, reference, candidate, guidelines=guidelines)


def grade_batch(
    proofs: Iterable[Mapping[str, Any]],
    judge: Judge | Panel | str = DEFAULT_PANEL,
    *,
    use_reference: bool = True,
    use_guidelines: bool = False,
    prompt: str | os.PathLike[str] | None = None,
    workers: int | None = None,
) -> list[Result]:
    """Grade proofs with a `Grader` of their own, which has no budget and writes no file."""
    uses = {"use_reference": use_reference, "use_guidelines": use_guidelines}
    with Grader(judge, budget=None, out=None, workers=workers, prompt=prompt, **uses) as grader:
        return grader.grade_batch(proofs)
