"""Telling a broken judge from a proof that it cannot grade: health checks and circuit breakers.

An error does not say whose fault it is, so the judge is sent a health check: a question that it is
known to be able to answer. Health checks are billed, and count in no result.
"""

import uuid
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain

from judge_lib.client.failures import Failure, FailureKind
from judge_lib.client.reply import Reply
from judge_lib.run.question import PanelMember, Question, Reader

EXAMPLES_KEPT = 8  # Health checks are made from this many of a judge's latest questions.
_FAILURES_TO_OPEN = 4  # different questions, with no answer between them
_NO_SOLUTION = "I did not find a solution."


class CircuitBreaker:
    """Stops new calls to a model that keeps failing, so that no proof can stop a whole run.

    Any answer closes the circuit. While it is open and no call is in flight, the runner sends one
    health check as a half-open probe. The model is down only if that probe fails too.
    """

    def __init__(self) -> None:
        self._failed_keys: set[str] = set()
        self._saw_fatal_error = False

    @property
    def is_open(self) -> bool:
        """Whether the model should get no new question."""
        return self._saw_fatal_error or len(self._failed_keys) >= _FAILURES_TO_OPEN

    def close(self) -> None:
        """Trust the model again."""
        self._failed_keys.clear()
        self._saw_fatal_error = False

    def record_failure(self, question: Question, failure: Failure) -> None:
        """Count a failure. A rate limit is recorded only once its retries are used up."""
        self._failed_keys.add(question.key)
        self._saw_fatal_error |= failure.kind in (FailureKind.FATAL, FailureKind.RATE_LIMITED)


class HealthCheck(Question):
    """A question that a healthy judge answers. Each has a nonce, so no cache can answer it."""

    __slots__ = ("_nonce",)
    is_health_check = True

    def __init__(self, member: PanelMember, texts: Mapping[str, str], read: Reader) -> None:
        self._nonce = uuid.uuid4().hex[:12]
        super().__init__(member, f"health check {self._nonce}", texts, partial(_any_grade, read))

    def prompt(self) -> str:
        """The question's prompt, followed by the nonce."""
        return f"{super().prompt().rstrip()}\n\n(Request {self._nonce})\n"


def _any_grade(read: Reader, reply: Reply) -> float | Failure | None:
    """Accept even a grade that may be quoted from the proof, since it shows a working judge."""
    outcome = read(reply)
    is_quoted = isinstance(outcome, Failure) and outcome.kind is FailureKind.QUOTED
    return None if is_quoted else outcome


@dataclass(slots=True, eq=False)
class FailureEvidence:
    """Whether one request's failures can be explained by a single outage."""

    first_failed_call: int = 0  # Calls are numbered from 1, in the order in which they start.
    judge_answered_since: bool = False  # It answered a later call, after that failure.
    has_recurred: bool = False  # The request failed again, in a call that began after that answer.


class CallHistory:
    """One judge's recent calls: the material for health checks, and for `FailureEvidence`."""

    def __init__(self) -> None:
        self._answered: deque[tuple[float, Question]] = deque(maxlen=EXAMPLES_KEPT)
        self._failed: deque[Question] = deque(maxlen=EXAMPLES_KEPT)
        self._latest_answered_call = 0
        self._awaiting_answer: list[FailureEvidence] = []

    def add_example(self, question: Question, seconds: float) -> None:
        """Keep a question that was scored at the first attempt, with the time that it took."""
        if not question.is_health_check:
            self._answered.appendleft((seconds, question))

    def record_answer(self, call_number: int) -> None:
        """Note an answer, which shows the judge working after the failures of earlier calls."""
        self._latest_answered_call = max(self._latest_answered_call, call_number)
        for evidence in self._awaiting_answer:
            evidence.judge_answered_since = evidence.first_failed_call < call_number
        self._awaiting_answer = [e for e in self._awaiting_answer if not e.judge_answered_since]

    def record_failure(
        self, question: Question, failure: Failure, call_number: int, evidence: FailureEvidence
    ) -> None:
        """Note a failed call of the request to which `evidence` belongs."""
        if not question.is_health_check:
            self._failed.appendleft(question)
        if evidence.first_failed_call:
            return
        evidence.first_failed_call = call_number
        # A reply that runs to the token limit outlasts all others, and shows that the server
        # worked throughout. So the answers that came while it was in flight count too.
        was_overtaken = self._latest_answered_call > call_number
        if failure.kind is FailureKind.TRUNCATED and was_overtaken:
            evidence.judge_answered_since = True
        else:
            self._awaiting_answer.append(evidence)

    def health_checks(
        self, member: PanelMember, count: int, others: Iterable[Question]
    ) -> list[HealthCheck]:
        """`count` health checks. If the judge has answered nothing, they are made from `others`.

        The slowest answers come first, since a stream that breaks at random spares the quick ones.
        """
        slowest_first = sorted(self._answered, key=lambda example: -example[0])
        examples = [(question.texts, question.read) for _, question in slowest_first]
        if not examples:
            examples = _with_reference_as_proof(member, chain(self._failed, others))
        return [HealthCheck(member, *examples[index % len(examples)]) for index in range(count)]


def _with_reference_as_proof(
    member: PanelMember, questions: Iterable[Question]
) -> list[tuple[dict[str, str], Reader]]:
    """Each distinct problem, with its reference solution in the place of the proof.

    A problem may itself be too long for the judge, so the shortest come first.
    """
    distinct = {}
    for question in questions:
        if question.is_health_check or question.member.template != member.template:
            continue
        texts = dict(question.texts)
        if "candidate" in texts:
            texts["candidate"] = texts.get("reference", _NO_SOLUTION)
        if "critique" in texts:
            texts["critique"] = _NO_SOLUTION
        distinct[tuple(texts.values())] = (texts, question.read)
    shortest_first = sorted(distinct, key=lambda texts: sum(map(len, texts)))
    return [distinct[texts] for texts in shortest_first]
