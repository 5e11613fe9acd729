"""Whether to ask again, when to stop, and whose fault a failure is. This keeps promises 1 and 2.

An error does not say whose fault it is: a broken judge can look like a bad proof, and a bad proof
like a broken judge. So we ask the judge, with controls that it is known to be able to answer.

**Asking again** (`Tries`). A question gets a few attempts, and is then given up. No failure is
final: the next command, or the next `Grader`, begins anew.

**No proof can stop the work** (`Health`). When a judge's calls keep failing, it gets no more of
them until one that is under way is answered, or else a control is: its lifeline. Only if that is
given up too is the judge down. The work then stops, unless the other judges can pass a proof alone.

**A 0 is the proof's own** (`Trials`). A question is to blame only if it has failed three times, and
the judge answered every one of several controls both before and after its last attempt. The first
controls rule out an outage that was about to end, and the second one that had just begun. With x
for a failed call and o for an answered one:

    the proof  controls  the proof  controls
    x x        o o o     x          o o o       to blame
    x x        o o o     o                      answered after all
    x x        o x o     x          o o o       the judge is shaky, so the trial goes on from here
    x x        x x x                            an outage

What no control can show is a fault that strikes the same proofs every time, and no others.
"""

import logging
import threading
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from enum import Enum, auto
from itertools import chain
from typing import NamedTuple, Protocol

from judge_lib.client.failures import Failure, FailureKind
from judge_lib.run import clock
from judge_lib.run.congestion import TURNED_AWAY, Pace, back_off
from judge_lib.run.health import Control, controls_for
from judge_lib.run.ledger import Answer
from judge_lib.run.question import PanelMember, Question
from judge_lib.text import printable

# Other failures, such as a refusal, would come again, and get one attempt.
_ATTEMPTS = {
    FailureKind.SERVER_ERROR: 5,  # It is free, and often passes.
    FailureKind.NO_SCORE: 3,
    FailureKind.EMPTY: 3,
    FailureKind.TIMEOUT: 2,  # These two are billed in full.
    FailureKind.TRUNCATED: 2,
}
_OF_THE_SERVER = {FailureKind.SERVER_ERROR, FailureKind.TIMEOUT}
# A call that is turned away has not been tried. These limits are on the waiting.
_RATE_LIMITS = 12  # for one question: over three minutes, unless the server names the waits
_WAVES_WHILE_AWAY = 8  # over a minute
_WAVES_WHILE_LOADING = 24  # about ten minutes
_DOUBT_AFTER = 4  # questions that fail with no answer between them
_FAILURES_FOR_BLAME = 3
_WRONG_ZEROS = 0.01  # of right proofs, at the worst: half of what is promised
_TRIAL_ROUNDS = 12  # Even a healthy judge fails a control now and then.
EXAMPLES = 8  # So many of a judge's latest questions are kept, to make controls of.


class Next(Enum):
    """What follows a failed attempt."""

    WAIT_FOR_THE_SERVER = auto()  # It is away or loading.
    ASK_AGAIN_UNCOUNTED = auto()  # It had no room.
    ASK_AGAIN = auto()
    GIVE_UP = auto()
    JUDGE_IS_DOWN = auto()
    STOP = auto()


def is_outage(failure: Failure, pace: Pace) -> bool:
    """Whether a server has been away for too long. One that has answered may be restarting."""
    if failure.kind is FailureKind.UNREACHABLE:
        return not pace.was_reached or pace.waves_in_a_row >= _WAVES_WHILE_AWAY
    return failure.kind is FailureKind.LOADING and pace.waves_in_a_row >= _WAVES_WHILE_LOADING


@dataclass(slots=True)
class Tries:
    """The one count of a question's attempts."""

    failures: int = 0
    allowed: int | None = None  # None for as many as the latest failure's kind gets
    rate_limits: int = 0
    is_lifeline: bool = False  # It is the control on which the work depends.

    def after(self, failure: Failure, pace: Pace) -> Next:
        """Count a failure."""
        if failure.kind is FailureKind.WRONG_MODEL:
            return Next.STOP
        if failure.kind in (FailureKind.UNREACHABLE, FailureKind.LOADING):
            return Next.JUDGE_IS_DOWN if is_outage(failure, pace) else Next.WAIT_FOR_THE_SERVER
        if failure.kind is FailureKind.RATE_LIMITED:
            self.rate_limits += 1
            if self.rate_limits < _RATE_LIMITS:  # A proof may be over a limit on tokens for ever.
                return Next.ASK_AGAIN_UNCOUNTED
        self.failures += 1
        if self.failures < self._allowed_after(failure):
            return Next.ASK_AGAIN
        return Next.JUDGE_IS_DOWN if self.is_lifeline else Next.GIVE_UP

    def rest_after(self, failure: Failure) -> float:
        """Seconds until the next attempt. Time cures only what is wrong with the server."""
        if failure.kind is FailureKind.RATE_LIMITED:
            return back_off(self.rate_limits, failure.retry_after)
        if failure.kind in _OF_THE_SERVER:
            return back_off(self.failures, failure.retry_after)
        return 0.0

    def _allowed_after(self, failure: Failure) -> int:
        usual = _ATTEMPTS.get(failure.kind, 1)
        # A second text that draws an error about the account or the settings confirms it.
        if self.is_lifeline and failure.kind is not FailureKind.FATAL:
            return max(usual, _FAILURES_FOR_BLAME)  # Each attempt has another control.
        return self.allowed or usual


def is_an_answer(failure: Failure | None) -> bool:
    """A score that the proof has planted is no vote, but the judge has done its work.

    It is not asked again, or else a proof could multiply its own cost.
    """
    return failure is None or failure.kind is FailureKind.QUOTED


def has_had_its_rounds(answer: Answer, token_limit: int) -> bool:
    """Whether a batch service has tried a question often enough, at this token limit.

    No control can be sent there, so what the service itself fails at, such as a batch that
    expires, is not counted. Nothing is blamed: live calls would try the question again.
    """
    of_the_service = {*TURNED_AWAY, *_OF_THE_SERVER, FailureKind.FATAL}
    at_this_limit = [kind for kind, limit in answer.failures if limit == token_limit]
    counted = [kind for kind in at_this_limit if kind not in of_the_service]
    return len(counted) >= _FAILURES_FOR_BLAME


class Health:
    """What one judge's latest calls have shown. The runner holds its lock around every use."""

    def __init__(self) -> None:
        self._answered: deque[tuple[float, Question]] = deque(maxlen=EXAMPLES)  # with seconds
        self._failed: deque[Question] = deque(maxlen=EXAMPLES)
        self._failing: set[str] = set()  # the keys of those that have failed since its last answer
        self._claims_to_be_down = False

    @property
    def is_in_doubt(self) -> bool:
        return self._claims_to_be_down or len(self._failing) >= _DOUBT_AFTER

    def trust_again(self) -> None:
        self._failing.clear()
        self._claims_to_be_down = False

    def seems_crowded(self, failure: Failure) -> bool:
        """Not every server that has too many calls says so."""
        return failure.kind in _OF_THE_SERVER and self.is_in_doubt

    def note_answer(self, question: Question, tries: Tries, has_score: bool, took: float) -> None:
        self.trust_again()
        # A question that has ever failed would make a poor control.
        if has_score and not tries.failures and not question.is_health_check:
            self._answered.appendleft((took, question))

    def note_failure(self, question: Question, failure: Failure) -> None:
        self._failing.add(question.key)
        self._claims_to_be_down |= failure.kind in (FailureKind.FATAL, FailureKind.RATE_LIMITED)
        if not question.is_health_check:
            self._failed.appendleft(question)

    def controls(self, seat: PanelMember, count: int, others: Iterable[Question]) -> list[Control]:
        """`others` are questions for which a stand-in may be made, if none has been answered.

        The slowest come first, since a stream that breaks now and then spares the quick ones.
        """
        slowest_first = sorted(self._answered, key=lambda answered: -answered[0])
        answered = [question for _, question in slowest_first]
        return controls_for(seat, answered, chain(self._failed, others), count)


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
    why: str

    @property
    def item(self) -> str:
        return self.question.item_id

    @property
    def account(self) -> str:
        return self.question.member.account


# The questions that an item needs next, but for those whose keys are given.
Wanted = Callable[[Collection[str]], Sequence[Question]]
Failures = dict[str, GivenUp]  # by the question's key


class Earlier(NamedTuple):
    """What is known of some questions before their work begins, by key."""

    tries: Mapping[str, Tries] = {}  # These do not get the usual attempts.
    failed: Mapping[str, GivenUp] = {}  # These are not asked.


class Asker(Protocol):
    """What a trial needs of the runner."""

    def submit(self, items: Mapping[str, Wanted], earlier: Earlier) -> "Future[Failures]": ...

    def send_controls(
        self, seats: Sequence[PanelMember], count: int, others: Sequence[Question]
    ) -> "Future[Failures]": ...


class _Checks:
    """A check sends a judge several controls, each once. Any number of threads may ask for one."""

    def __init__(self, asker: Asker, controls: int) -> None:
        self._asker = asker
        self._controls = controls
        self._one_at_a_time = threading.Lock()
        self._begun = 0  # Checks are numbered from 1.
        self._latest: dict[str, int] = {}  # by account, the number of its last whole check
        self._answered: dict[str, int] = {}  # by account, how many controls it answered in that

    def of(self, suspects: Iterable[GivenUp]) -> dict[str, int]:
        """How many controls each of their judges answers, in a check that begins from now on.

        Callers that wait for a check at the same time share the next one.
        """
        questions = [suspect.question for suspect in suspects]
        seats = {question.member.account: question.member for question in questions}
        if not seats:
            return {}
        begun_already = self._begun
        with self._one_at_a_time:
            stale = [seats[name] for name in seats if self._latest.get(name, 0) <= begun_already]
            if stale:
                self._run(stale, questions)
            return {account: self._answered[account] for account in seats}

    def _run(self, seats: Sequence[PanelMember], others: Sequence[Question]) -> None:
        self._begun += 1
        failed = outcome_of(self._asker.send_controls(seats, self._controls, others))
        unanswered = Counter(control.account for control in failed.values())
        for seat in seats:
            self._latest[seat.account] = self._begun
            self._answered[seat.account] = self._controls - unanswered[seat.account]


class Trials:
    """Finds out which failures are their proofs' own, for any number of threads."""

    def __init__(self, asker: Asker, votes: int) -> None:
        self._asker = asker
        self._votes = votes
        self._controls = controls_needed(votes)
        self._checks = _Checks(asker, self._controls)
        self._blamed: dict[str, frozenset[str]] = {}  # the keys of those questions, by item

    def blamed_for(self, item: str) -> frozenset[str]:
        """The keys of the questions that have failed through this item's own fault."""
        return self._blamed.get(item, frozenset())

    def hold(
        self, failed: Failures, items: Mapping[str, Wanted], is_open: Callable[[str], bool]
    ) -> None:
        """Try the failed questions again, until no item is open any more.

        It ends sooner if a judge answers no control, and raises whatever stops the runner.
        """
        after: dict[str, int] = {}
        for _ in range(_TRIAL_ROUNDS + self._votes):
            suspects = self._suspects(failed, is_open)
            # The check after one attempt is also the one before the next.
            before = after | self._checks.of(s for s in suspects if s.account not in after)
            if not suspects or any(before[suspect.account] == 0 for suspect in suspects):
                return
            failed, among = self._ask_again(suspects, failed, items)
            again = [s for s in suspects if s.question.key in failed and is_open(s.item)]
            after = self._checks.of(again)
            for suspect in again:
                judge = suspect.account
                fewest = min(before[judge], among.get(judge, self._controls), after[judge])
                if fewest == self._controls:
                    self._blame(failed[suspect.question.key])

    def _suspects(self, failed: Failures, is_open: Callable[[str], bool]) -> list[GivenUp]:
        """One question of each open item, since to blame one vote may well settle the item."""
        first: dict[str, GivenUp] = {}
        for key, suspect in failed.items():
            if key not in self.blamed_for(suspect.item):
                first.setdefault(suspect.item, suspect)
        return [suspect for item, suspect in first.items() if is_open(item)]

    def _ask_again(
        self, suspects: Sequence[GivenUp], failed: Failures, items: Mapping[str, Wanted]
    ) -> tuple[Failures, dict[str, int]]:
        """Returns all that now stands failed, and how the controls among the suspects fared.

        A server may fail a crowd of calls and yet answer a few, so a crowd takes controls along.
        """
        tries = {s.question.key: Tries(s.failures, _FAILURES_FOR_BLAME) for s in suspects}
        others = {key: given_up for key, given_up in failed.items() if key not in tries}
        own_items = {suspect.item: items[suspect.item] for suspect in suspects}
        retried = self._asker.submit(own_items, Earlier(tries, others))
        try:
            is_crowd = len(suspects) > self._controls
            among = self._checks.of(suspects if is_crowd else ())
            return outcome_of(retried), among
        finally:
            retried.cancel()

    def _blame(self, suspect: GivenUp) -> None:
        self._blamed[suspect.item] = self.blamed_for(suspect.item) | {suspect.question.key}
        judge = suspect.question.member.model.title
        said = f"{judge} scores other proofs, but cannot grade {suspect.item}: {suspect.why}"
        logging.getLogger("judge_lib").warning("%s", printable(said))


def outcome_of(work: "Future[Failures]") -> Failures:
    """Wait for the work. If the wait is interrupted, no further call is made for it."""
    try:
        clock.wait(work)
    finally:
        work.cancel()
    return work.result()
