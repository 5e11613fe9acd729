"""The event loop that makes every live call.

Calls run on worker threads, and every decision is made under one lock. Each event, such as the end
of a call, goes through `Runner._handle`, which then starts all the calls that may start. The rules
live in `congestion`, `retries`, `health` and `budget`; this module only applies them.
"""

import heapq
import itertools
import logging
import math
import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from judge_lib.client.chat import CallObserver
from judge_lib.client.discovery import ServerInfo
from judge_lib.client.failures import SERVER_NOT_READY, Failure, FailureKind
from judge_lib.client.model import Model
from judge_lib.client.reply import Reply
from judge_lib.run import clock, congestion, retries
from judge_lib.run.attempt import Attempt
from judge_lib.run.budget import BillLookup, Budget
from judge_lib.run.folder import Setup
from judge_lib.run.health import FailureEvidence, HealthCheck
from judge_lib.run.jobs import (
    FailedRequest,
    Job,
    Jobs,
    ModelQueue,
    NextQuestions,
    Outcome,
    Overrides,
    PendingRequest,
)
from judge_lib.run.ledger import Ledger
from judge_lib.run.question import PanelMember, Question
from judge_lib.run.retries import Retries
from judge_lib.run.servers import (
    Connection,
    ModelCheck,
    QueuePosition,
    ServerQueue,
    Servers,
    assumptions_about,
)
from judge_lib.text import counted, printable

T = TypeVar("T")
log = logging.getLogger("judge_lib")
_NO_OVERRIDES = Overrides()


class Stopped(Exception):
    """Every further call would fail too. The message says why."""


def wait_for(work: "Future[Outcome]") -> Outcome:
    """Wait for submitted work. If the wait is interrupted, no further call is made for it."""
    try:
        clock.wait(work)
    finally:
        work.cancel()
    return work.result()


@dataclass
class _Call(CallObserver):
    """One attempt in flight. Its methods run on a worker thread, without the lock."""

    request: PendingRequest
    connection: Connection
    number: int
    ticket: congestion.Ticket
    server_queue: ServerQueue
    position: QueuePosition
    reserved: float | None
    budget: Budget
    ledger: Ledger
    handle: Callable[[Callable[[], None]], None]  # It runs an event under the runner's lock.

    def __post_init__(self) -> None:
        self.started = clock.now()
        self.started_unix_time = time.time()
        self.judge_had_answered_since_failure = self.request.evidence.judge_answered_since

    def send(self) -> Reply:
        return self.connection.client.complete(self.request.question.prompt(), self)

    def on_generation_id(self, generation_id: str) -> None:
        if self.reserved is not None:
            record = self.ledger.record_generation_id
            self.handle(partial(record, self.request.question, self.reserved, generation_id))

    def on_provider(self, name: str) -> None:
        self.handle(partial(self.lower_reservation, name))

    def lower_reservation(self, provider: str) -> None:
        """Reserve only this provider's worst case. This method needs the lock."""
        if self.reserved:
            self.reserved = self.budget.lower(self.request.question, self.reserved, provider)

    def on_output(self) -> None:
        if not self.position.has_output:
            self.handle(partial(self.server_queue.on_first_output, self.position))
        self.server_queue.on_output()

    def queued_until(self) -> float:
        return self.server_queue.queued_until(self.position)


class Runner:
    """Runs submitted items to completion. Any thread may submit at any time.

    `workers` is the maximum concurrency; without it, the concurrency starts low and grows.
    `answered` holds questions of earlier runs, from which health checks can be made.
    """

    def __init__(
        self,
        setup: Setup,
        ledger: Ledger,
        budget: Budget,
        workers: int | None = None,
        answered: Iterable[Question] = (),
    ) -> None:
        maximum = clock.make_room_for_threads(workers or congestion.DEFAULT_MAX_CONCURRENCY)
        if workers and maximum < workers:
            log.warning("This process's limits leave room for only %d workers.", maximum)
        initial = min(maximum, workers or congestion.INITIAL_CONCURRENCY)
        self.in_flight = 0
        self.slowed_by = ""  # why a request that is ready cannot start, for the progress line
        self._max_concurrency = maximum
        self._members = members = setup.all_members
        self._spare_votes = len(setup.panel.order) - setup.panel.needed if setup.panel else 0
        self._ledger = ledger
        self._threads = clock.Threads()
        self._lock = threading.RLock()  # It guards all that follows.
        self._budget = budget
        self._bill_lookup = BillLookup(ledger, members, self._in_background)
        self._servers = Servers([member.model for member in members], initial, maximum)
        self._model_check = ModelCheck(members, ledger)
        self._jobs = Jobs()
        self._queues: dict[tuple[Model, str], ModelQueue] = {}  # in the panel's order
        self._pending: dict[PendingRequest, None] = {}  # an ordered set
        self._delayed: list[PendingRequest] = []  # a heap, by the time of the next attempt
        self._models_down: dict[Model, Stopped] = {}
        self._call_numbers = itertools.count(1)
        self._is_discovering = False
        self._has_new_work = False
        self._next_wakeup = math.inf
        self._idle_waiters: list[Future[None]] = []
        self._warnings_shown: set[str] = set()
        for member in members:
            self._queue_of(member)
        for question in answered:
            self._queue_of(question.member).history.add_example(question, seconds=0)

    @property
    def items_finished(self) -> int:
        """How many submitted items need no further call."""
        return self._jobs.finished

    def submit(
        self, items: Mapping[str, NextQuestions], overrides: Overrides = _NO_OVERRIDES
    ) -> "Future[Outcome]":
        """Work on items, by name. An item that is already being worked on is shared.

        The future raises whatever stopped the work. Once it is cancelled, no new call is made.
        """
        with self._lock:
            future = self._jobs.add(items, overrides)
            if not self._pending and overrides is _NO_OVERRIDES:
                for traffic in self._servers.traffic.values():
                    traffic.restart()
            for model in list(self._models_down):  # New work tries it again, after its pause.
                if self._servers.traffic[model].paused_until <= clock.now():
                    del self._models_down[model]
            # Ctrl-C may strike the caller's thread at any point, so a worker starts the calls.
            if not self._has_new_work:
                self._in_background(lambda: None, self._on_new_work)
                self._has_new_work = True
        return future

    def submit_health_checks(
        self, members: Sequence[PanelMember], count: int, others: Sequence[Question]
    ) -> "Future[Outcome]":
        """Send each member `count` health checks, with one attempt each."""

        def until_ended(check: HealthCheck, given_up: Collection[str]) -> list[Question]:
            has_ended = check.key in given_up or self._ledger.is_answered(check)
            return [] if has_ended else [check]

        with self._lock:
            checks = []
            for member in members:
                checks += self._queue_of(member).history.health_checks(member, count, others)
            items = {check.item_id: partial(until_ended, check) for check in checks}
            one_attempt = {check.key: Retries(fixed_attempts=1) for check in checks}
            return self.submit(items, Overrides(one_attempt))

    def drain(self, cause: BaseException) -> None:
        """Stop, and wait for the calls in flight, so that their answers are kept."""
        idle = self.stop(cause)
        if not idle.done():
            calls = counted(self.in_flight, "call")
            abandon = "Ctrl-C now abandons them, and they may be billed all the same."
            log.warning("Starting no new call, and waiting for %s in flight. %s", calls, abandon)
        clock.wait(idle)

    def stop(self, cause: BaseException) -> "Future[None]":
        """Make no further call for the work submitted so far. Later work gets a fresh start.

        The future is done once no call is in flight.
        """
        with self._lock:
            self._jobs.stop(cause)
            self._delayed.clear()
            self._models_down.clear()
            self._servers.connections.clear()
            for traffic in self._servers.traffic.values():
                traffic.end_backoff()
            for queue in self._queues.values():
                queue.ready.clear()
                queue.breaker.close()
            for request in list(self._pending):
                if not request.is_in_flight:
                    self._close(request)
            idle: Future[None] = Future()
            self._idle_waiters.append(idle)
            self._notify_if_idle()
            return idle

    # Events

    def _handle(self, event: Callable[[], None]) -> None:
        """Apply an event, and start every call that it allows."""
        with self._lock:
            try:
                event()
                self._start_calls()
            except OSError as error:
                self.stop(Stopped(f"the journal cannot be written ({error.strerror or error})"))
            except Exception as error:  # The callers' futures raise it.
                self.stop(error)
                log.info("Stopped: %s", printable(str(error)))
            self._notify_if_idle()

    def _in_background(self, work: Callable[[], T], then: Callable[[T | Exception], None]) -> None:
        """Run `work` without the lock, and handle its result or its exception as an event."""

        def result_or_exception() -> T | Exception:
            try:
                return work()
            except Exception as error:
                return error

        self._threads.start(result_or_exception, lambda result: self._handle(partial(then, result)))

    def _wake_at(self, moment: float) -> None:
        def wake() -> None:
            if self._next_wakeup == moment:  # An earlier wake-up may have replaced this one.
                self._next_wakeup = math.inf

        if moment < self._next_wakeup:
            clock.later(moment - clock.now(), partial(self._handle, wake))
            self._next_wakeup = moment

    def _on_new_work(self, _: object) -> None:
        self._has_new_work = False
        self._bill_lookup.start()

    def _notify_if_idle(self) -> None:
        while self._idle_waiters and not self.in_flight:
            self._idle_waiters.pop().set_result(None)

    def _warn_once(self, message: str) -> None:
        if message not in self._warnings_shown:
            self._warnings_shown.add(message)
            log.warning("%s", printable(message))

    # Starting calls

    def _start_calls(self) -> None:
        while self._delayed and self._delayed[0].retry_at <= clock.now():
            request = heapq.heappop(self._delayed)
            request.queue.ready.appendleft(request)
        self.slowed_by = ""
        while self._fill_queues() and self._servers_are_discovered():
            if not self._start_one_call():
                break
        if self._delayed:
            self._wake_at(self._delayed[0].retry_at)

    def _start_one_call(self) -> bool:
        """Start a call from any queue, and return whether one could start."""
        obstacles = []
        # A panel's later members go first, so that proofs are finished before new ones begin.
        for queue in reversed(self._queues.values()):
            if queue.ready:
                obstacle = self._try_to_start(queue)
                if obstacle is None:
                    return True
                obstacles.append(obstacle)
        self.slowed_by = next(filter(None, obstacles), "")
        return False

    def _try_to_start(self, queue: ModelQueue) -> str | None:
        """Start the queue's first request. Return None if it started, or else why it could not."""
        if queue.breaker.is_open and not self._put_probe_first(queue):
            return congestion.SERVER_ERRORS
        request = queue.ready[0]
        traffic = self._servers.traffic[queue.model]
        if clock.now() < traffic.paused_until:
            self._wake_at(traffic.paused_until)
        cap = request.concurrency_cap
        if not cap and request.retries.keeps_failing:
            # Other models may keep the server full, so it must take the slot of a call that ends.
            cap = traffic.known_capacity
        obstacle = traffic.obstacle(cap)
        if obstacle is not None:
            return obstacle
        is_full = self.in_flight >= self._max_concurrency
        if is_full or not self._servers.queues[queue.model.base_url].has_room:
            return ""
        member = request.question.member
        if not self._budget.knows(member):
            self._budget.set_prices(member, self._servers.connections[queue.model].info)
        reservation = self._budget.reservation(request.question)
        if self._budget.fits(request.question, reservation):
            self._send(request, reservation, cap)
            return None
        if not self._budget.has_reservations:
            if not self._bill_lookup.is_pending:
                raise self._budget.exhausted_error(reservation)
            self._wake_at(self._bill_lookup.deadline)
        return "the budget"

    def _send(self, request: PendingRequest, reservation: float | None, cap: int | None) -> None:
        model = request.queue.model
        self._budget.reserve(request.question, reservation)
        request.queue.ready.popleft()
        request.is_in_flight = True
        request.queue.in_flight += 1
        self.in_flight += 1
        server_queue = self._servers.queues[model.base_url]
        call = _Call(
            request=request,
            connection=self._servers.connections[model],
            number=next(self._call_numbers),
            ticket=self._servers.traffic[model].start_call(cap),
            server_queue=server_queue,
            position=server_queue.enter(),
            reserved=reservation,
            budget=self._budget,
            ledger=self._ledger,
            handle=self._handle,
        )
        try:
            self._in_background(call.send, partial(self._on_call_ended, call))
        except RuntimeError:  # The system allows no more threads.
            message = "no thread can be started. Use fewer --workers"
            self._on_call_ended(call, Reply(failure=Failure(FailureKind.RATE_LIMITED, message)))

    def _put_probe_first(self, queue: ModelQueue) -> bool:
        """Return whether an open circuit's half-open probe can be sent now.

        A call in flight may still close the circuit, so the probe waits for it.
        """
        if queue.in_flight:
            return False
        if not queue.probe:
            first = queue.ready[0]
            probe = self._open(self._probe_question(first, attempt=1), first.job)
            probe.retries.is_probe = True
            queue.probe = probe
        elif queue.probe in queue.ready:
            queue.ready.remove(queue.probe)
        else:  # It is waiting for its next attempt.
            return False
        queue.ready.appendleft(queue.probe)
        return True

    def _probe_question(self, request: PendingRequest, attempt: int) -> HealthCheck:
        """A different health check for each attempt, as far as there are several."""
        question, queue = request.question, request.queue
        waiting = (other.question for other in queue.ready)
        others = itertools.chain([question], waiting, self._jobs.sample_unstarted())
        return queue.history.health_checks(question.member, attempt, others)[-1]

    # Opening and closing requests

    def _fill_queues(self) -> bool:
        """Start jobs until every worker has a request. Return whether any request is ready."""
        while True:
            for queue in list(self._queues.values()):
                self._drop_unneeded(queue)
            has_room = len(self._pending) < self._max_concurrency
            if job := self._jobs.pop_unstarted() if has_room else None:
                self._open_next_round(job)
                continue
            waiting = [queue for queue in self._queues.values() if queue.ready]
            # Closing one request may have opened another for a model that is down.
            if not any(queue.model in self._models_down for queue in waiting):
                return bool(waiting)

    def _drop_unneeded(self, queue: ModelQueue) -> None:
        """Close the requests at its front that nobody waits for, or all if its model is down."""
        outage = self._models_down.get(queue.model)
        while queue.ready and (outage or not queue.ready[0].job.is_wanted):
            request = queue.ready.popleft()
            if outage:
                request.job.outage = outage
                self._give_up(request, None)
            else:
                self._close(request)

    def _open_next_round(self, job: Job) -> None:
        for question in self._jobs.next_round(job):
            request = self._open(question, job)
            request.queue.ready.append(request)

    def _open(self, question: Question, job: Job) -> PendingRequest:
        request = PendingRequest(
            question,
            job,
            self._queue_of(question.member),
            job.overrides.retries.get(question.key) or Retries(),
            job.overrides.evidence.get(question.key) or FailureEvidence(),
        )
        job.pending_requests += 1
        self._pending[request] = None
        return request

    def _give_up(self, request: PendingRequest, failure: Failure | None) -> None:
        if not request.retries.is_probe:
            failed = FailedRequest(request.question, failure, request.retries, request.evidence)
            request.job.given_up[request.question.key] = failed
            request.job.count_request(request)
        self._close(request)

    def _close(self, request: PendingRequest) -> None:
        if request.retries.is_probe:
            request.queue.probe = None
        del self._pending[request]
        request.job.pending_requests -= 1
        if not request.job.pending_requests:
            self._open_next_round(request.job)

    def _queue_of(self, member: PanelMember) -> ModelQueue:
        judge = (member.model, member.fingerprint)
        if judge not in self._queues:
            self._queues[judge] = ModelQueue(member.model)
        return self._queues[judge]

    # Discovery

    def _servers_are_discovered(self) -> bool:
        """Return whether calls may start. If not, start or schedule discovery."""
        models = [m for m in self._servers.undiscovered() if m not in self._models_down]
        if not models or self._is_discovering:
            return not models
        paused_until = max(self._servers.traffic[model].paused_until for model in models)
        if clock.now() < paused_until:
            self._wake_at(paused_until)
        else:
            self._in_background(partial(self._servers.discover, models), self._on_discovery)
            self._is_discovering = True
        return False

    def _on_discovery(self, results: Mapping[Model, ServerInfo | Failure] | Exception) -> None:
        self._is_discovering = False
        if isinstance(results, Exception):
            raise results
        for model, result in results.items():
            if isinstance(result, ServerInfo):
                self._servers.connect(model, result)
            else:
                self._servers.traffic[model].on_server_not_ready(result)
                self._mark_down_if_outage(model, result)
        connections = self._servers.connections
        if mismatch := self._model_check.mismatch_in_discovery(connections):
            raise Stopped(mismatch)
        for member in self._members:
            if connection := connections.get(member.model):
                self._budget.set_prices(member, connection.info)
                for note in assumptions_about(member.model, connection.info):
                    self._warn_once(note)

    def _mark_down_if_outage(self, model: Model, failure: Failure) -> None:
        load = self._servers.traffic[model].load
        if retries.is_outage(failure, load.controller.backoff_rounds, load.was_reached):
            self._mark_down(model, failure)

    def _mark_down(self, model: Model, failure: Failure) -> None:
        """Go on without a model if a proof can still pass without it, and otherwise stop."""
        cause = f"{model.name}: {failure.message}"
        self._models_down[model] = Stopped(f"{cause}. The other judges have decided what they can")
        lost_votes = sum(member.model in self._models_down for member in self._members)
        if lost_votes > self._spare_votes:
            raise Stopped(cause)

    # Ending calls

    def _on_call_ended(self, call: _Call, reply: Reply | Exception) -> None:
        request = call.request
        request.is_in_flight = False
        request.queue.in_flight -= 1
        self.in_flight -= 1
        self._servers.traffic[request.queue.model].end_call(call.ticket)
        call.server_queue.leave(call.position)
        if isinstance(reply, Reply) and reply.failure and not reply.provider:
            # A failed call may be charged its reservation. Its provider is unknown, so assume
            # that of the last billed call.
            call.lower_reservation(self._budget.latest_provider(request.question))
        self._budget.release(call.reserved)
        if isinstance(reply, Exception):
            raise reply
        attempt = self._record(call, reply)
        if attempt.failure and not retries.is_answer(attempt.failure):
            self._on_failure(call, attempt.failure)
        else:
            self._on_answer(call, attempt)

    def _record(self, call: _Call, reply: Reply) -> Attempt:
        question, info = call.request.question, call.connection.info
        served = "" if reply.failure else reply.model
        if mismatch := self._model_check.mismatch_in_reply(question.member, served):
            failure = Failure(FailureKind.WRONG_MODEL, mismatch, may_be_billed=True)
            reply = replace(reply, failure=failure)
        listed_price = info.price_at(reply.provider)
        attempt = Attempt.of(question, reply, call.reserved, listed_price)
        self._ledger.record(question, attempt, call.started_unix_time)
        title = question.member.model.title
        for note in filter(None, (reply.note, self._budget.advice(question))):
            self._warn_once(f"{title}: {note}")
        if log.isEnabledFor(logging.INFO):
            log.info("%s", printable(f"{title} {attempt.describe(clock.now() - call.started)}"))
        return attempt

    def _on_answer(self, call: _Call, attempt: Attempt) -> None:
        request, queue = call.request, call.request.queue
        self._servers.traffic[queue.model].on_answer()
        queue.breaker.close()
        queue.history.record_answer(call.number)
        if not attempt.failure and not request.retries.failures:
            queue.history.add_example(request.question, clock.now() - call.started)
        request.job.count_request(request)
        self._close(request)

    def _on_failure(self, call: _Call, failure: Failure) -> None:
        """Slow down, and then retry the request, give it up, or stop the run."""
        request, queue = call.request, call.request.queue
        model = queue.model
        traffic = self._servers.traffic[model]
        reduced_concurrency = traffic.on_failure(call.ticket, failure)
        if not request.job.is_wanted:
            self._close(request)
            return
        if failure.kind is FailureKind.WRONG_MODEL:
            raise Stopped(f"{model.name}: {failure.message}")
        if failure.kind in SERVER_NOT_READY:
            queue.ready.appendleft(request)
            self._servers.disconnect(model.base_url)
            self._mark_down_if_outage(model, failure)
            return
        will_retry = request.retries.should_retry(failure, model, reduced_concurrency)
        if will_retry and failure.kind is FailureKind.RATE_LIMITED:
            self._warn_once(f"{model.title} is slowed by {congestion.cause_of(failure)}.")
        else:
            queue.breaker.record_failure(request.question, failure)
            queue.history.record_failure(request.question, failure, call.number, request.evidence)
            request.evidence.has_recurred = call.judge_had_answered_since_failure
        if will_retry:
            if request.retries.has_one_attempt_left(failure, model):
                request.concurrency_cap = call.server_queue.safe_concurrency(call.position)
            self._schedule_retry(request, failure)
        elif request.retries.is_probe:
            queue.ready.appendleft(request)
            self._mark_down(model, failure)
        else:
            self._give_up(request, failure)

    def _schedule_retry(self, request: PendingRequest, failure: Failure) -> None:
        request.retry_at = clock.now() + request.retries.delay_after(failure)
        heapq.heappush(self._delayed, request)
        if request.retries.is_probe:
            request.question = self._probe_question(request, request.retries.failures + 1)
