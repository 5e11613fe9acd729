"""Whether to ask again, when to stop, and whose fault a failure is. This keeps promises 1 and 2.

An error does not say whose fault it is: a broken judge can look like a bad proof, and a bad proof
like a broken judge. So we ask the judge, with controls that it is known to be able to answer.

**Asking again** (`Tries`). A question gets a few attempts, and is then given up. No failure is
final: the next command, or the next `Grader`, begins anew.

**No proof can stop the work** (`Health`). When a judge's calls keep failing, it gets no more of
them until one that is under way is answered, or else a control is. Only a control that is given up
too stops the work.

**A 0 is the proof's own** (`Trials`). A question is to blame only if it has failed three times, and
the judge answered every one of several controls both before and after its last attempt. The first
controls rule out an outage that was about to end, and the second one that had just begun.
"""

import threading
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from enum import Enum, auto
from itertools import chain
from typing import NamedTuple, Protocol

from judge_lib.client.failures import Failure, Kind
from judge_lib.run import world
from judge_lib.run.controls import Control, controls_for
from judge_lib.run.ledger import Answer
from judge_lib.run.pacing import TURNED_AWAY, Pace
from judge_lib.run.question import Question, Seat

# Other failures, such as a refusal, would come again, and get one attempt.
_ATTEMPTS = {
    Kind.SERVER_ERROR: 5,  # It is free, and often passes.
    Kind.NO_SCORE: 3,
    Kind.EMPTY: 3,
    Kind.TIMEOUT: 2,  # These two are billed in full.
    Kind.CUT_OFF: 2,
}
# A call that is turned away has not been tried. These limits are on the waiting.
_WAVES = 8  # in a row at one server: over a minute
_WAVES_WHILE_LOADING = 24  # about ten minutes
_TIMES_TURNED_AWAY = 12  # for one question, while the server takes others
_DOUBT_AFTER = 4  # questions that fail with no answer between them
_FAILURES_FOR_BLAME = 3
_WRONG_ZEROS = 0.01  # of right proofs, at the worst: half of what is promised
_TRIAL_ROUNDS = 5  # Even a healthy judge fails a control now and then.
_EXAMPLES = 8  # These many of a judge's latest questions are kept, to make controls of.


class Next(Enum):
    """What follows a failed attempt."""

    WAIT_FOR_THE_SERVER = auto()
    ASK_AGAIN = auto()
    GIVE_UP = auto()
    STOP = auto()


def is_outage(failure: Failure, pace: Pace) -> bool:
    """Whether a server has been away for too long. One that has answered may be restarting."""
    if failure.kind is Kind.UNREACHABLE:
        return not pace.was_reached or pace.waves_in_a_row >= _WAVES
    return failure.kind is Kind.LOADING and pace.waves_in_a_row >= _WAVES_WHILE_LOADING


@dataclass(slots=True)
class Tries:
    """The one count of a question's attempts."""

    failures: int = 0
    allowed: int | None = None  # None for as many as the latest failure's kind gets
    turned_away: int = 0
    is_lifeline: bool = False  # It is the control on which the work depends.

    def after(self, failure: Failure, pace: Pace) -> Next:
        """Count a failure."""
        if failure.kind is Kind.WRONG_JUDGE or is_outage(failure, pace):
            return Next.STOP
        if failure.kind in TURNED_AWAY and self._may_wait(failure, pace):
            return Next.WAIT_FOR_THE_SERVER
        self.failures += 1
        if self.failures < self._allowed_after(failure):
            return Next.ASK_AGAIN
        return Next.STOP if self.is_lifeline else Next.GIVE_UP

    def _may_wait(self, failure: Failure, pace: Pace) -> bool:
        """One proof can be refused as a rate limit for ever, if it is over a limit on tokens."""
        if failure.kind is not Kind.RATE_LIMITED:
            return True
        self.turned_away += 1
        return self.turned_away < _TIMES_TURNED_AWAY and pace.waves_in_a_row < _WAVES

    def _allowed_after(self, failure: Failure) -> int:
        usual = _ATTEMPTS.get(failure.kind, 1)
        if self.is_lifeline and failure.kind is not Kind.FATAL:
            return max(usual, _FAILURES_FOR_BLAME)  # Each attempt has another control.
        return self.allowed or usual


def is_an_answer(failure: Failure | None) -> bool:
    """A score that the proof has planted is no vote, but the judge has done its work.

    It is not asked again, or else a proof could multiply its own cost.
    """
    return failure is None or failure.kind is Kind.QUOTED


def has_had_its_rounds(answer: Answer, token_limit: int) -> bool:
    """Whether a batch service has tried a question often enough, at this token limit.

    No control can be sent there, so what the service itself fails at, such as a batch that
    expires, is not counted. Nothing is blamed: live calls would try the question again.
    """
    of_the_service = {*TURNED_AWAY, Kind.SERVER_ERROR, Kind.TIMEOUT, Kind.FATAL}
    at_this_limit = [kind for kind, limit in answer.failures if limit == token_limit]
    counted = [kind for kind in at_this_limit if kind not in of_the_service]
    return len(counted) >= _FAILURES_FOR_BLAME


class Health:
    """What one judge's latest calls have shown. The runner holds its lock around every use."""

    def __init__(self) -> None:
        self._answered: deque[Question] = deque(maxlen=_EXAMPLES)
        self._failed: deque[Question] = deque(maxlen=_EXAMPLES)
        self._failing: set[str] = set()  # the keys of those that have failed since its last answer
        self._claims_to_be_down = False

    @property
    def is_in_doubt(self) -> bool:
        return self._claims_to_be_down or len(self._failing) >= _DOUBT_AFTER

    def trust_again(self) -> None:
        self._failing.clear()
        self._claims_to_be_down = False

    def note_answer(self, question: Question, tries: Tries, has_score: bool) -> None:
        self.trust_again()
        # A question that has ever failed would make a poor control.
        if has_score and not tries.failures and not question.is_control:
            self._answered.appendleft(question)

    def note_failure(self, question: Question, failure: Failure) -> None:
        self._failing.add(question.key)
        self._claims_to_be_down |= failure.kind in (Kind.FATAL, Kind.RATE_LIMITED)
        if not question.is_control:
            self._failed.appendleft(question)

    def controls(self, seat: Seat, count: int, others: Iterable[Question]) -> list[Control]:
        """`others` are questions for which a stand-in may be made, if none has been answered."""
        return controls_for(seat, self._answered, chain(self._failed, others), count)


def controls_needed(votes: int) -> int:
    """How many controls a check has, for a panel of so many votes.

    Let a judge fail calls at random, at the rate p. A right proof is blamed if it fails n times,
    for any n from 3 on, and 2k controls are answered. That chance is p^3 (1 - p)^(2k - 1), which
    is highest at p = 3 / (2k + 2). Any one of the votes may be blamed so.

    >>> [controls_needed(votes) for votes in (1, 3, 9)]
    [3, 4, 6]
    """
    controls = 1
    while True:
        answered = 2 * controls - 1
        worst_rate = _FAILURES_FOR_BLAME / (_FAILURES_FOR_BLAME + answered)
        chance = worst_rate**_FAILURES_FOR_BLAME * (1 - worst_rate) ** answered
        if votes * chance <= _WRONG_ZEROS:
            return controls
        controls += 1


class GivenUp(NamedTuple):
    question: Question
    failures: int


# The questions that an item needs next, but for those whose keys are given.
Wanted = Callable[[Collection[str]], Sequence[Question]]
Failures = dict[str, GivenUp]  # by the question's key


class Asker(Protocol):
    """What a trial needs of the runner."""

    def submit(
        self, items: Mapping[str, Wanted], tries: Mapping[str, Tries] | None = None
    ) -> "Future[Failures]": ...

    def controls(self, seat: Seat, count: int, others: Iterable[Question]) -> list[Control]: ...


class Trials:
    """Finds out which failures are their proofs' own, for any number of threads."""

    def __init__(self, asker: Asker, votes: int) -> None:
        self._blamed: dict[str, frozenset[str]] = {}  # the keys of those questions, by item
        self._asker = asker
        self._controls = controls_needed(votes)
        self._checking = threading.Lock()
        self._checks_begun: Counter[str] = Counter()  # by account
        self._latest: dict[str, tuple[int, int]] = {}  # a check's number, and its answered controls

    def blamed_for(self, item: str) -> frozenset[str]:
        """The keys of the questions that have failed through this item's own fault."""
        return self._blamed.get(item, frozenset())

    def hold(
        self, failed: Failures, items: Mapping[str, Wanted], is_open: Callable[[str], bool]
    ) -> None:
        """Try the questions of the items that are still open, until each is answered or blamed.

        It ends sooner if a judge answers no control, and raises whatever stops the runner.
        """
        suspects = _of_open_items(failed, is_open)
        before = self._check(suspects)
        for _ in range(_TRIAL_ROUNDS):
            if not suspects or 0 in before.values():
                return
            failed, among = self._ask_again(suspects, items)
            still_failing = _of_open_items(failed, is_open)
            after = self._check(still_failing)
            for key in suspects.keys() & still_failing.keys():
                question = suspects[key].question
                account = question.seat.account
                fewest_answered = min(before[account], among[account], after[account])
                if fewest_answered == self._controls:
                    self._blamed[question.item_id] = self.blamed_for(question.item_id) | {key}
                    del still_failing[key]
            suspects = still_failing
            accounts = {suspect.question.seat.account for suspect in suspects.values()}
            before = {account: after[account] for account in accounts}

    def _ask_again(
        self, suspects: Failures, items: Mapping[str, Wanted]
    ) -> tuple[Failures, dict[str, int]]:
        """Returns what failed again, and how the controls among them fared.

        A server may fail a crowd of calls and yet answer a few, so a crowd takes controls along.
        """
        names = [suspect.question.item_id for suspect in suspects.values()]
        tries = {key: Tries(s.failures, _FAILURES_FOR_BLAME) for key, s in suspects.items()}
        retried = self._asker.submit({name: items[name] for name in names}, tries)
        try:
            accounts = [suspect.question.seat.account for suspect in suspects.values()]
            among = dict.fromkeys(accounts, self._controls)
            if len(set(names)) > self._controls:
                among = self._check(suspects)
            return outcome_of(retried), among
        finally:
            retried.cancel()

    def _check(self, suspects: Failures) -> dict[str, int]:
        """How many controls each of their judges answers, in a check that begins from now on.

        Callers that wait for a check at the same time share the next one.
        """
        if not suspects:
            return {}
        questions = [suspect.question for suspect in suspects.values()]
        seats = {question.seat.account: question.seat for question in questions}
        too_early = self._checks_begun.copy()
        with self._checking:
            unchecked = [
                seat
                for account, seat in seats.items()
                if self._latest.get(account, (0, 0))[0] <= too_early[account]
            ]
            self._send_controls(unchecked, questions)
            return {account: self._latest[account][1] for account in seats}

    def _send_controls(self, seats: Sequence[Seat], others: Sequence[Question]) -> None:
        controls = []
        for seat in seats:
            self._checks_begun[seat.account] += 1
            controls += self._asker.controls(seat, self._controls, others)
        items = {control.item_id: _once(control) for control in controls}
        tries = {control.key: Tries(allowed=1) for control in controls}
        failed = outcome_of(self._asker.submit(items, tries))
        unanswered = Counter(control.question.seat.account for control in failed.values())
        for seat in seats:
            answered = self._controls - unanswered[seat.account]
            self._latest[seat.account] = (self._checks_begun[seat.account], answered)


def outcome_of(work: "Future[Failures]") -> Failures:
    """Wait for the work. If the wait is interrupted, no further call is made for it."""
    try:
        world.wait(work)
    finally:
        work.cancel()
    return work.result()


def _of_open_items(failed: Failures, is_open: Callable[[str], bool]) -> Failures:
    return {key: one for key, one in failed.items() if is_open(one.question.item_id)}


def _once(question: Question) -> Wanted:
    rounds = iter([[question]])
    return lambda _: next(rounds, [])
