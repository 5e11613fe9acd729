"""The one runner. It makes every call of every task, with its retries, budget and records."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timezone

from judge_lib.client.chat import Chat, Reply
from judge_lib.client.failures import Failure, Kind
from judge_lib.data.journal import Record
from judge_lib.grading import pacing
from judge_lib.grading.budget import Budget
from judge_lib.grading.ledger import Ledger
from judge_lib.grading.pacing import Control, Pace, Stopped, Streaks
from judge_lib.grading.pricing import at_price
from judge_lib.grading.questions import Job, Question, Seat
from judge_lib.grading.replies import Unscored

WORKERS, MAX_WORKERS = 32, 1000
_TICK = 0.25


class Runner:
    def __init__(
        self,
        seats: Sequence[Seat],
        ledger: Ledger,
        workers: int = WORKERS,
        budget: float | None = None,
        wary: bool = False,
    ) -> None:
        self.done = self.failed = 0
        self.control = Control()
        self.budget = Budget(budget, ledger, self.control, wary)
        self._ledger, self._workers = ledger, workers
        self._chats = {seat.judge: Chat(seat.judge) for seat in seats}
        self._paces = {seat.judge.base_url: Pace(workers, self.control) for seat in seats}
        self._streaks = {seat.fingerprint: Streaks() for seat in seats}
        self._reached: set[str] = set()
        self._crash: BaseException | None = None

    def run(self, jobs: Sequence[Job], tick: Callable[[], None] = lambda: None) -> None:
        """Work until the jobs are done or the run is stopped, and the calls under way have ended.

        On Ctrl-C it returns at once: the workers are daemons, since a pool's would be waited for.
        """
        queue, mutex = iter(jobs), threading.Lock()
        count = min(self._workers, len(jobs))
        threads = [
            threading.Thread(target=self._work, args=(queue, mutex), daemon=True)
            for _ in range(count)
        ]
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                while thread.is_alive():
                    thread.join(_TICK)
                    if thread.is_alive():
                        tick()
        except BaseException:
            self.control.stop("interrupted")
            raise
        if self._crash:
            raise self._crash

    def _work(self, queue: Iterator[Job], mutex: threading.Lock) -> None:
        try:
            while not self.control.reason:
                with mutex:
                    job = next(queue, None)
                if job is None:
                    return
                complete = job.run(self.ask)
                with mutex:
                    self.done += complete
                    self.failed += not complete
        except Stopped:
            pass
        except OSError as error:
            self.control.stop(f"the journal cannot be written ({error.strerror or error})")
        except BaseException as error:
            self._crash = error
            self.control.stop(repr(error))

    def ask(self, question: Question) -> float | None:
        """The question's score, from the ledger or from its judge; None if it gave none."""
        if (score := self._ledger.score(question)) is not None:
            return score
        seat, tries = question.seat, Counter[Kind]()
        streaks, failed_before = self._streaks[seat.fingerprint], self._ledger.outcome(question)
        streaks.ask(question.proof_id)
        while failure := self._attempt(question):
            tries[failure.kind] += 1
            spent = tries[failure.kind] >= pacing.ATTEMPTS.get(failure.kind, 1)
            if self._is_hopeless(seat, failure, spent):
                self.control.stop(f"{seat.judge.name}: {failure.message}")
                return None
            if spent:
                if not failed_before:  # a resume puts old failures side by side
                    self._count_failure(question, failure)
                return None
            if failure.kind in (Kind.SERVER_ERROR, Kind.UNREACHABLE, Kind.LOADING):
                self.control.sleep(pacing.back_off(tries[failure.kind], failure.retry_after))
        streaks.has_scored = True
        return self._ledger.score(question)

    def _is_hopeless(self, seat: Seat, failure: Failure, spent: bool) -> bool:
        """Whether every other call would fare the same. `spent`: this one has no attempt left."""
        server = seat.judge.base_url
        if failure.kind is Kind.UNREACHABLE:
            return spent or server not in self._reached  # one that has answered may be restarting
        if failure.kind in (Kind.FATAL, Kind.LOADING):
            return spent
        return self._paces[server].waves_in_a_row >= pacing.MAX_WAVES

    def _count_failure(self, question: Question, failure: Failure) -> None:
        streaks = self._streaks[question.seat.fingerprint]
        if failure.kind in pacing.OUTAGES:
            enough = pacing.OUTAGE_STREAK
        elif not self._ledger.journal:
            return  # with no journal there is no resuming, so every proof gets its turn
        elif streaks.has_scored:
            enough = pacing.STREAK_AFTER_A_SCORE
        else:
            enough = pacing.STREAK_BEFORE_ANY_SCORE
        if streaks.fail(question.proof_id, enough):
            name = question.seat.judge.name
            self.control.stop(f"{name} failed on {enough} proofs in a row: {failure.message}")

    def _attempt(self, question: Question) -> Failure | None:
        """The budget comes before the pace, whose pause must be the last wait before sending."""
        pace, reserved = self._paces[question.seat.judge.base_url], self.budget.reserve(question)
        charged, reply = 0.0, Reply()
        try:
            wave = pace.enter()
            try:
                reply, charged = self._call(question, reserved)
            finally:
                pace.leave(wave, reply.failure)
        finally:
            self.budget.settle(question, charged, bool(reply.text or reply.completion_tokens))
        return reply.failure

    def _call(self, question: Question, reserved: float) -> tuple[Reply, float]:
        """Make and record one call. Returns its reply and what it is charged."""
        judge, started = question.seat.judge, time.time()
        if reserved:
            self._ledger.write({"type": "sent", "key": question.key, "reserved": reserved})
        reply, score = _scored(self._chats[judge].complete(question.prompt()), question)
        record = _record(question, reply, score, reserved, started)
        self._ledger.write(record)
        if reply.failure and reply.failure.kind is Kind.FATAL:  # before another worker's turn
            self.control.stop(f"{judge.name}: {reply.failure.message}")
        if not reply.failure or reply.failure.kind is not Kind.UNREACHABLE:
            self._reached.add(judge.base_url)
        return reply, record["charged"]


def _scored(reply: Reply, question: Question) -> tuple[Reply, float | None]:
    if reply.failure:
        return reply, None
    try:
        return reply, question.read(reply, question)
    except Unscored as reason:
        kind = Kind.CUT_OFF if reply.finish_reason == "length" else Kind.NO_SCORE
        return replace(reply, failure=Failure(kind, str(reason), may_be_billed=True)), None


def _record(
    question: Question, reply: Reply, score: float | None, reserved: float, started: float
) -> Record:
    seat, failure = question.seat, reply.failure
    cost, basis = reply.cost, "billed"
    if (
        cost is None
        and seat.judge.price
        and reply.prompt_tokens
        and reply.completion_tokens is not None
    ):
        cost = at_price(seat.judge.price, reply.prompt_tokens, reply.completion_tokens)
        basis = "estimated"
    elif cost is None:
        basis = "unknown" if not failure or failure.may_be_billed else ""
    return {
        "type": "call",
        "id": question.proof_id,
        "judge": seat.judge.name,
        "run": seat.run,
        "score": score,
        "failure": failure.kind.value if failure else "",
        "error": failure.message if failure else "",
        "time": datetime.fromtimestamp(started, timezone.utc).isoformat(timespec="seconds"),
        "seconds": round(time.time() - started, 3),
        "model": reply.model,
        "provider": reply.provider,
        "generation_id": reply.generation_id,
        "finish_reason": reply.finish_reason,
        "prompt_tokens": reply.prompt_tokens,
        "completion_tokens": reply.completion_tokens,
        "reasoning_tokens": reply.reasoning_tokens,
        "cost": cost,
        "cost_basis": basis,
        "reserved": reserved,
        "charged": reserved if basis == "unknown" else cost or 0.0,
        "key": question.key,
        "fingerprint": seat.fingerprint,
        "reply": reply.text,
        "reasoning": reply.reasoning,
    }
