"""Congestion control: each model's concurrency limit, and its pauses.

The controller is AIMD (additive increase, multiplicative decrease) with slow start, as in TCP:

- Each answer doubles the concurrency `limit`, up to a `threshold`, and adds a little to that
  threshold.
- A transient failure lowers the limit to the number of calls still in flight, so the next call
  starts only when another ends. If the failed call had raised the concurrency, the threshold falls
  in the same proportion. So a stray error costs almost nothing, and a burst of errors finds the
  server's capacity.
- A call that timed out or was dropped is billed, so it lowers the threshold by a tenth instead.
- A rate limit also pauses the model.

Each model has one controller. Its server has another, for the limits that its models share.
"""

from dataclasses import dataclass, field
from http import HTTPStatus
from typing import NamedTuple

from judge_lib.client.failures import SERVER_NOT_READY, Failure, FailureKind
from judge_lib.run import clock
from judge_lib.run.retries import TRANSIENT, backoff_seconds

INITIAL_CONCURRENCY = 32
DEFAULT_MAX_CONCURRENCY = 512
MAX_WORKERS = 1000
_INCREASE_PER_ANSWER = 0.25
_DECREASE_PER_LOST_CALL = 0.9

# Why a run is slowed, in the words of the progress line.
RATE_LIMIT = "the rate limit"
BALANCE = "the account's balance"
SERVER_ERRORS = "server errors"
NOT_READY = "a server that is not ready"


class CongestionController:
    """The concurrency limit of one model or server. The runner's lock guards it."""

    def __init__(self, initial: int, maximum: int) -> None:
        self.in_flight = 0
        self.in_flight_at_last_answer = 0
        self.paused_until = 0.0
        self.backoff_rounds = 0  # pauses in a row
        self.slowed_by = ""  # why it last slowed down, until it has fully recovered
        self._initial = initial
        self._maximum = maximum
        self._limit = float(initial)
        self._threshold = float(maximum)
        self._lowest_threshold = max(1.0, maximum / 2)

    @property
    def has_room(self) -> bool:
        """Whether one more call may start now."""
        return not self._is_paused and self.in_flight < int(self._limit)

    @property
    def _is_paused(self) -> bool:
        return clock.now() < self.paused_until

    def start_call(self) -> bool:
        """Count a call. Return whether more calls are now in flight than at the last answer."""
        self.in_flight += 1
        return self.in_flight > self.in_flight_at_last_answer

    def increase(self) -> None:
        """Raise the limit after an answer. The call has already left `in_flight`."""
        self.in_flight_at_last_answer = self.in_flight + 1
        if not self._is_paused:
            self._threshold = min(self._threshold + _INCREASE_PER_ANSWER, self._maximum)
        self._limit = min(2 * self._limit, self._threshold)
        # An outage fails every call, and says little about capacity. So the threshold at most
        # halves between two answers.
        self._lowest_threshold = max(1.0, self._threshold / 2)
        if self._limit == self._maximum:
            self.slowed_by = ""

    def decrease(self, cause: str, raised_concurrency: bool) -> None:
        """Lower the limit after a transient failure. The call has already left `in_flight`."""
        self.slowed_by = cause
        if raised_concurrency:
            self._lower_threshold(self._threshold * self.in_flight / (self.in_flight + 1))
        self._limit = max(1.0, min(self._limit, self.in_flight))

    def decrease_for_lost_call(self) -> None:
        """Back off after a call that timed out or was dropped, which is billed.

        This stops at the initial concurrency, since long replies may time out under any load.
        """
        self.slowed_by = SERVER_ERRORS
        if self._threshold > INITIAL_CONCURRENCY:
            self._lower_threshold(self._threshold * _DECREASE_PER_LOST_CALL)

    def _lower_threshold(self, threshold: float) -> None:
        self._threshold = max(threshold, self._lowest_threshold)
        self._limit = min(self._limit, self._threshold)

    def pause(self, cause: str, retry_after: float | None) -> None:
        """Start no call for a while. Failures during a pause belong to the same back-off round."""
        self.slowed_by = cause
        if not self._is_paused:
            self.backoff_rounds += 1
        wait = backoff_seconds(self.backoff_rounds, retry_after)
        self.paused_until = max(self.paused_until, clock.now() + wait)

    def restart(self) -> None:
        """Raise the limit to the initial concurrency, but not above the threshold."""
        self._limit = min(max(self._limit, self._initial), self._threshold)


@dataclass
class ServerLoad:
    """What the models on one server share."""

    controller: CongestionController
    was_reached: bool = False
    # The concurrency caps set by calls in flight that have failed before.
    caps: list[int] = field(default_factory=list)


class Ticket(NamedTuple):
    """The load when one call started, which decides how its failure changes the limit."""

    raised_model_concurrency: bool
    raised_server_concurrency: bool
    started_alone: bool
    cap: int | None


class Traffic:
    """Applies each event of one model's calls to its own controller or to its server's."""

    def __init__(self, controller: CongestionController, load: ServerLoad) -> None:
        self.load = load
        self._model = controller
        self._server = load.controller

    @property
    def paused_until(self) -> float:
        """The time before which no call may start."""
        return max(self._model.paused_until, self._server.paused_until)

    @property
    def known_capacity(self) -> int:
        """The server's concurrency at its last answer, which it has shown that it can serve."""
        return max(1, self._server.in_flight_at_last_answer)

    def obstacle(self, cap: int | None) -> str | None:
        """Return None if a call can start, and otherwise the cause for the progress line.

        The cause is empty if the limit is merely reached. A call's `cap` limits the server's
        concurrency for as long as that call runs.
        """
        for controller in (self._model, self._server):
            if not controller.has_room:
                return controller.slowed_by
        caps = filter(None, (cap, *self.load.caps))
        if any(self._server.in_flight >= limit for limit in caps):
            return self._model.slowed_by or self._server.slowed_by or SERVER_ERRORS
        return None

    def start_call(self, cap: int | None) -> Ticket:
        """Count a call that starts."""
        if cap:
            self.load.caps.append(cap)
        raised_model = self._model.start_call()
        raised_server = self._server.start_call()
        return Ticket(raised_model, raised_server, self._server.in_flight == 1, cap)

    def end_call(self, ticket: Ticket) -> None:
        """Count a call that has ended. `on_answer` or `on_failure` follows."""
        if ticket.cap:
            self.load.caps.remove(ticket.cap)
        self._model.in_flight -= 1
        self._server.in_flight -= 1

    def on_answer(self) -> None:
        """Raise the concurrency."""
        self.load.was_reached = True
        self.end_backoff()
        self._model.increase()
        self._server.increase()

    def on_failure(self, ticket: Ticket, failure: Failure) -> bool:
        """Slow down as the failure requires. Return whether the concurrency was reduced."""
        if failure.kind in SERVER_NOT_READY:
            self.on_server_not_ready(failure)
            return False
        self.load.was_reached = True
        cause = cause_of(failure)
        if cause == RATE_LIMIT:
            self._model.pause(cause, failure.retry_after)
        elif cause == BALANCE and not self._server.in_flight:
            # With calls in flight there is no pause: the next to end frees part of the balance.
            self._server.pause(cause, failure.retry_after)
        elif cause == SERVER_ERRORS:
            self.end_backoff()
        was_alone = ticket.started_alone and not self._server.in_flight
        if was_alone or failure.kind not in TRANSIENT:
            return False
        if failure.may_be_billed:
            self._model.decrease_for_lost_call()
        # A model with no call in flight can have been crowded out only by the other models.
        elif cause == BALANCE or not self._model.in_flight:
            self._server.decrease(cause, ticket.raised_server_concurrency)
        else:
            self._model.decrease(cause, ticket.raised_model_concurrency)
        return True

    def on_server_not_ready(self, failure: Failure) -> None:
        """Pause every model on a server that is unreachable or still loading."""
        self.load.was_reached |= failure.kind is FailureKind.LOADING
        self._server.pause(NOT_READY, failure.retry_after)

    def restart(self) -> None:
        """Prepare for a new batch, after a time with no work."""
        self._model.restart()
        self._server.restart()

    def end_backoff(self) -> None:
        """Let the next pause start from the shortest wait."""
        self._model.backoff_rounds = 0
        self._server.backoff_rounds = 0


def cause_of(failure: Failure) -> str:
    """What slows a run after this failure, in the words of the progress line."""
    if failure.kind is not FailureKind.RATE_LIMITED:
        return SERVER_ERRORS
    # OpenRouter answers 402 when the calls in flight could together exceed the account's balance.
    return BALANCE if failure.status == HTTPStatus.PAYMENT_REQUIRED else RATE_LIMIT
