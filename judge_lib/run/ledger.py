"""The answers and the spending of a run, backed by its journal.

**An answer is paid for once.** A call is journaled before anyone sees its answer, and an answered
question is never asked again. The journal holds the replies, and scores are parsed from them each
time a run is opened, so a fix to the parser repairs a paid run at no cost.
"""

import sys
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from judge_lib.client.failures import Failure, FailureKind
from judge_lib.data.journal import Journal, Record, upgraded_call
from judge_lib.run.attempt import BILLED, ESTIMATED, PRICE_PROBE, UNKNOWN, Attempt
from judge_lib.run.question import Question

# The dollars assumed for a call whose price nothing reveals. No call in the paper cost as much.
UNPRICED_CALL_COST = 1.0
# The paper's judges write about this share of the default token limit, on average.
_TYPICAL_SHARE_OF_WORST_CASE = 0.25
_LENGTH_WEIGHTED_SHARE = 0.4  # `tests.benchmarks.simulation` measures the error that this leaves.


@dataclass(slots=True)
class Answer:
    """The combined attempts at one question. Costs and tokens are their sums."""

    score: float | None = None
    failure: Failure | None = None  # why the last attempt failed, unless one has succeeded
    attempts: int = 0
    # The kind of each failure, and the token limit at which it came.
    failures: tuple[tuple[FailureKind, int], ...] = ()
    reply: int | str = ""  # its offset in the journal, or its text if there is no journal
    truncated: bool = False
    provider: str = ""
    finish_reason: str = ""
    cost: float | None = None
    cost_basis: str = ""
    unknown_costs: int = 0  # attempts that may have been billed, and whose bill never arrived
    prompt_tokens: float | None = None
    completion_tokens: float | None = None
    reasoning_tokens: float | None = None
    unread: list[int] = field(default_factory=list)  # offsets of replies that earlier runs stored

    @property
    def usable(self) -> bool:
        """Whether an attempt has succeeded."""
        return self.attempts > 0 and self.failure is None

    @property
    def first_failure(self) -> str:
        """The `first_attempt_failure` of a score file. A wrong key or model is not the judge's."""
        for kind, _ in self.failures:
            if kind not in (FailureKind.FATAL, FailureKind.WRONG_MODEL):
                return str(kind.value)
        return ""

    def add(self, attempt: Attempt, stored_reply: int | str) -> None:
        """Take in an attempt. The first usable reply is the answer."""
        reply = attempt.reply
        if not self.usable:
            self.score = attempt.score
            self.failure = attempt.failure
            self.reply = stored_reply
            self.truncated = reply.is_truncated
            self.provider = sys.intern(reply.provider)
            self.finish_reason = sys.intern(reply.finish_reason)
            if attempt.failure:
                self.failures += ((attempt.failure.kind, attempt.token_limit),)
        self.attempts += 1
        if attempt.cost is not None and self.cost_basis != ESTIMATED:
            self.cost_basis = sys.intern(attempt.cost_basis)
        self.cost = _sum(self.cost, attempt.cost)
        self.prompt_tokens = _sum(self.prompt_tokens, reply.prompt_tokens)
        self.completion_tokens = _sum(self.completion_tokens, reply.completion_tokens)
        self.reasoning_tokens = _sum(self.reasoning_tokens, reply.reasoning_tokens)


def _sum(total: float | None, more: float | None) -> float | None:
    return total if more is None else (total or 0) + more


class Bill(NamedTuple):
    """The cost of one live call. The tokens are 0 unless the server reported them with the cost."""

    cost: float
    tokens_in: float = 0
    tokens_out: float = 0
    provider: str = ""


class UnbilledCall(NamedTuple):
    """A call that may have been billed, and whose bill never arrived."""

    key: str
    fingerprint: str
    reserved: float
    was_interrupted: bool  # by a dropped connection, or by the end of the process


@dataclass
class ModelStats:
    """What one judge's calls have shown, over all its repeats.

    A call whose bill never arrived is charged what it probably cost:

    - An interrupted call is charged a blend of two means of the bills. The calls in flight at the
      start of a run cost the plain mean. Later they cost the length-weighted mean, since long
      calls stay in flight longer. The blend keeps both errors within the budget's promises.
    - A time-out, or a reply with no usage, is charged the worst case that it reserved. A request
      that is dropped again counts as timed out, since a gateway is probably cutting long replies.

    Error responses and connections that were reset before any header are free, and never get here.
    """

    answers: int = 0
    served: set[str] = field(default_factory=set)  # the model names in its replies
    weights: set[str] = field(default_factory=set)  # the weights that its server reported
    bills: list[Bill] = field(default_factory=list)
    answered_without_cost: bool = False  # A price probe was answered, and showed no cost.
    unbilled_probes: int = 0  # Their worst case was unknown, so `Budget` prices them.
    _total_cost: float = 0.0
    _total_length: float = 0.0
    _length_weighted_cost: float = 0.0
    _interrupted_calls: int = 0
    _interrupted_worst_case: float = 0.0
    _charged_at_worst: float = 0.0

    @property
    def mean_cost(self) -> float | None:
        """The mean bill, or None before the first."""
        return self._total_cost / len(self.bills) if self.bills else None

    @property
    def unbilled_charges(self) -> float:
        """The estimated cost of its unbilled calls. It improves as more bills arrive."""
        if self.bills:
            plain_mean = self._total_cost / len(self.bills)
            length_weighted_mean = self._length_weighted_cost / self._total_length
            blend = plain_mean + _LENGTH_WEIGHTED_SHARE * (length_weighted_mean - plain_mean)
            estimate = self._interrupted_calls * blend
        else:
            estimate = _TYPICAL_SHARE_OF_WORST_CASE * self._interrupted_worst_case
        return self._charged_at_worst + min(estimate, self._interrupted_worst_case)

    def add(self, attempt: Attempt) -> None:
        """Take in an attempt."""
        reply = attempt.reply
        if not attempt.failure and not attempt.is_health_check:
            self.answers += 1
            self.served.update(filter(None, [str(reply.model or "")]))
            self.weights.update(filter(None, [str(reply.weights or "")]))
        if attempt.batch_line:  # A batch's discounted price says nothing about live calls.
            return
        if attempt.cost is None:
            self.answered_without_cost |= attempt.reserved == PRICE_PROBE and not attempt.failure
        elif attempt.cost or (not reply.failure and (reply.text or reply.completion_tokens)):
            self._add_bill(attempt, attempt.cost)

    def _add_bill(self, attempt: Attempt, cost: float) -> None:
        reply = attempt.reply
        tokens_out = reply.completion_tokens or 0
        tokens = (reply.prompt_tokens or 0, tokens_out) if attempt.cost_basis == BILLED else (0, 0)
        self.bills.append(Bill(cost, *tokens, sys.intern(reply.provider)))
        length = tokens_out or 1
        self._total_cost += cost
        self._total_length += length
        self._length_weighted_cost += length * cost

    def count_unbilled(self, call: UnbilledCall, change: int) -> None:
        """Add an unbilled call with a `change` of 1, or remove it with -1."""
        is_probe = call.reserved == PRICE_PROBE
        if call.was_interrupted:
            worst_case = UNPRICED_CALL_COST if is_probe else call.reserved
            self._interrupted_calls += change
            self._interrupted_worst_case += change * worst_case
        elif is_probe:
            self.unbilled_probes += change
        else:
            self._charged_at_worst += change * call.reserved


class Ledger:
    """Answers by question, and spending by judge. Thread-safe; in memory without a journal."""

    def __init__(self, journal: Journal | None = None) -> None:
        self.journal = journal
        self.stats: dict[str, ModelStats] = defaultdict(ModelStats)  # by fingerprint
        self.calls = 0
        self.health_checks = 0  # These are among the calls.
        self.billed = 0.0  # the sum of the known costs
        self.unknown_costs = 0
        self.batch_lines: set[str] = set()  # hashes of the batch results that were imported
        # An item that duplicates another, as in a training run, shares that one's answers.
        self.same_as: dict[str, str] = {}
        self.unbilled_by_generation_id: dict[str, UnbilledCall] = {}
        self._last_sent: dict[str, UnbilledCall] = {}  # by key, while the journal is loaded
        self._answers: dict[str, Answer] = defaultdict(Answer)
        self._dropped_keys: set[str] = set()
        self._items_with_calls: set[str] = set()
        self._mutex = threading.Lock()

    @property
    def is_closed(self) -> bool:
        """Whether it has a journal that takes no more records."""
        return self.journal is not None and not self.journal.is_open

    def answer(self, question: Question) -> Answer | None:
        """The attempts at the question, or None if none has ended."""
        if question.item_id not in self._items_with_calls:  # This saves hashing a new item's texts.
            return None
        answer = self._answers.get(question.key)
        if not answer:
            return None
        with self._mutex:  # No thread may see an answer half written.
            if answer.unread and self.journal:
                for offset in answer.unread:
                    stored = Attempt.from_record(upgraded_call(self.journal.read(offset)))
                    answer.add(stored.reparsed(question), offset)
                answer.unread = []
            return answer if answer.attempts else None

    def is_answered(self, question: Question) -> bool:
        """Whether the question has a usable answer."""
        answer = self.answer(question)
        return answer is not None and answer.usable

    def text(self, answer: Answer) -> str:
        """The reply as the model wrote it. With a journal, it is read from there."""
        if isinstance(answer.reply, int) and self.journal:
            return str(self.journal.read(answer.reply)["reply"])
        return str(answer.reply)

    def load(self, record: Record, offset: int) -> None:
        """Take in a record of an earlier run.

        A call counts as interrupted from its `sent` record until its `call` record follows.
        """
        if record["type"] == "sent":
            fingerprint = record.get("fingerprint", "")  # Format 1 did not store it.
            call = UnbilledCall(record["key"], fingerprint, record["reserved"], True)
            self._last_sent[call.key] = call
            self._count_unbilled(call, 1)
        elif record["type"] == "receipt":
            if sent := self._last_sent.get(record["key"]):
                self.unbilled_by_generation_id[record["generation_id"]] = sent
        elif record["type"] == "bill":
            self._apply_bill(record["generation_id"], record["cost"])
        else:
            attempt = Attempt.from_record(record)
            if attempt.reserved is not None and attempt.key in self._last_sent:
                self._count_unbilled(self._last_sent.pop(attempt.key), -1)
                self.unbilled_by_generation_id.pop(attempt.reply.generation_id, None)
            self._add_spending(attempt)
            self._answers[attempt.key].unread.append(offset)

    def record_sent(self, question: Question, reserved: float) -> None:
        """Journal a call before it is sent, so that it is charged even if the process dies."""
        self._append_about(question, "sent", reserved=reserved)

    def record_generation_id(self, question: Question, reserved: float, generation_id: str) -> None:
        """Journal the server's id for a call in flight, with which its bill can be looked up."""
        self._append_about(question, "receipt", reserved=reserved, generation_id=generation_id)

    def _append_about(self, question: Question, record_type: str, **fields: object) -> None:
        if self.journal:
            record = {"type": record_type, "key": question.key, **fields}
            self.journal.append(record | {"fingerprint": question.member.fingerprint})

    def record_bill(self, generation_id: str, cost: float) -> None:
        """Replace the estimate for an unbilled call with its real cost."""
        if self.journal:
            self.journal.append({"type": "bill", "generation_id": generation_id, "cost": cost})
        with self._mutex:
            self._apply_bill(generation_id, cost)

    def record(self, question: Question, attempt: Attempt, started: float) -> None:
        """Store an attempt, which began at the Unix time `started`."""
        self.answer(question)  # This reads the earlier attempts first.
        stored_reply: int | str = attempt.reply.text
        stats = self.stats[attempt.fingerprint]
        with self._mutex:
            charged_before = stats.unbilled_charges
            self._add_spending(attempt)
        if self.journal:
            is_unbilled = attempt.cost_basis == UNKNOWN
            charged = stats.unbilled_charges - charged_before if is_unbilled else attempt.cost
            stored_reply = self.journal.append(attempt.as_record(question, started, charged))
        with self._mutex:
            self._answers[attempt.key].add(attempt, stored_reply)

    def _add_spending(self, attempt: Attempt) -> None:
        self.stats[attempt.fingerprint].add(attempt)
        self.calls += 1
        self.health_checks += attempt.is_health_check
        self.billed += attempt.cost or 0.0
        self._items_with_calls.add(attempt.item_id)
        if attempt.batch_line:
            self.batch_lines.add(attempt.batch_line)
        if attempt.cost_basis != UNKNOWN:
            return
        if attempt.reserved is None:
            self._count_unknown_cost(attempt.key, 1)
            return
        was_dropped = attempt.failure is not None and attempt.failure.kind is FailureKind.DROPPED
        was_interrupted = was_dropped and attempt.key not in self._dropped_keys
        if was_dropped:
            self._dropped_keys.add(attempt.key)
        call = UnbilledCall(attempt.key, attempt.fingerprint, attempt.reserved, was_interrupted)
        self._count_unbilled(call, 1)
        if attempt.reply.generation_id:
            self.unbilled_by_generation_id[attempt.reply.generation_id] = call

    def _apply_bill(self, generation_id: str, cost: float) -> None:
        self.billed += cost
        if call := self.unbilled_by_generation_id.pop(generation_id, None):
            self._count_unbilled(call, -1)
            answer = self._answers[call.key]
            answer.cost = _sum(answer.cost, cost)

    def _count_unbilled(self, call: UnbilledCall, change: int) -> None:
        self.stats[call.fingerprint].count_unbilled(call, change)
        self._count_unknown_cost(call.key, change)

    def _count_unknown_cost(self, key: str, change: int) -> None:
        self.unknown_costs += change
        self._answers[key].unknown_costs += change
