"""When to call, when to try again, and when to give a run up."""

import random
import threading
import time

from judge_lib.client.failures import Kind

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
OUTAGE_STREAK, USELESS_STREAK = 6, 16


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

    def leave(self, wave: int, limited: bool, retry_after: float | None) -> None:
        with self._control.changed:
            self._in_flight -= 1
            if not limited:
                self.waves_in_a_row = 0
                self._window = min(self._workers, self._window + 0.25)
            else:
                if wave == self._wave:  # calls that were already under way bring no news
                    self._wave += 1
                    self.waves_in_a_row += 1
                    self._window = max(1.0, self._window / 2)
                pause = back_off(self.waves_in_a_row, retry_after)
                self._not_before = max(self._not_before, self._control.now() + pause)
            self._control.changed.notify_all()


class Streaks:
    """Finds a judge's failures that are consecutive in the order of asking.

    The order of answering would mislead: refusals come back at once, and grades take minutes.
    """

    def __init__(self) -> None:
        self._asked = 0
        self._failed: set[int] = set()
        self._mutex = threading.Lock()

    def ticket(self) -> int:
        with self._mutex:
            self._asked += 1
            return self._asked

    def fail(self, ticket: int, enough: int) -> bool:
        """Note a failure, and say whether it is one of `enough` in a row."""
        with self._mutex:
            self._failed.add(ticket)
            starts = range(ticket - enough + 1, ticket + 1)
            return any(self._failed.issuperset(range(start, start + enough)) for start in starts)
