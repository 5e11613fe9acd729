"""A world with no threads and no waiting, in which the real runner runs."""

import heapq
import itertools
import math
import random
from contextlib import ExitStack, contextmanager
from unittest import mock

from judge_lib.run import clock


class Killed(BaseException):
    """The process is gone, as after `kill -9`."""


class FakeClock:
    """Events happen one at a time, in the order of their moments, while somebody waits."""

    can_interrupt = True

    def __init__(self, seed):
        self.time = 0.0
        self.lives = 0  # It counts the processes that have died.
        self._random = random.Random(seed)
        self._events = []
        self._order = itertools.count()
        self._spent = 0.0
        self._blows = []

    def spend(self, seconds):
        """The work that is being done takes so long."""
        self._spent += seconds

    def strike(self, *blows):
        """Each (seconds from now, exception) is raised in whoever waits then."""
        self._blows = [(self.time + seconds, error) for seconds, error in blows]

    def end_process(self):
        """Whatever was under way never ends."""
        self._events.clear()
        self._blows.clear()
        self.lives += 1

    def later(self, seconds, action):
        heapq.heappush(self._events, (self.time + seconds, next(self._order), action))

    def start(self, work, then):
        def begin():
            self._spent = 0.0
            result = work()
            self.later(self._spent, lambda: then(result))

        self.later(0, begin)

    def wait(self, future, tick=None):
        for _ in range(50_000):
            if future.done():
                return
            assert self._events, "the runner waits for something that will never happen"
            next_blow = self._blows[0][0] if self._blows else math.inf
            if next_blow < self._events[0][0]:
                self.time = max(self.time, next_blow)
                raise self._blows.pop(0)[1]
            self.time, _, action = heapq.heappop(self._events)
            action()
        raise AssertionError("the runner never ends")

    @contextmanager
    def installed(self):

        fakes = {
            "now": lambda: self.time,
            "chance": self._random.random,
            "later": self.later,
            "wait": self.wait,
            "Threads": lambda: self,
        }
        with ExitStack() as stack:
            stack.enter_context(mock.patch.multiple(clock, **fakes))
            stack.enter_context(mock.patch("os.fsync", lambda _: None))
            yield self
