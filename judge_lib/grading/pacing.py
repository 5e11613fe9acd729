"""When to call, when to try again, and when to give a run up."""

import random
import threading
import time
from itertools import takewhile

from judge_lib.client.failures import Failure, Kind

# A time-out is billed in full, and a runaway reply is the dearest kind, so each gets one more try.
ATTEMPTS = {
    Kind.SERVER_ERROR: 5,
    Kind.UNREACHABLE: 7,
    Kind.LOADING: 24,  # about ten minutes
    Kind.RATE_LIMITED: 12,
    Kind.TIMEOUT: 2,
    Kind.NO_SCORE: 3,
    Kind.CUT_OFF: 2,
}
OUTAGES = (Kind.SERVER_ERROR, Kind.RATE_LIMITED, Kind.TIMEOUT)
MAX_WAVES = 8  # of rate limits with no success between: over a minute of waiting
# Proofs in a row that stop a run. Refusals and unscored replies can be about single proofs, and a
# file may hold all the proofs of one long problem together.
OUTAGE_STREAK, STREAK_BEFORE_ANY_SCORE, STREAK_AFTER_A_SCORE = 6, 16, 100


class Stopped(Exception):
    """The run was told to stop, so this job cannot go on."""


class Control:
    """The run's clock and its stop switch. Every wait ends as soon as the run is stopped."""

    def __init__(self) -> None:
        self.reason = ""
        self.changed = threading.Condition()  # guards the budget and the paces as well
        self._stopped = threading.Event()

    def stop(self, reason: str) -> None:
        with self.changed:
            self.reason = self.reason or reason
            self._stopped.set()
            self.changed.notify_all()

    def check(self) -> None:
        if self.reason:
            raise Stopped

    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        self._stopped.wait(seconds)
        self.check()


def back_off(failures: int, retry_after: float | None) -> float:
    """Seconds to wait. The jitter keeps the workers from all coming back at once."""
    if retry_after is not None:
        return retry_after + random.uniform(0, 0.25)
    return min(30.0, 0.25 * 2.0**failures) * random.uniform(1, 1.5)


class Pace:
    """One server's traffic. On a rate limit all workers pause, and then half as many go on."""

    def __init__(self, workers: int, control: Control) -> None:
        self._control, self._workers = control, workers
        self._window = float(workers)
        self._in_flight = 0
        self._not_before = 0.0
        self._wave = 0
        self.waves_in_a_row = 0

    def enter(self) -> int:
        """Wait for a turn. Returns the wave to hand to `leave`."""
        control = self._control
        while True:
            with control.changed:
                control.check()
                pause = self._not_before - control.now()
                if pause <= 0 and self._in_flight < int(self._window):
                    self._in_flight += 1
                    return self._wave
                if pause <= 0:
                    control.changed.wait()
                    continue
            control.sleep(pause)

    def leave(self, wave: int, failure: Failure | None) -> None:
        with self._control.changed:
            self._in_flight -= 1
            if not failure or failure.kind is not Kind.RATE_LIMITED:
                self.waves_in_a_row = 0
                self._window = min(self._workers, self._window + 0.25)
            else:
                if wave == self._wave:  # calls that were already under way bring no news
                    self._wave += 1
                    self.waves_in_a_row += 1
                    self._window = max(1.0, self._window / 2)
                pause = back_off(self.waves_in_a_row, failure.retry_after)
                self._not_before = max(self._not_before, self._control.now() + pause)
            self._control.changed.notify_all()


class Streaks:
    """Finds the proofs on which a judge failed that are consecutive in the order of asking.

    The order of answering would mislead: refusals come back at once, and grades take minutes.
    """

    def __init__(self) -> None:
        self.has_scored = False
        self._turn_of: dict[str, int] = {}
        self._failed: set[int] = set()
        self._mutex = threading.Lock()

    def ask(self, proof_id: str) -> None:
        with self._mutex:
            self._turn_of.setdefault(proof_id, len(self._turn_of))

    def fail(self, proof_id: str, enough: int) -> bool:
        """Note a failure, and say whether it is one of `enough` in a row."""
        with self._mutex:
            turn = self._turn_of[proof_id]
            self._failed.add(turn)
            sides = (range(turn, turn + enough), range(turn - 1, turn - enough, -1))
            return (
                sum(len(list(takewhile(self._failed.__contains__, side))) for side in sides)
                >= enough
            )
