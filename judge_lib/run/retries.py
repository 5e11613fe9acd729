"""The retry policy: how often a failed request is sent again, and after how long.

    Failure                                  Attempts   Attempts under load
    rate limit                               12         12
    transient and free, such as a 502        5          12
    time-out or dropped stream, billed       2          3
    the user's own time-out                  2
    reply that is empty or has no score      3
    reply truncated at the token limit       2
    any other error, such as a 400           1

Under load means that the failure lowered the concurrency limit. After five failures, a request is
sent only at a concurrency that the server has just served. No failure is final: the next command,
or the next `Grader`, starts the count again.
"""

import math
from dataclasses import dataclass, replace

from judge_lib.client.failures import Failure, FailureKind
from judge_lib.client.model import Model
from judge_lib.run import clock

# These may be caused by load, and may pass with time.
TRANSIENT = {
    FailureKind.RATE_LIMITED,
    FailureKind.SERVER_ERROR,
    FailureKind.TIMEOUT,
    FailureKind.DROPPED,
}

MAX_BILLED_ATTEMPTS = 3
_ATTEMPTS_IF_BILLED_IN_FULL = 2
_ATTEMPTS_IF_FREE = 5
_ATTEMPTS_UNDER_LOAD = 12  # With exponential back-off, these take over three minutes.
_ROUNDS_WHILE_UNREACHABLE = 8  # over a minute
_ROUNDS_WHILE_LOADING = 24  # about ten minutes
_SHORTEST_BACKOFF = 0.5  # seconds
_LONGEST_BACKOFF = 30.0


def backoff_seconds(failures: int, retry_after: float | None) -> float:
    """The server's Retry-After, or else exponential back-off. Both have jitter."""
    jitter = clock.random_fraction() / 2
    if retry_after is not None:
        return retry_after + jitter * _SHORTEST_BACKOFF
    doublings = min(failures - 1, math.log2(_LONGEST_BACKOFF / _SHORTEST_BACKOFF))
    return _SHORTEST_BACKOFF * math.pow(2, doublings) * (1 + jitter)


def is_outage(failure: Failure, backoff_rounds: int, was_reached: bool) -> bool:
    """Whether to stop waiting for a server. One that has been reached may be restarting."""
    if failure.kind is FailureKind.LOADING:
        return backoff_rounds >= _ROUNDS_WHILE_LOADING
    return not was_reached or backoff_rounds >= _ROUNDS_WHILE_UNREACHABLE


def is_answer(failure: Failure | None) -> bool:
    """Whether a call with this outcome needs no retry.

    A score that the judge quoted from the proof is no vote. It is not retried either, or else a
    proof could multiply its own cost.
    """
    return failure is None or failure.kind is FailureKind.QUOTED


def is_users_timeout(failure: Failure, model: Model) -> bool:
    """Whether the call ran past the `timeout` that the user set, and not a gateway's."""
    return failure.kind is FailureKind.TIMEOUT and not failure.status and bool(model.timeout)


@dataclass(slots=True)
class Retries:
    """The failures of one request so far."""

    failures: int = 0  # Rate limits are not among them.
    billed_failures: int = 0
    rate_limits: int = 0
    # If set, this overrides the attempt limits above, except for rate limits.
    fixed_attempts: int | None = None
    is_probe: bool = False  # It is a circuit breaker's half-open probe.

    @property
    def keeps_failing(self) -> bool:
        """Whether it has used up the attempts that it would get from a server without load."""
        return self.failures + self.rate_limits >= _ATTEMPTS_IF_FREE

    def should_retry(self, failure: Failure, model: Model, reduced_concurrency: bool) -> bool:
        """Count a failure, and return whether the request gets another attempt."""
        if failure.kind is FailureKind.RATE_LIMITED:
            self.rate_limits += 1
            return self.rate_limits < _ATTEMPTS_UNDER_LOAD
        self.failures += 1
        self.billed_failures += failure.may_be_billed
        if self.fixed_attempts is not None:
            # Health checks go out together, and may themselves overload a small server.
            extra_attempts = int(reduced_concurrency and not failure.may_be_billed)
            return self.failures < self.fixed_attempts + extra_attempts
        free_failures = self.failures - self.billed_failures
        used = self.billed_failures if failure.may_be_billed else free_failures
        return used < self._allowed_attempts(failure, model, reduced_concurrency)

    def has_one_attempt_left(self, failure: Failure, model: Model) -> bool:
        """Whether this was a billed time-out or drop, and one more would end the request."""
        if failure.kind not in TRANSIENT or not failure.may_be_billed:
            return False
        allowed = self._allowed_attempts(failure, model, is_under_load=True)
        return self.billed_failures == allowed - 1

    def _allowed_attempts(self, failure: Failure, model: Model, is_under_load: bool) -> int:
        if failure.kind in TRANSIENT and not failure.may_be_billed:
            return _ATTEMPTS_UNDER_LOAD if is_under_load else _ATTEMPTS_IF_FREE
        # Each attempt of a probe sends a different proof, in case one proof causes the failure.
        # One fatal error is conclusive.
        if self.is_probe and failure.kind is not FailureKind.FATAL:
            return MAX_BILLED_ATTEMPTS
        if failure.kind is FailureKind.TRUNCATED or is_users_timeout(failure, model):
            return _ATTEMPTS_IF_BILLED_IN_FULL
        if failure.kind in TRANSIENT:
            return MAX_BILLED_ATTEMPTS if is_under_load else _ATTEMPTS_IF_BILLED_IN_FULL
        if failure.kind in (FailureKind.NO_SCORE, FailureKind.EMPTY):
            return MAX_BILLED_ATTEMPTS
        return 1

    def delay_after(self, failure: Failure) -> float:
        """Seconds until the next attempt, apart from any pause of the whole model."""
        if failure.kind is FailureKind.RATE_LIMITED:
            # The pause covers a Retry-After. Without one, answers to older calls keep the pause
            # short, and a limit by the minute would use up the attempts in seconds.
            return backoff_seconds(self.rate_limits, None) if failure.retry_after is None else 0.0
        if failure.kind in TRANSIENT:
            return backoff_seconds(self.failures, failure.retry_after)
        return 0.0

    def extended_to(self, attempts: int) -> "Retries":
        """A copy that is sent once more, and then until it has failed `attempts` times in all."""
        return replace(self, fixed_attempts=attempts, rate_limits=0)
