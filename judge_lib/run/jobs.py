"""The runner's work: submitted items, and each model's queue of pending requests.

A job is the work on one item. It goes in rounds, because a panel's next question depends on the
votes so far. Each question of the current round is a pending request.
"""

from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import NamedTuple

from judge_lib.client.failures import Failure
from judge_lib.client.model import Model
from judge_lib.run.health import EXAMPLES_KEPT, CallHistory, CircuitBreaker, FailureEvidence
from judge_lib.run.question import Question
from judge_lib.run.retries import Retries

# Returns the questions that an item needs next, given the keys of those that were given up.
NextQuestions = Callable[[Collection[str]], Sequence[Question]]


class FailedRequest(NamedTuple):
    """A request that was given up. It has no `failure` of its own if its model was down."""

    question: Question
    failure: Failure | None
    retries: Retries
    evidence: FailureEvidence

    @property
    def item_id(self) -> str:
        """The item that it is about."""
        return self.question.item_id

    @property
    def fingerprint(self) -> str:
        """The judge that failed."""
        return self.question.member.fingerprint


@dataclass(slots=True)
class Outcome:
    """How the requests of one submission went. The counters are by fingerprint."""

    given_up: dict[str, FailedRequest] = field(default_factory=dict)  # by the question's key
    requests: Counter[str] = field(default_factory=Counter)
    requests_with_failure: Counter[str] = field(default_factory=Counter)


class Overrides(NamedTuple):
    """Questions that do not start as usual, by key."""

    retries: Mapping[str, Retries] = {}  # These start with this count and limit.
    evidence: Mapping[str, FailureEvidence] = {}
    skipped: Mapping[str, FailedRequest] = {}  # These stay given up.


@dataclass(slots=True, eq=False)
class _Submission:
    """The items that one caller waits for."""

    future: "Future[Outcome]"
    items_left: int
    outcome: Outcome = field(default_factory=Outcome)
    stopped_by: BaseException | None = None

    def deliver(self) -> None:
        if not self.future.set_running_or_notify_cancel():
            return
        if self.stopped_by:
            self.future.set_exception(self.stopped_by)
        else:
            self.future.set_result(self.outcome)


@dataclass(slots=True, eq=False)
class Job:
    """The work on one item, which any number of callers may wait for."""

    name: str
    next_questions: NextQuestions
    overrides: Overrides
    given_up: dict[str, FailedRequest]
    submissions: list[_Submission] = field(default_factory=list)
    pending_requests: int = 0
    stopped_by: BaseException | None = None
    outage: BaseException | None = None  # why it had to do without one of its judges

    @property
    def is_wanted(self) -> bool:
        """Whether any caller still waits for it."""
        if self.stopped_by:
            return False
        return not all(submission.future.cancelled() for submission in self.submissions)

    def count_request(self, request: "PendingRequest") -> None:
        """Add a request that has ended to its callers' outcomes."""
        fingerprint = request.question.member.fingerprint
        has_failed = bool(request.retries.failures) or request.question.key in self.given_up
        for submission in self.submissions:
            submission.outcome.requests[fingerprint] += 1
            submission.outcome.requests_with_failure[fingerprint] += has_failed


class Jobs:
    """One job for each item, however often it is submitted. The runner's lock guards this."""

    def __init__(self) -> None:
        self.finished = 0
        self._by_name: dict[str, Job] = {}
        self._unstarted: deque[Job] = deque()

    def add(self, items: Mapping[str, NextQuestions], overrides: Overrides) -> "Future[Outcome]":
        """Queue the items, and return a future that is done when all of them are."""
        submission = _Submission(Future(), len(items))
        skipped_by_item: dict[str, dict[str, FailedRequest]] = {}
        for key, failed in overrides.skipped.items():
            skipped_by_item.setdefault(failed.item_id, {})[key] = failed
        for name, next_questions in items.items():
            if name not in self._by_name:
                job = Job(name, next_questions, overrides, skipped_by_item.get(name, {}))
                self._by_name[name] = job
                self._unstarted.append(job)
            job = self._by_name[name]
            job.submissions.append(submission)
            job.stopped_by = None  # A stopped job stays here while one of its calls is in flight.
        if not items:
            submission.deliver()
        return submission.future

    def pop_unstarted(self) -> Job | None:
        """The next job to start, if there is one."""
        return self._unstarted.popleft() if self._unstarted else None

    def next_round(self, job: Job) -> Sequence[Question]:
        """The job's next questions. If it has none, the job ends, and its callers are told."""
        questions = job.next_questions(job.given_up.keys()) if job.is_wanted else ()
        if not questions:
            self._finish(job)
        return questions

    def sample_unstarted(self) -> Iterator[Question]:
        """A few questions from all over the queue, since neighbours often share a problem."""
        step = max(1, len(self._unstarted) // EXAMPLES_KEPT)
        for position in range(len(self._unstarted) - 1, -1, -step):
            yield from self._unstarted[position].next_questions(())

    def stop(self, cause: BaseException) -> None:
        """End each job as soon as it has no pending request."""
        self._unstarted.clear()
        for job in list(self._by_name.values()):
            job.stopped_by = job.stopped_by or cause
            if not job.pending_requests:
                self._finish(job)

    def _finish(self, job: Job) -> None:
        del self._by_name[job.name]
        self.finished += 1
        for submission in job.submissions:
            submission.outcome.given_up.update(job.given_up)
            submission.stopped_by = submission.stopped_by or job.stopped_by or job.outage
            submission.items_left -= 1
            if not submission.items_left:
                submission.deliver()


@dataclass(slots=True, eq=False)
class PendingRequest:
    """A question that is ready in its queue, in flight, or waiting for its next attempt."""

    question: Question
    job: Job
    queue: "ModelQueue"
    retries: Retries
    evidence: FailureEvidence
    is_in_flight: bool = False
    retry_at: float = 0.0
    concurrency_cap: int | None = None  # for the last attempt of a request that was lost

    def __lt__(self, other: "PendingRequest") -> bool:
        return self.retry_at < other.retry_at


@dataclass(eq=False)
class ModelQueue:
    """The requests that are ready for one judge, and that judge's health."""

    model: Model
    ready: deque[PendingRequest] = field(default_factory=deque)
    in_flight: int = 0
    breaker: CircuitBreaker = field(default_factory=CircuitBreaker)
    history: CallHistory = field(default_factory=CallHistory)
    probe: PendingRequest | None = None  # the breaker's half-open probe
