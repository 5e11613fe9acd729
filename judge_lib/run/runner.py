"""The one runner, which makes every live call. It carries out rules that others own.

`blame` says what follows a failure, `pacing` when a server has room, and `budget` whether there is
money. Whenever something happens, `_advance` starts all the calls that those three allow. Only the
calls themselves run side by side; every decision is made under one lock.
"""

import heapq
import logging
import math
import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TypeVar

from judge_lib.client.discovery import ServerInfo
from judge_lib.client.failures import Failure, FailureKind
from judge_lib.client.model import Model
from judge_lib.client.reply import Reply
from judge_lib.run import attribution, clock, congestion
from judge_lib.run.attempt import Attempt
from judge_lib.run.attribution import Earlier, Failures, GivenUp, Next, Tries, Wanted
from judge_lib.run.budget import Budget
from judge_lib.run.folder import Setup
from judge_lib.run.health import Control
from judge_lib.run.jobs import Job, Jobs
from judge_lib.run.ledger import Ledger
from judge_lib.run.question import PanelMember, Question
from judge_lib.run.queues import InFlightCall, ModelQueue, PendingRequest
from judge_lib.run.served import ServedModels
from judge_lib.run.servers import Servers
from judge_lib.text import counted, printable

T = TypeVar("T")
log = logging.getLogger("judge_lib")
_NOTHING = Earlier()


class Stopped(Exception):
    """Every further call would fail too. The message says why."""


class Runner:
    """Any thread may submit work at any time.

    Without a number of `workers`, it begins with a few calls at once, and grows. `answered` are
    questions of earlier runs, of which controls can be made.
    """

    def __init__(
        self,
        setup: Setup,
        ledger: Ledger,
        budget: Budget,
        workers: int | None = None,
        answered: Iterable[Question] = (),
    ) -> None:
        self._workers = clock.workers_that_fit(workers or congestion.DEFAULT_MAX_CONCURRENCY)
        if workers and self._workers < workers:
            log.warning("This process's limits leave room for only %d workers.", self._workers)
        first_workers = min(self._workers, workers or congestion.INITIAL_CONCURRENCY)
        self._seats = seats = setup.all_members
        self._spare_votes = len(setup.panel.order) - setup.panel.needed if setup.panel else 0
        self._ledger = ledger
        self._threads = clock.Threads()
        self._lock = threading.RLock()  # It guards all that follows.
        self._budget = budget
        self._servers = Servers([seat.model for seat in seats], first_workers, self._workers)
        self._served = ServedModels(seats, ledger)
        self._jobs = Jobs()
        self._lanes: dict[tuple[Model, str], ModelQueue] = {}
        self._resting: list[PendingRequest] = []  # a heap
        self._errands: dict[PendingRequest, None] = {}  # the open ones, in order
        self._is_asking_servers = False
        self._is_about_to_advance = False
        self._alarm = math.inf
        self._when_idle: list[Future[None]] = []
        self._down: dict[Model, Stopped] = {}
        self.under_way = 0
        for question in answered:
            self._lane(question.member).health.note_answer(
                question, Tries(), has_score=True, took=0
            )

    @property
    def items_ended(self) -> int:
        return self._jobs.ended

    def submit(
        self, items: Mapping[str, Wanted], earlier: Earlier = _NOTHING
    ) -> "Future[Failures]":
        """Work on named items. One that is already being worked on is shared.

        The future gives the questions that were given up, or raises what stopped the work. Once it
        is cancelled, no further call is made for it.
        """
        with self._lock:
            future = self._jobs.add(items, earlier)
            for model in list(self._down):  # New work gives a judge a new chance, after its pause.
                if self._servers.pace(model).not_before <= clock.now():
                    del self._down[model]
            # Ctrl-C may strike the caller's thread at any point, so another does the deciding.
            if not self._is_about_to_advance:
                self._in_background(lambda: None, self._take_up_new_work)
                self._is_about_to_advance = True
        return future

    def send_controls(
        self, seats: Sequence[PanelMember], count: int, others: Sequence[Question]
    ) -> "Future[Failures]":
        """Ask each seat's judge so many controls, each once."""

        def while_open(control: Control, given_up: Collection[str]) -> list[Question]:
            is_over = control.key in given_up or self._ledger.is_answered(control)
            return [] if is_over else [control]

        with self._lock:
            controls = []
            for seat in seats:
                controls += self._lane(seat).health.controls(seat, count, others)
            items = {control.item_id: partial(while_open, control) for control in controls}
            tries = {control.key: Tries(allowed=1) for control in controls}
            return self.submit(items, Earlier(tries))

    def wind_down(self, cause: BaseException) -> None:
        """Stop, and wait for the calls under way, so that their answers are kept."""
        idle = self.stop(cause)
        if not idle.done():
            calls = counted(self.under_way, "call")
            abandon = "Ctrl-C now abandons them, and they may be billed all the same."
            log.warning("Starting no new call, and waiting for %s under way. %s", calls, abandon)
        clock.wait(idle)

    def stop(self, cause: BaseException) -> "Future[None]":
        """Make no further call for the work submitted so far. Later work gets a fresh start.

        The future is done once no call is under way.
        """
        with self._lock:
            self._jobs.stop(cause)
            self._resting.clear()
            self._down.clear()
            for lane in self._lanes.values():
                lane.ready.clear()
                lane.health.trust_again()
            for errand in list(self._errands):
                if not errand.is_under_way:
                    self._close(errand)
            self._servers.start_afresh()
            self._budget.start_afresh()
            idle: Future[None] = Future()
            self._when_idle.append(idle)
            self._tell_if_idle()
            return idle

    def _tell_if_idle(self) -> None:
        while self._when_idle and not self.under_way:
            self._when_idle.pop().set_result(None)

    # Every event comes in through `_handle`.

    def _in_background(self, work: Callable[[], T], then: Callable[[T | Exception], None]) -> None:
        """Do the work without the lock. Its result, or what it raised, is an event."""

        def attempt() -> T | Exception:
            try:
                return work()
            except Exception as error:
                return error

        self._threads.start(attempt, lambda result: self._handle(partial(then, result)))

    def _handle(self, event: Callable[[], None]) -> None:
        with self._lock:
            try:
                event()
                self._advance()
            except OSError as error:
                self.stop(Stopped(f"the journal cannot be written ({error.strerror or error})"))
            except Exception as error:  # The callers' futures raise it.
                self.stop(error)
                log.info("Stopped: %s", printable(str(error)))
            self._tell_if_idle()

    def _take_up_new_work(self, _: object) -> None:
        self._is_about_to_advance = False

    def _wake_at(self, moment: float) -> None:
        def ring() -> None:
            if self._alarm == moment:  # An alarm that has been replaced must not set another.
                self._alarm = math.inf

        if moment < self._alarm:
            clock.later(moment - clock.now(), partial(self._handle, ring))
            self._alarm = moment

    # Starting calls.

    def _advance(self) -> None:
        while self._resting and self._resting[0].rests_until <= clock.now():
            errand = heapq.heappop(self._resting)
            errand.lane.ready.appendleft(errand)
        while self._open_jobs() and self._servers_are_known():
            # A panel's later members go first, so that what has been begun is finished.
            lanes = reversed(list(self._lanes.values()))
            if not any(map(self._start_next, lanes)):
                break
        if self._resting:
            self._wake_at(self._resting[0].rests_until)

    def _open_jobs(self) -> bool:
        """Keep as many questions open as there are workers. Returns whether any is ready."""
        while True:
            for lane in list(self._lanes.values()):
                self._drop_unneeded(lane)
            job = self._jobs.next_unopened() if len(self._errands) < self._workers else None
            if not job:
                waiting = [lane for lane in self._lanes.values() if lane.ready]
                if not any(lane.model in self._down for lane in waiting):
                    return bool(waiting)
                continue  # Closing one question has opened another, for a judge that is down.
            self._next_round(job)

    def _drop_unneeded(self, lane: ModelQueue) -> None:
        """Close the questions at its head that nobody waits for, or that its judge is down for."""
        outage = self._down.get(lane.model)
        while lane.ready and (outage or not lane.ready[0].job.is_wanted):
            errand = lane.ready.popleft()
            if outage:
                errand.job.outage = outage
                self._give_up(errand, str(outage))
            else:
                self._close(errand)

    def _give_up(self, errand: PendingRequest, why: str) -> None:
        question = errand.question
        if not errand.tries.is_lifeline:
            errand.job.failed[question.key] = GivenUp(question, errand.tries.failures, why)
        self._close(errand)

    def _lose(self, model: Model, failure: Failure) -> None:
        """A judge is down. The work goes on only if a proof can still pass without it."""
        cause = f"{model.name}: {failure.message}"
        self._down[model] = Stopped(f"{cause}. The other judges have decided what they can")
        lost_votes = sum(seat.model in self._down for seat in self._seats)
        if lost_votes > self._spare_votes:
            raise Stopped(cause)

    def _next_round(self, job: Job) -> None:
        for question in self._jobs.next_questions(job):
            errand = self._open(question, job, job.tries.get(question.key, Tries()))
            errand.lane.ready.append(errand)

    def _open(self, question: Question, job: Job, tries: Tries) -> PendingRequest:
        errand = PendingRequest(question, job, self._lane(question.member), tries)
        job.open_questions += 1
        self._errands[errand] = None
        return errand

    def _close(self, errand: PendingRequest) -> None:
        if errand.tries.is_lifeline:
            errand.lane.has_lifeline = False
        del self._errands[errand]
        errand.job.open_questions -= 1
        if not errand.job.open_questions:
            self._next_round(errand.job)

    def _lane(self, seat: PanelMember) -> ModelQueue:
        judge = (seat.model, seat.account)
        if judge not in self._lanes:
            self._lanes[judge] = ModelQueue(seat.model)
        return self._lanes[judge]

    def _start_next(self, lane: ModelQueue) -> bool:
        """Start the lane's next call, if the judge, its server and the budget all allow it."""
        if not lane.ready:
            return False
        if lane.health.is_in_doubt and not self._lifeline_is_ready(lane):
            return False
        line = self._servers.line(lane.model)
        if clock.now() < line.pace.not_before:
            self._wake_at(line.pace.not_before)
            return False
        if not line.pace.has_room():
            return False
        errand = lane.ready[0]
        self._budget.meet(errand.question.member, line.server)
        reserved = self._budget.reservation(errand.question)
        if not self._budget.allows(errand.question, reserved):
            self._ask_for_bills()
            return False
        self._budget.enter(errand.question, reserved)
        lane.ready.popleft()
        errand.is_under_way = True
        lane.under_way += 1
        self.under_way += 1
        turn = line.pace.enter()
        call = InFlightCall(errand, line, turn, reserved, time.time(), self._ledger, self._handle)
        try:
            self._in_background(call.make, partial(self._finish, call))
        except RuntimeError:  # The system allows no more threads.
            failure = Failure(
                FailureKind.RATE_LIMITED, "no thread can be started. Use fewer --workers"
            )
            self._finish(call, Reply(failure=failure))
        return True

    def _lifeline_is_ready(self, lane: ModelQueue) -> bool:
        """A judge in doubt gets a control, unless a call that is under way may still clear it."""
        if lane.under_way:
            return False
        if not lane.has_lifeline:
            first = lane.ready[0]
            tries = Tries(is_lifeline=True)
            lane.ready.appendleft(self._open(self._control(first, tries), first.job, tries))
            lane.has_lifeline = True
        return lane.put_lifeline_first()

    def _control(self, errand: PendingRequest, tries: Tries) -> Control:
        """Another one for each attempt, as far as there are several."""
        waiting = (other.question for other in errand.lane.ready)
        others = chain([errand.question], waiting, self._jobs.sample_of_unopened())
        return errand.lane.health.controls(errand.question.member, tries.failures + 1, others)[-1]

    # Asking the servers what they are.

    def _servers_are_known(self) -> bool:
        unasked = [model for model in self._servers.unasked() if model not in self._down]
        if not unasked or self._is_asking_servers:
            return not unasked
        not_before = max(self._servers.pace(model).not_before for model in unasked)
        if clock.now() < not_before:
            self._wake_at(not_before)
        else:
            self._in_background(partial(self._servers.ask, unasked), self._meet_servers)
            self._is_asking_servers = True
        return False

    def _meet_servers(self, answers: Mapping[Model, ServerInfo | Failure] | Exception) -> None:
        self._is_asking_servers = False
        if isinstance(answers, Exception):
            raise answers
        paused = set()
        for model, answer in answers.items():
            if isinstance(answer, ServerInfo):
                self._servers.meet(model, answer)
                continue
            pace = self._servers.pace(model)
            pace.pause(answer, is_news=model.base_url not in paused)
            paused.add(model.base_url)
            if attribution.is_outage(answer, pace):
                self._lose(model, answer)
        known = self._servers.known()
        if mismatch := self._served.check_servers(known):
            raise Stopped(mismatch)
        for seat in self._seats:
            if seat.model in known:
                self._budget.meet(seat, known[seat.model])
                self._servers.introduce(seat.model)

    def _ask_for_bills(self) -> None:
        def take(costs: Mapping[str, float] | Exception) -> None:
            self._budget.take_bills({} if isinstance(costs, Exception) else costs)

        if calls := self._budget.bills_to_ask_for():
            self._in_background(partial(self._servers.ask_bills, calls), take)

    # One call.

    def _finish(self, call: InFlightCall, reply: Reply | Exception) -> None:
        errand = call.errand
        errand.is_under_way = False
        errand.lane.under_way -= 1
        self.under_way -= 1
        self._budget.leave(call.reserved)
        attempt = self._record(call, reply)
        self._log(call, attempt)
        if attempt.failure and not attribution.is_an_answer(attempt.failure):
            self._follow_failure(call, attempt.failure)
            return
        took = clock.now() - call.turn.sent
        errand.lane.health.note_answer(errand.question, errand.tries, not attempt.failure, took)
        call.line.pace.widen()
        self._close(errand)

    def _record(self, call: InFlightCall, reply: Reply | Exception) -> Attempt:
        question, pace = call.errand.question, call.line.pace
        was_limited = call.errand.tries.rate_limits > 0
        if isinstance(reply, Exception):
            pace.leave(call.turn, None, was_limited)
            raise reply
        reply = self._with_what_others_show(call, reply)
        pace.leave(call.turn, reply.failure, was_limited)
        attempt = Attempt.of(question, reply, call.reserved, call.line.server.highest_price)
        self._ledger.record(question, attempt, call.started)
        return attempt

    def _with_what_others_show(self, call: InFlightCall, reply: Reply) -> Reply:
        """The reply, with the failures that only the other calls can reveal."""
        failure = reply.failure
        if failure:
            return replace(reply, failure=call.line.pace.in_its_traffic(call.turn, failure))
        mismatch = self._served.check_reply(call.errand.question.member, reply.model)
        if mismatch:
            return replace(
                reply, failure=Failure(FailureKind.WRONG_MODEL, mismatch, may_be_billed=True)
            )
        return reply

    def _follow_failure(self, call: InFlightCall, failure: Failure) -> None:
        errand, pace = call.errand, call.line.pace
        lane, tries = errand.lane, errand.tries
        if not errand.job.is_wanted:
            self._close(errand)
            return
        step = tries.after(failure, pace)
        if step is Next.STOP:
            raise Stopped(f"{lane.model.name}: {failure.message}")
        if step in (Next.ASK_AGAIN, Next.GIVE_UP):
            lane.health.note_failure(errand.question, failure)
            if lane.health.seems_crowded(failure):
                pace.make_room()
        if step is Next.JUDGE_IS_DOWN:
            lane.ready.appendleft(errand)
            self._lose(lane.model, failure)
        elif step is Next.WAIT_FOR_THE_SERVER:
            lane.ready.appendleft(errand)
            self._servers.forget(lane.model.base_url)
        elif step is Next.GIVE_UP:
            self._give_up(errand, failure.message)
        else:
            errand.rests_until = clock.now() + tries.rest_after(failure)
            heapq.heappush(self._resting, errand)
            if tries.is_lifeline:
                errand.question = self._control(errand, tries)

    def _log(self, call: InFlightCall, attempt: Attempt) -> None:
        name = call.errand.question.member.model.title
        if attempt.reply.note:
            self._servers.say_once(f"{name}: {attempt.reply.note}")
        if advice := self._budget.advice(call.errand.question):
            self._servers.say_once(f"{name}: {advice}")
        if log.isEnabledFor(logging.INFO):
            log.info("%s", printable(call.describe(attempt)))
