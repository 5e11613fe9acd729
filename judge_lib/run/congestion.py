"""How many calls a server gets at once, and when it gets none.

The number doubles with each answer, up to the number of workers. When the server shows that it is
crowded, the number falls to what the server still holds. It then doubles again up to half of what
it was, and from there grows slowly, as TCP's window does. When the server turns a call away, it
gets none for a while. A question that it turns away again says more about the question, and so
waits alone.
"""

import math
import time
from dataclasses import dataclass, replace
from http import HTTPStatus

from judge_lib.client.failures import Failure, FailureKind
from judge_lib.run import clock

INITIAL_CONCURRENCY, DEFAULT_MAX_CONCURRENCY, MAX_WORKERS = 32, 256, 1000
# These say "not now" to every call, so all of them wait.
TURNED_AWAY = {FailureKind.RATE_LIMITED, FailureKind.LOADING, FailureKind.UNREACHABLE}
_SLOW_GROWTH = 0.25  # calls for each answer
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 30.0  # seconds


def back_off(failures: int, retry_after: float | None) -> float:
    """Seconds to wait. The jitter keeps many clients from all coming back at once."""
    jitter = clock.chance() / 2
    if retry_after is not None:
        return retry_after + jitter * _FIRST_WAIT
    doublings = min(failures - 1, math.log2(_LONGEST_WAIT / _FIRST_WAIT))
    return _FIRST_WAIT * math.pow(2, doublings) * (1 + jitter)


@dataclass(slots=True)
class Turn:
    """One call's place in its server's traffic."""

    number: int
    wave: int
    sent: float
    starts_before: int  # how many calls had begun when it was sent
    has_started: bool = False  # whether the model has begun to write
    queued_until: float = 0.0


class Pace:
    """One server's traffic. The runner holds its lock around every use that changes it."""

    def __init__(self, first: int, most: int, may_queue: bool) -> None:
        self.was_reached = False
        self.waves_in_a_row = 0  # of calls turned away, with no other reply between them
        self.not_before = 0.0
        self.slots: int | None = None  # as the server gives them
        self._most = most
        self._may_queue = may_queue
        self._window = float(first)
        self._doubles_up_to = float(most)
        self._is_crowded = False  # It has shown so since its last answer.
        self._wave = 0
        self._sent = 0
        self._under_way = 0
        self._writing = 0
        self._starts = 0
        self._last_started = 0  # the highest number of a turn that has begun
        self._last_output = 0.0

    def has_room(self) -> bool:
        """Where the slots are known, one call more than can start at once is enough to wait."""
        silent = self._under_way - self._writing
        if self.slots is not None and silent > self.slots:
            return False
        return self._under_way < int(self._window)

    def enter(self) -> Turn:
        self._under_way += 1
        self._sent += 1
        return Turn(self._sent, self._wave, clock.now(), self._starts)

    def start(self, turn: Turn) -> None:
        """Note that the model has begun to write."""
        self.queued_until(turn)  # This fixes, for the last time, when its wait ended.
        turn.has_started = True
        self._writing += 1
        self._starts += 1
        self._last_started = max(self._last_started, turn.number)
        self.waves_in_a_row = 0

    def note_output(self) -> None:
        self._last_output = time.monotonic()  # A socket's deadline runs on this clock.

    def queued_until(self, turn: Turn) -> float:
        """The last moment at which a call may have been waiting behind our others.

        One's own server may have few slots, and queue calls in silence. That time is not counted
        against a call, until more calls have begun than can have been ahead of it.
        """
        may_be_behind = self._starts - turn.starts_before < self._most
        if self._may_queue and not turn.has_started and may_be_behind:
            turn.queued_until = self._last_output
        return turn.queued_until

    def was_still_queued(self, turn: Turn) -> bool:
        """Whether the server has worked on earlier calls since this was sent, and on no later."""
        has_worked = self._writing > 0 or self._starts > turn.starts_before
        return self._may_queue and has_worked and turn.number > self._last_started

    def in_its_traffic(self, turn: Turn, failure: Failure) -> Failure:
        """A call's failure, as a rate limit if our other calls may have left it no room."""
        if failure.kind is FailureKind.TIMEOUT and self.was_still_queued(turn):
            message = f"{failure.message}, while it waited in the server's queue"
            return replace(failure, kind=FailureKind.RATE_LIMITED, message=message)
        is_full = failure.status == HTTPStatus.SERVICE_UNAVAILABLE and self._under_way > 1
        if failure.kind is FailureKind.SERVER_ERROR and is_full:
            return replace(failure, kind=FailureKind.RATE_LIMITED)
        return failure

    def leave(self, turn: Turn, failure: Failure | None, was_limited_before: bool) -> None:
        """`failure` is the server's own; a reply with no score in it is none."""
        self._under_way -= 1
        if turn.has_started:
            self._writing -= 1
        if not failure or failure.kind not in TURNED_AWAY:
            self.was_reached = True
            self.waves_in_a_row = 0
            return
        is_limited = failure.kind is FailureKind.RATE_LIMITED
        if is_limited:
            self.make_room()
        is_repeat = is_limited and was_limited_before
        if not is_repeat or failure.retry_after is not None:
            self.pause(failure, is_news=turn.wave == self._wave)

    def widen(self) -> None:
        """The server has given an answer."""
        self._is_crowded = False
        if self._window < self._doubles_up_to:
            self._window = min(2 * self._window, self._doubles_up_to)
        else:
            self._window = min(self._window + _SLOW_GROWTH, self._most)

    def make_room(self) -> None:
        """The server is crowded, so it gets no more calls than it now holds."""
        if not self._is_crowded:
            self._doubles_up_to = self._window / 2
        self._is_crowded = True
        self._window = max(1.0, min(self._window, self._under_way))

    def pause(self, failure: Failure, is_news: bool = True) -> None:
        """The server has turned a call away. Those that were sent with it bring no news."""
        if failure.kind is not FailureKind.UNREACHABLE:
            self.was_reached = True
        if is_news:
            self._wave += 1
            self.waves_in_a_row += 1
        wait = back_off(self.waves_in_a_row, failure.retry_after)
        self.not_before = max(self.not_before, clock.now() + wait)
