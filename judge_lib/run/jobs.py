"""The items that callers wait for, and the questions that each needs next."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from judge_lib.run.attribution import EXAMPLES, Earlier, Failures, Tries, Wanted
from judge_lib.run.question import Question


@dataclass(slots=True, eq=False)
class _Order:
    """What one caller has submitted."""

    future: "Future[Failures]"
    items_left: int
    failed: Failures = field(default_factory=dict)
    stopped_by: BaseException | None = None

    def deliver(self) -> None:
        if not self.future.set_running_or_notify_cancel():
            return
        if self.stopped_by:
            self.future.set_exception(self.stopped_by)
        else:
            self.future.set_result(self.failed)


@dataclass(slots=True, eq=False)
class Job:
    """The work on one item, which any number of callers may wait for."""

    name: str
    wanted: Wanted
    tries: Mapping[str, Tries]  # for the questions that do not begin as usual, by key
    failed: Failures
    orders: list[_Order] = field(default_factory=list)
    open_questions: int = 0
    stopped_by: BaseException | None = None
    outage: BaseException | None = None  # It went on without a judge, for this reason.

    @property
    def is_wanted(self) -> bool:
        if self.stopped_by:
            return False
        return not all(order.future.cancelled() for order in self.orders)


class Jobs:
    """One job for each name, however often it is submitted. The runner's lock guards this."""

    def __init__(self) -> None:
        self.ended = 0
        self._by_name: dict[str, Job] = {}
        self._unopened: deque[Job] = deque()

    def add(self, items: Mapping[str, Wanted], earlier: Earlier) -> "Future[Failures]":
        order = _Order(Future(), len(items))
        failed: dict[str, Failures] = {}  # by item
        for key, given_up in earlier.failed.items():
            failed.setdefault(given_up.item, {})[key] = given_up
        for name, wanted in items.items():
            if name not in self._by_name:
                self._by_name[name] = Job(name, wanted, earlier.tries, failed.get(name, {}))
                self._unopened.append(self._by_name[name])
            job = self._by_name[name]
            job.orders.append(order)
            job.stopped_by = None  # A call of a stopped job may still be under way.
        if not items:
            order.deliver()
        return order.future

    def next_unopened(self) -> Job | None:
        return self._unopened.popleft() if self._unopened else None

    def next_questions(self, job: Job) -> Sequence[Question]:
        """The job's next round. If it has none, the job ends, and its callers are told."""
        questions = job.wanted(job.failed.keys()) if job.is_wanted else ()
        if not questions:
            self._end(job)
        return questions

    def sample_of_unopened(self) -> Iterator[Question]:
        """A few questions from all over the queue, since neighbours often share a problem."""
        step = max(1, len(self._unopened) // EXAMPLES)
        for position in range(len(self._unopened) - 1, -1, -step):
            yield from self._unopened[position].wanted(())

    def stop(self, cause: BaseException) -> None:
        """Each job ends as soon as it has no open question."""
        self._unopened.clear()
        for job in list(self._by_name.values()):
            job.stopped_by = job.stopped_by or cause
            if not job.open_questions:
                self._end(job)

    def _end(self, job: Job) -> None:
        del self._by_name[job.name]
        self.ended += 1
        for order in job.orders:
            order.failed.update(job.failed)
            order.stopped_by = order.stopped_by or job.stopped_by or job.outage
            order.items_left -= 1
            if not order.items_left:
                order.deliver()
