"""The clock, the threads and chance: all that a run does besides deciding and calling.

The simulation in the tests replaces these functions, and so runs the real runner on a fake clock.
"""

import concurrent.futures
import queue
import random
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
_MEGABYTE = 1 << 20
_MOMENT = 0.25  # seconds


def now() -> float:
    return time.monotonic()


def chance() -> float:
    """A random number from 0 to 1."""
    return random.random()


def later(seconds: float, action: Callable[[], None]) -> None:
    """Do something after a while, on another thread."""
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()


def wait(future: "concurrent.futures.Future[Any]", tick: Callable[[], None] = lambda: None) -> None:
    """Wait until the future is done. On Windows only a wait with a time-out can be interrupted."""
    while not future.done():
        concurrent.futures.wait([future], timeout=_MOMENT)
        tick()


class Threads:
    """Daemon threads, which Ctrl-C need not wait for, as it must for `ThreadPoolExecutor`'s."""

    def __init__(self) -> None:
        self._work: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)

    def start(self, work: Callable[[], T], then: Callable[[T], None]) -> None:
        """Do the work, which may take long, and hand its result to `then`."""
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._serve, daemon=True).start()
        self._work.put(lambda: then(work()))

    def _serve(self) -> None:
        while True:
            try:
                work = self._work.get(timeout=_MOMENT)
            except queue.Empty:
                if self._idle.acquire(blocking=False):  # Nobody counts on this thread.
                    return
                continue
            work()
            self._idle.release()


def workers_that_fit(workers: int) -> int:
    """As many of them as this process's limits on open files and on memory allow."""
    if sys.platform == "win32":
        return workers
    import resource

    # A thread needs a socket, and with its stack and its own heap about 80 MB of addresses.
    for limit, kept_back, each in (
        (resource.RLIMIT_NOFILE, 32, 1),
        (resource.RLIMIT_AS, 256 * _MEGABYTE, 80 * _MEGABYTE),
    ):
        allowed = resource.getrlimit(limit)[0]
        if allowed != resource.RLIM_INFINITY:
            fitting = (allowed - kept_back) // each
            workers = min(workers, max(1, fitting))
    return workers
