"""Fault attribution: whether a failure is the proof's own, and so earns a reward of 0.

However a judge breaks, at most 2 right proofs in 100 get a 0; for the others, `reward` raises.
Time-outs, dropped connections and a gateway's 502 point to the infrastructure, so they never count
against a proof, unless the time-out is the user's own. Any other failure is the proof's own in one
of two cases. Each case gets at most 1 in 100 wrong.

**The batch shows a healthy judge.** Nearly all of the batch's other requests were answered at the
first attempt, and the proof failed both before and after one of those answers. This costs nothing.

**Health checks show a healthy judge.** The proof failed three times, and the judge answered several
health checks both before and after the last attempt. The first checks rule out an outage that was
about to end, and the second one that had just begun. With x for a failure and o for an answer:

    the proof  checks  the proof  checks
    x x        o o o   x          o o o     the proof's own fault
    x x        o o o   o                    answered after all
    x x        o x o   x          o o o     inconclusive, so another round follows
    x x        x x x                        an outage

Neither case can expose a fault of the judge that strikes the same proofs every time, and no others.
"""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from http import HTTPStatus

from judge_lib.client.failures import FailureKind
from judge_lib.run.jobs import FailedRequest, NextQuestions, Outcome, Overrides
from judge_lib.run.question import PanelMember, Question
from judge_lib.run.retries import MAX_BILLED_ATTEMPTS, is_users_timeout
from judge_lib.run.runner import Runner, wait_for
from judge_lib.text import printable

_FALSE_ZERO_RATE = 0.01  # for each of the two cases
_MAX_ROUNDS = 12  # Even a healthy judge fails a health check now and then.


def health_checks_needed(votes: int) -> int:
    """How many health checks go before and after the last attempt, for a panel of this size.

    Let a judge fail calls at random, at the rate p. A right proof gets a 0 if it fails n times, for
    any n from 3 on, and 2k checks are answered. That probability is p^3 (1 - p)^(2k - 1), which
    is highest at p = 3 / (2k + 2). Any one of the votes may fail so.

    >>> [health_checks_needed(votes) for votes in (1, 3, 9)]
    [3, 4, 6]
    """
    checks = 1
    while True:
        answered = 2 * checks - 1
        worst_rate = MAX_BILLED_ATTEMPTS / (MAX_BILLED_ATTEMPTS + answered)
        probability = worst_rate**MAX_BILLED_ATTEMPTS * (1 - worst_rate) ** answered
        if votes * probability <= _FALSE_ZERO_RATE:
            return checks
        checks += 1


def _healthy_judges(batch: Outcome, votes: int) -> set[str]:
    """The judges that fail so few of the batch's requests that two failures are rarely chance."""
    healthy = set()
    for fingerprint, requests in batch.requests.items():
        failure_rate = batch.requests_with_failure[fingerprint] / requests
        if votes * failure_rate**2 <= _FALSE_ZERO_RATE:
            healthy.add(fingerprint)
    return healthy


def _may_be_proofs_fault(request: FailedRequest) -> bool:
    failure = request.failure
    if failure is None:
        return False
    if failure.kind in (FailureKind.TIMEOUT, FailureKind.DROPPED):
        return is_users_timeout(failure, request.question.member.model)
    # A gateway reports the same two as a 502, or as a reply that breaks off with no status.
    is_server_error = failure.kind is FailureKind.SERVER_ERROR
    return not (is_server_error and failure.status in (0, HTTPStatus.BAD_GATEWAY))


class _SharedHealthChecks:
    """Runs rounds of health checks. Threads that wait for one at the same time share it."""

    def __init__(self, runner: Runner, count: int) -> None:
        self._runner = runner
        self._count = count
        self._lock = threading.Lock()
        self._rounds_started = 0
        self._latest_round: dict[str, int] = {}  # by fingerprint
        self._answered: dict[str, int] = {}  # by fingerprint, in its latest round

    def answered_by_judge(self, requests: Iterable[FailedRequest]) -> dict[str, int]:
        """How many checks each request's judge answers, in a round that starts from now on."""
        questions = [request.question for request in requests]
        members = {question.member.fingerprint: question.member for question in questions}
        if not members:
            return {}
        already_started = self._rounds_started
        with self._lock:
            stale = [
                member
                for fingerprint, member in members.items()
                if self._latest_round.get(fingerprint, 0) <= already_started
            ]
            if stale:
                self._run_round(stale, questions)
            return {fingerprint: self._answered[fingerprint] for fingerprint in members}

    def _run_round(self, members: Sequence[PanelMember], others: Sequence[Question]) -> None:
        self._rounds_started += 1
        outcome = wait_for(self._runner.submit_health_checks(members, self._count, others))
        unanswered = Counter(check.fingerprint for check in outcome.given_up.values())
        for member in members:
            self._latest_round[member.fingerprint] = self._rounds_started
            self._answered[member.fingerprint] = self._count - unanswered[member.fingerprint]


class FaultAttribution:
    """Finds and remembers the failures that are their proofs' own. Thread-safe."""

    def __init__(self, runner: Runner, votes: int) -> None:
        self._runner = runner
        self._votes = votes
        self._check_count = health_checks_needed(votes)
        self._checks = _SharedHealthChecks(runner, self._check_count)
        self._own_faults: dict[str, frozenset[str]] = {}

    def own_faults(self, item_id: str) -> frozenset[str]:
        """The keys of the questions that have failed through this item's own fault."""
        return self._own_faults.get(item_id, frozenset())

    def attribute(
        self,
        batch: Outcome,
        items: Mapping[str, NextQuestions],
        is_unsettled: Callable[[str], bool],
    ) -> None:
        """Retry and attribute the batch's failures, until every item is settled.

        It returns sooner if a judge answers no health check, and raises whatever stops the runner.
        """
        healthy = _healthy_judges(batch, self._votes)
        given_up = batch.given_up

        def batch_vouches_for_judge(request: FailedRequest) -> bool:
            return request.fingerprint in healthy and request.evidence.judge_answered_since

        after: dict[str, int] = {}
        for _ in range(_MAX_ROUNDS + self._votes):
            for request in self._candidates(given_up.values()):
                is_evident = request.fingerprint in healthy and request.evidence.has_recurred
                if is_evident and is_unsettled(request.item_id):
                    self._attribute_to_proof(request)
            requests = self._one_per_item(given_up.values(), is_unsettled)
            to_check = [request for request in requests if not batch_vouches_for_judge(request)]
            # The checks after one attempt also serve as those before the next.
            unchecked = [request for request in to_check if request.fingerprint not in after]
            before = after | self._checks.answered_by_judge(unchecked)
            if not requests or any(before[request.fingerprint] == 0 for request in to_check):
                return
            given_up, during = self._retry(requests, to_check, given_up, items)
            keys = {request.question.key for request in to_check}
            still_failing = [request for key, request in given_up.items() if key in keys]
            failed_again = self._one_per_item(still_failing, is_unsettled)
            after = self._checks.answered_by_judge(failed_again)
            for request in failed_again:
                judge = request.fingerprint
                fewest = min(before[judge], during.get(judge, self._check_count), after[judge])
                if fewest == self._check_count:
                    self._attribute_to_proof(request)

    def _candidates(self, requests: Iterable[FailedRequest]) -> list[FailedRequest]:
        """The failures that may be their proofs' own, and are not yet known to be."""
        return [
            request
            for request in filter(_may_be_proofs_fault, requests)
            if request.question.key not in self.own_faults(request.item_id)
        ]

    def _one_per_item(
        self, requests: Iterable[FailedRequest], is_unsettled: Callable[[str], bool]
    ) -> list[FailedRequest]:
        """One candidate of each unsettled item, since one lost vote often settles the item."""
        first: dict[str, FailedRequest] = {}
        for request in self._candidates(requests):
            first.setdefault(request.item_id, request)
        return [request for item_id, request in first.items() if is_unsettled(item_id)]

    def _retry(
        self,
        requests: Sequence[FailedRequest],
        to_check: Sequence[FailedRequest],
        given_up: Mapping[str, FailedRequest],
        items: Mapping[str, NextQuestions],
    ) -> tuple[dict[str, FailedRequest], dict[str, int]]:
        """Return what is given up after a retry, and the health checks answered during it.

        An overloaded server fails many calls at once and answers a few. So if there are more
        retries than checks, a round of checks runs alongside them.
        """
        by_key = {request.question.key: request for request in requests}
        retries = {k: r.retries.extended_to(MAX_BILLED_ATTEMPTS) for k, r in by_key.items()}
        evidence = {key: request.evidence for key, request in by_key.items()}
        skipped = {key: request for key, request in given_up.items() if key not in by_key}
        overrides = Overrides(retries=retries, evidence=evidence, skipped=skipped)
        own_items = {request.item_id: items[request.item_id] for request in requests}
        retried = self._runner.submit(own_items, overrides)
        try:
            are_many = len(requests) > self._check_count
            during = self._checks.answered_by_judge(to_check if are_many else ())
            return wait_for(retried).given_up, during
        finally:
            retried.cancel()

    def _attribute_to_proof(self, request: FailedRequest) -> None:
        item_id = request.item_id
        self._own_faults[item_id] = self.own_faults(item_id) | {request.question.key}
        judge = request.question.member.model.title
        reason = request.failure.message if request.failure else ""
        message = f"{judge} scores other proofs, but cannot grade {item_id}: {reason}"
        logging.getLogger("judge_lib").warning("%s", printable(message))
