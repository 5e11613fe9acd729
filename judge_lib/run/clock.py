"""Time, randomness and threads: the side effects of the runner, apart from its calls.

The simulation in the tests replaces these functions, and so runs the real runner on a fake clock.
"""

import concurrent.futures
import queue
import random
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")
_MEGABYTE = 1 << 20
_POLL_SECONDS = 0.25
_SPARE_FILES = 32
_SPARE_MEMORY = 256 * _MEGABYTE
_MEMORY_PER_THREAD = 80 * _MEGABYTE  # of address space, for its stack and its malloc arena


def now() -> float:
    """Monotonic seconds."""
    return time.monotonic()


def random_fraction() -> float:
    """A random number from 0 to 1."""
    return random.random()


def later(seconds: float, action: Callable[[], None]) -> None:
    """Run `action` after a delay, on another thread."""
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()


def wait(future: "concurrent.futures.Future[Any]", tick: Callable[[], None] = lambda: None) -> None:
    """Wait until the future is done. On Windows only a wait with a time-out can be interrupted."""
    while not future.done():
        concurrent.futures.wait([future], timeout=_POLL_SECONDS)
        tick()


class Threads:
    """A pool of daemon threads. `ThreadPoolExecutor` would make Ctrl-C wait for every call."""

    def __init__(self) -> None:
        self._work: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)

    def start(self, work: Callable[[], T], then: Callable[[T], None]) -> None:
        """Run `work` on a thread of the pool, and pass its result to `then`."""
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._serve, daemon=True).start()
        self._work.put(lambda: then(work()))

    def _serve(self) -> None:
        while True:
            try:
                work = self._work.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                if self._idle.acquire(blocking=False):  # No work has been promised to this thread.
                    return
                continue
            work()
            self._idle.release()


def make_room_for_threads(wanted: int) -> int:
    """Raise the soft limit on open files if needed, and return how many threads fit the process.

    Each thread needs a socket, and some address space.
    """
    if sys.platform == "win32":
        return wanted
    import resource

    def finite(limit: int) -> int:
        return sys.maxsize if limit == resource.RLIM_INFINITY else limit

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    files = finite(soft)
    if files < wanted + _SPARE_FILES:
        raised = min(files + wanted, finite(hard))  # The program keeps the files that it had.
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
            files = raised
    memory = finite(resource.getrlimit(resource.RLIMIT_AS)[0])
    fitting = min(files - _SPARE_FILES, (memory - _SPARE_MEMORY) // _MEMORY_PER_THREAD)
    return max(1, min(wanted, fitting))
