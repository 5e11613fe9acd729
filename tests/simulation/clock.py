"""A discrete-event clock, on which the real runner runs with no threads and no waiting."""

import heapq
import itertools
import math
import random
from contextlib import contextmanager
from unittest import mock

from judge_lib.run import clock

_MAX_EVENTS = 2_000_000


class Killed(BaseException):
    """The process is gone, as after `kill -9`."""


class Suspended(BaseException):
    """The service cannot say yet how a call ends. It runs the call again when it can."""


class FakeClock:
    """Runs one event at a time, in order of time, while the program waits.

    Background work runs at once, and `spend` says how much later its result arrives. Work starts
    after a random delay of up to `jitter` seconds, so that threads can overtake each other.
    """

    def __init__(self, seed, jitter=0.0):
        self.time = 0.0
        self.process = 0  # how many processes have ended so far
        self.current_work = None  # Calling this runs the current background work again.
        self._jitter = jitter
        self._random = random.Random(seed)
        self._events = []
        self._order = itertools.count()
        self._spent = 0.0
        self._interruptions = []

    def spend(self, seconds):
        """Make the current background work take this much longer."""
        self._spent += seconds

    def interrupt(self, *interruptions):
        """Raise each (seconds from now, exception) in whoever is waiting then."""
        self._interruptions = [(self.time + seconds, error) for seconds, error in interruptions]

    def end_process(self):
        """Drop all pending events, as the end of a process does."""
        self._events.clear()
        self._interruptions.clear()
        self.process += 1

    def later(self, seconds, action):
        heapq.heappush(self._events, (self.time + seconds, next(self._order), action))

    def start(self, work, then):
        def run():
            self._spent = 0.0
            self.current_work = run
            try:
                result = work()
            except Suspended:
                return
            self.later(self._spent, lambda: then(result))

        self.later(self._jitter * self._random.random(), run)

    def wait(self, future, tick=None):
        for _ in range(_MAX_EVENTS):
            if future.done():
                return
            assert self._events, "the runner waits for something that will never happen"
            next_interruption = self._interruptions[0][0] if self._interruptions else math.inf
            if next_interruption < self._events[0][0]:
                self.time = max(self.time, next_interruption)
                raise self._interruptions.pop(0)[1]
            self.time, _, action = heapq.heappop(self._events)
            action()
            if tick:
                tick()
        raise AssertionError("the runner never ends")

    @contextmanager
    def installed(self):
        fakes = {
            "now": lambda: self.time,
            "random_fraction": self._random.random,
            "later": self.later,
            "wait": self.wait,
            "Threads": lambda: self,
        }
        with mock.patch.multiple(clock, **fakes), mock.patch("os.fsync", lambda _: None):
            yield self
